"""Deciding, before any text is diffed, which paths get only a row and whether the rest can fit.

git aborts a whole diff over one unreadable file, and spends minutes on a huge one. So such paths are
hidden from it first. Each still gets a row, with its reason.
"""

from collections.abc import Callable
from functools import cached_property

from evidence_server.capturing.diff import FileDiff, binary_file_of, file_of, too_much_text
from evidence_server.capturing.gitdiff.unreadable import unreadable
from evidence_server.capturing.gitdiff.worktree import OnDisk, WorkingTree
from evidence_server.capturing.labels.rules import SUBMODULE_MODE
from evidence_server.capturing.privacy.screen import Screen
from evidence_server.errors import EvidenceError
from evidence_server.escapes import counted, show_path
from evidence_server.filetypes.media import is_media_name
from evidence_server.git.rows import Row
from evidence_server.git.sandbox import Sandbox
from evidence_server.limits import LIMITS, mib
from evidence_server.manifest import Source

_CONFLICT = "an unresolved conflict has no single staged version"
_FILTERED = "compared without its git filter, so it may be unchanged or secret; `git add` it to have git run that"


class Triage:
    """Divides the listed paths into those that git will diff and those that get only a row.

    Afterwards `aside` holds the paths that git must not diff, and `rows` the rest. `listed` has them all.

    Raises `capture_failed` if objects are missing, and `too_large` if sizes alone show that it cannot fit.
    """

    def __init__(
        self, sandbox: Sandbox, tree: WorkingTree | None, source: Source, rows: list[Row], screen: Screen
    ) -> None:
        assert source.base is not None
        self._sandbox = sandbox
        self.tree = tree
        self._screen = screen
        self.listed = {row.path: row for row in rows}
        self.rows = rows
        self.aside: dict[bytes, FileDiff] = {}
        blobs: set[str] = set()
        for row in rows:
            blobs.update(_blob_ids(row))
        self._blob_sizes = sandbox.objects.sizes(sorted(blobs)) | {sandbox.repository.empty_id("blob"): 0}
        self._disk: dict[bytes, OnDisk] = {}
        if tree:
            self._disk = {row.path: tree.inspect(row) for row in rows}
        self._filtered = sandbox.filtered([row.path for row in rows if row.is_only_on_disk])
        added = {row.new_id for row in rows if row.letter == "A" and row.new_id}
        self._moved_blobs = {row.old_id for row in rows if row.letter == "D" and row.old_id in added}

        self._set_aside(rows, self._undiffable)
        self._set_aside(self._screened_rows(source.base), self._screened)
        self._refuse_missing_blobs(source)
        self._refuse_hopeless_sizes()

    def too_large(self, seen: dict[str, int]) -> EvidenceError:
        """The error for a patch that was stopped, given the sizes of the parts that git had printed."""
        for row in sorted(self.rows, key=self._growth, reverse=True)[:10]:
            path = show_path(row.path)
            if self._growth(row) > seen.get(path, 0) and not self._is_move(row) and not self._binary(row):
                seen[path] = self._growth(row)
        return too_much_text(seen)

    def _set_aside(self, rows: list[Row], decide: Callable[[Row], FileDiff | None]) -> None:
        files = {row.path: file for row in rows if (file := decide(row))}
        hidden = [row for row in rows if row.path in files]
        gone = {row.path for row in hidden} | {row.old_path for row in hidden}
        self.rows = [row for row in self.rows if row.path not in gone]
        self._sandbox.hide(hidden, self.rows)
        self.aside |= files

    def _screened_rows(self, base: str) -> list[Row]:
        """The rows that the screen may leave out. Two are paired as a rename only if it treats both alike."""
        labels = {row.path: label for row in self.rows if (label := self._screen.label(show_path(row.path)))}
        rows = [row for row in self.rows if row.path in labels]
        # Pairing reads blobs, which must be there.
        if not _may_hold_a_rename(rows) or self._missing():
            return rows
        renames = []
        for row in self._sandbox.rows(base, renames=True):
            if row.letter == "R" and row.path in labels and labels[row.path] == labels.get(row.old_path):
                renames.append(row)
        paired = {row.path for row in renames} | {row.old_path for row in renames}
        return renames + [row for row in rows if row.path not in paired]

    def _screened(self, row: Row) -> FileDiff | None:
        file = file_of(row)
        if not self._screen.leave_out(file):
            return None
        change = file.change
        if change.left_out == "excluded":
            return file
        self._identify(file, row)
        # git lists a file whose staged edit is undone on disk, but would print no text for it.
        is_unchanged = row.letter == "M" and (change.old_id, change.old_mode) == (change.new_id, change.new_mode)
        return None if is_unchanged else file

    def _identify(self, file: FileDiff, row: Row) -> FileDiff:
        """Pin content that git will not read, so that the row differs whenever the content does. Returns the file."""
        if row.letter == "U":
            file.change.withheld_hash = self._conflict_hashes[row.path]
        elif self.tree and row.is_only_on_disk:
            file.change.new_id = self.tree.blob_id(row.path)
        return file

    @cached_property
    def _conflict_hashes(self) -> dict[bytes, str]:
        return self._sandbox.conflict_hashes()

    def _undiffable(self, row: Row) -> FileDiff | None:
        on_disk = self._disk.get(row.path)
        if on_disk and on_disk.problem:
            file = unreadable(file_of(row), on_disk.problem, self._screen.exclude)
            if row.letter != "A":
                file.change.status = "modified"
                file.change.new_mode = None
            return file
        if row.letter != "U" and row.path not in self._filtered and not self._huge(row):
            return None
        if screened := self._screened(row):
            return screened
        if row.letter == "U":
            return self._identify(file_of(row).withhold(_CONFLICT), row)
        if row.path in self._filtered and not self._is_picture(row):
            return self._identify(file_of(row).withhold(_FILTERED), row)
        return self._identify(binary_file_of(row), row) if self._binary(row) else None

    def _is_picture(self, row: Row) -> bool:
        """Whether the file on disk is a binary that its name excuses. No text is shown of one, filtered or not."""
        return is_media_name(show_path(row.path)) and self.tree is not None and b"\0" in self.tree.start(row.path)

    def sizes(self, row: Row) -> tuple[int, int]:
        """The old and the new size. An absent side has none."""
        old = self._blob_sizes.get(row.old_id or "", 0)
        if not row.new_id and row.path in self._disk:
            return old, self._disk[row.path].size
        return old, self._blob_sizes.get(row.new_id or "", 0)

    def _growth(self, row: Row) -> int:
        old, new = self.sizes(row)
        return abs(new - old)

    def _is_move(self, row: Row) -> bool:
        return row.letter in "AD" and (row.old_id or row.new_id) in self._moved_blobs

    def _huge(self, row: Row) -> bool:
        return max(self.sizes(row)) > LIMITS.capture_bytes and not self._is_move(row)

    def _binary(self, row: Row) -> bool:
        if self.tree and row.is_only_on_disk and b"\0" in self.tree.start(row.path):
            return True
        blobs = [blob for blob in _blob_ids(row) if self._blob_sizes.get(blob)]
        return any(b"\0" in self._sandbox.blob_start(blob) for blob in blobs)

    def _missing(self) -> list[Row]:
        return [row for row in self.rows if self._lacks_a_blob(row)]

    def _lacks_a_blob(self, row: Row) -> bool:
        return any(blob not in self._blob_sizes for blob in _blob_ids(row))

    def _refuse_missing_blobs(self, source: Source) -> None:
        if missing := self._missing():
            paths = f"{show_path(missing[0].path)} ({counted(len(missing), 'path')} in all)"
            raise self._sandbox.repository.missing_objects(paths, source)

    def _refuse_hopeless_sizes(self) -> None:
        huge = [row for row in self.rows if self._huge(row)]
        # Paired as a rename, a huge deletion and a huge addition can make a small patch.
        maybe_renamed = _may_hold_a_rename(huge)
        for row in huge:
            if self._growth(row) > LIMITS.capture_bytes and not (maybe_renamed and row.letter in "AD"):
                raise self.too_large({})
            if max(self.sizes(row)) > LIMITS.text_file_bytes:
                raise EvidenceError(
                    "too_large",
                    f"{show_path(row.path)} is a text file of more than {mib(LIMITS.text_file_bytes)}, "
                    "which git cannot diff. Leave it out with --exclude",
                )


def _may_hold_a_rename(rows: list[Row]) -> bool:
    """Whether the rows have both an addition and a deletion, which git could pair."""
    return {"A", "D"} <= {row.letter for row in rows}


def _blob_ids(row: Row) -> list[str]:
    sides = ((row.old_mode, row.old_id), (row.new_mode, row.new_id))
    return [blob for mode, blob in sides if blob and mode != SUBMODULE_MODE]
