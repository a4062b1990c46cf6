"""Leaving out the text of excluded paths and credential files, even where a rename would show it.

A rename shows only what differs between its two files. So it could show a private file's lines under a public name,
or take a file away unread. Such a rename is a deletion and an addition, each judged by its own path.

From a repository both get their whole text. A patch file holds only what differs, and that is partly the other file's.
So there both rows are withheld, unless their own path leaves them out.
"""

from dataclasses import dataclass, field

from evidence_server.capturing.chunks import first_hunk
from evidence_server.capturing.diff import EXCLUDED, FileDiff, is_stub
from evidence_server.capturing.labels.lfs_pointers import is_pointer
from evidence_server.capturing.labels.rules import is_regular_file
from evidence_server.filetypes.credentials import is_credential_name, may_be_key_file
from evidence_server.filetypes.media import is_media_name
from evidence_server.manifest import CREDENTIAL, NEWLY_IGNORED, Change
from evidence_server.patterns.exclusions import Exclusions
from evidence_server.secrets.private_keys import find_keys
from evidence_server.secrets.spans import Kind

_BY_NAME = f"{CREDENTIAL}, by its name; --include-credentials captures it"
_BY_KEY = f"{CREDENTIAL}, since its changed lines hold a private key; --include-credentials captures it"
_CROSSED = "the patch gives it only against a private or binary file; capture it from the repository"


@dataclass(frozen=True)
class Screen:
    """The rules by which one capture leaves text out.

    `ignored` are the patterns of `exclude` that the base's `.evidenceignore` has, and `withhold` those that only the
    change's or the checkout's has. With `has_all_patterns`, no such file is read for more. `credentials` says whether
    credential files are withheld, but for `committed` ones.
    """

    exclude: Exclusions
    credentials: bool
    withhold: Exclusions = field(default_factory=Exclusions)
    ignored: Exclusions = field(default_factory=Exclusions)
    committed: frozenset[str] = frozenset()
    has_all_patterns: bool = False

    def guards(self, path: str) -> bool:
        """Return whether the file at this path is withheld if it is a credential file."""
        return self.credentials and path not in self.committed

    def label(self, path: str) -> str | None:
        """Return `excluded` or `withheld` if the text of a file at this path must stay out, else None."""
        if path in self.exclude:
            return "excluded"
        if path in self.withhold or (self.guards(path) and is_credential_name(path)):
            return "withheld"
        return None

    def leave_out(self, file: FileDiff) -> FileDiff | None:
        """Drop the file's text if its own path says so, and return the file if it did."""
        label = self.label(file.change.path)
        if label == "excluded":
            return file.leave_out(label, EXCLUDED)
        if file.change.path in self.withhold:
            return file.withhold(NEWLY_IGNORED)
        if label and not _is_link(file.change):
            return file.withhold(_BY_NAME)
        return None

    def withhold_key_files(self, files: list[FileDiff]) -> None:
        """Withhold each file that may be a key file by either name, and whose changed lines are part of a private key.

        A key in any other file, such as a sample in a test, is captured, and replies show a label in its place.
        """
        for file in files:
            paths = (file.change.path, file.change.old_path or file.change.path)
            is_suspect = self.guards(file.change.path) and any(map(may_be_key_file, paths))
            if is_suspect and any(map(_changes_a_key, file.sections)):
                file.withhold(_BY_KEY)


def _changes_a_key(section: bytes) -> bool:
    hunks = section[first_hunk(section) :]
    starts = (span.start for span in find_keys(hunks) if span.kind == Kind.PRIVATE_KEY)
    return any(hunks[hunks.rfind(b"\n", 0, start) + 1] in b"+-" for start in starts)


def _is_link(change: Change) -> bool:
    """Whether no side is a file. The text of a link is only its target's name."""
    modes = [mode for mode in (change.old_mode, change.new_mode) if mode]
    return bool(modes) and not any(map(is_regular_file, modes))


def changes_excuse(change: Change) -> bool:
    """Whether just one of a rename's two names would excuse binary content from review."""
    return change.old_path is not None and is_media_name(change.old_path) != is_media_name(change.path)


def moves_binary_across(file: FileDiff) -> bool:
    """Whether a rename to or from a media name may be of binary content or of an LFS pointer.

    One with hunks is judged by them.
    """
    if not changes_excuse(file.change) or not file.sections or any(file.cut()):
        return False
    return is_stub(file.sections[0]) or file.new_start is None or is_pointer(file.new_start)


def screen_patch_files(files: list[FileDiff], screen: Screen) -> list[FileDiff]:
    """Return a patch file's rows, with all private text left out."""
    rows = {file.change.path: file for file in files}
    for file in files:
        change = file.change
        if not _crosses(file, screen):
            screen.leave_out(file)
            continue
        if change.status == "renamed" and change.old_path:
            # If the patch puts another file at the old path, that one's row names it.
            if change.old_path not in rows:
                old = Change(change.old_path, "deleted", old_mode=change.old_mode, old_id=change.old_id)
                rows[old.path] = _withheld(FileDiff(old, file.sections), screen)
            change.status = "added"
            change.old_path = change.old_mode = change.old_id = None
        _withheld(file, screen)
    screen.withhold_key_files(files)
    return list(rows.values())


def _crosses(file: FileDiff, screen: Screen) -> bool:
    change = file.change
    old_path = change.old_path or file.compared_with
    if old_path is None:
        return False
    label = screen.label(change.path)
    return label != screen.label(old_path) or (label is None and moves_binary_across(file))


def _withheld(file: FileDiff, screen: Screen) -> FileDiff:
    return screen.leave_out(file) or file.withhold(_CROSSED)
