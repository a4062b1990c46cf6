"""Reads the file in which git prepares a commit's message, and puts a draft into it.

The draft takes the place of `commit.template`'s text. Trailers that git or the user added stay, in one block with the
draft's. Comments stay below, and never reach the model: they name files that are not being committed.
"""

from evidence_bridge.drafting.trailers import entries, is_trailer, split_trailers, vouches, with_trailers
from evidence_server.host import CommitSettings

# After this comment, git ignores the rest of the file. `commit --verbose` puts the diff there.
_SCISSORS = " ------------------------ >8 ------------------------"


class MessageFile:
    """The content of git's message file, as the hook finds it.

    `template` is the text of `commit.template` if the file was made from it, and otherwise empty.
    """

    def __init__(self, prepared: bytes, settings: CommitSettings, *, from_template: bool) -> None:
        self._encoding = settings.encoding
        self._from_template = from_template
        self._comment = self._decode(settings.comment)
        top, scissors, ignored = self._decode(prepared).partition(self._comment + _SCISSORS)
        self._ignored = scissors + ignored
        self._lines = _lines_of(top)
        self.template = ""
        if from_template and settings.template and settings.template.is_file():
            template = _lines_of(self._decode(settings.template.read_bytes()))
            # Otherwise --template named another file.
            if set(template) <= set(self._lines):
                self.template = "\n".join(template).strip("\n")

    def holds_a_message(self) -> bool:
        """Whether an earlier hook, or a file given with --template, has put words in it."""
        added = self._added()
        # git leaves the first line empty for the subject, so text there is no trailer, even if it looks like one.
        if self._lines[0] in added and not vouches(self._lines[0]):
            return True
        return self._from_template and not all(map(is_trailer, added))

    def with_draft(self, draft: str, *, will_be_edited: bool) -> bytes:
        """Return the file's content with the draft in it. A character that the encoding lacks becomes `?`."""
        text, drafted = split_trailers(draft.encode(self._encoding, "replace").decode(self._encoding))
        # Tools for pair programming keep their Co-authored-by lines in the template.
        people = [line for line in self.template.split("\n") if vouches(line) and "@" in line]
        message = with_trailers(text, [*drafted, *people, *self._added()])
        # git would drop a line such as "#12 is fixed". It keeps one that is indented.
        lines = [f" {line}" if line.startswith(self._comment) else line for line in message.split("\n")]
        # With no editor, git would commit the comments too.
        if will_be_edited:
            lines += ["", *(line for line in self._lines if line.startswith(self._comment))]
        return "\n".join([*lines, self._ignored]).encode(self._encoding, "surrogateescape")

    def _added(self) -> list[str]:
        """Return the entries that are neither comments nor the template's, such as the trailer of --signoff."""
        template = self.template.split("\n")
        not_comments = [line for line in self._lines if line and not line.startswith(self._comment)]
        added = [line for line in not_comments if line not in template]
        return entries("\n".join(added))

    def _decode(self, data: bytes) -> str:
        return data.decode(self._encoding, "surrogateescape")


def _lines_of(text: str) -> list[str]:
    # git copies a template as it was saved.
    return [line.rstrip() for line in text.removeprefix("\ufeff").split("\n")]
