"""Leaving private text out of a patch file, where a rename or a copy may cross the line.

From a repository such a rename becomes a deletion and an addition with their whole text. A patch holds only what
differs, and that is partly the other file's. So here both rows are withheld, unless their own path leaves them out.
"""

from evidence_server.capturing.diff import FileDiff
from evidence_server.capturing.privacy.screen import Screen, moves_binary_across
from evidence_server.manifest import Change

_CROSSED = "the patch gives it only against a private or binary file; capture it from the repository"


def screen_files(files: list[FileDiff], screen: Screen) -> list[FileDiff]:
    """The patch's files, as the rows that its capture gets."""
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
    return list(rows.values())


def _crosses(file: FileDiff, screen: Screen) -> bool:
    change = file.change
    old_path = change.old_path or file.compared_with
    if old_path is None:
        return False
    label = screen.label(change.path)
    return label != screen.label(old_path) or (label is None and moves_binary_across(file))


def _withheld(file: FileDiff, screen: Screen) -> FileDiff:
    if not screen.leave_out(file):
        file.withhold(_CROSSED)
    return file
