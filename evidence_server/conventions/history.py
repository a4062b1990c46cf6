"""What a draft learns from commits: how subjects are written here, and why the captured commits were made."""

from dataclasses import dataclass

from evidence_server.escapes import decode, show_text, size
from evidence_server.git.objects import Objects
from evidence_server.manifest import Source, source_subjects

# Enough to show a style, such as a prefix or a ticket number, in about 300 tokens.
RECENT_SUBJECTS = 15


@dataclass(frozen=True)
class CommitMessages:
    """Escaped messages that have a body, oldest first, and the number of such messages that did not fit."""

    texts: list[str]
    left_out: int


def recent_subjects(objects: Objects, base: str) -> list[str]:
    """The subjects of the last commits up to `base`, newest first, without merges. The empty tree has none."""
    return source_subjects(_log(objects, "%s", "--no-merges", f"--max-count={RECENT_SUBJECTS}", base))


def commit_messages(objects: Objects, source: Source, max_bytes: int) -> CommitMessages:
    """The messages of a captured commit or range. One that does not fit leaves its room to later ones."""
    if source.head is None:
        return CommitMessages([], 0)
    commits = [f"{source.base}..{source.head}"] if source.kind == "range" else ["--max-count=1", source.head]
    texts = []
    left_out = 0
    room = max_bytes
    for message in _log(objects, "%B", "--reverse", *commits):
        text = show_text(decode(message).replace("\r\n", "\n").strip())
        if "\n" not in text:
            continue
        if size(text) > room:
            left_out += 1
        else:
            texts.append(text)
            room -= size(text)
    return CommitMessages(texts, left_out)


def _log(objects: Objects, field: str, *walk: str) -> list[bytes]:
    """One field of each commit. git ends a message at a NUL, so no field holds one."""
    printed = objects.output("the history", "rev-list", "--encoding=UTF-8", f"--format=%x00{field}%x00", *walk, "--")
    return printed.split(b"\0")[1::2]
