"""Deciding, before any text is diffed, which paths get only a row and whether the rest can fit.

git aborts a whole diff over one unreadable file, and spends minutes on a huge one. So such paths are
hidden from it first. Each still gets a row, with its reason.
"""

from collections.abc import Callable

from evidence_server.capturing.diff import EXCLUDED, FileDiff, too_much_text
from evidence_server.capturing.labels import SUBMODULE_MODE
from evidence_server.capturing.rows import Row
from evidence_server.capturing.sandbox import Sandbox
from evidence_server.capturing.unseen import unreadable
from evidence_server.capturing.worktree import OnDisk, WorkingTree
from evidence_server.errors import EvidenceError
from evidence_server.escapes import counted, show_path
from evidence_server.globs import Exclusions
from evidence_server.limits import LIMITS, mib


class Triage:
    """Afterwards `aside` holds the paths that git must not diff, and `rows` the rest.

    Raises `capture_failed` if objects are missing, and `too_large` if sizes alone show that it cannot fit.
    """

    def __init__(
        self, sandbox: Sandbox, tree: WorkingTree | None, base: str, rows: list[Row], exclude: Exclusions
    ) -> None:
        self._sandbox = sandbox
        self._tree = tree
        self._exclude = exclude
        self.rows = rows
        self.aside: dict[bytes, FileDiff] = {}
        blobs: set[str] = set()
        for row in rows:
            blobs.update(_blob_ids(row))
        self._blob_sizes = sandbox.blob_sizes(sorted(blobs))
        self._disk: dict[bytes, OnDisk] = {}
        if tree:
            self._disk = {row.path: tree.inspect(row) for row in rows}
        self._filtered = sandbox.filtered([row.path for row in rows if row.new_mode])
        added = {row.new_id for row in rows if row.letter == "A" and row.new_id}
        self._moved_blobs = {row.old_id for row in rows if row.letter == "D" and row.old_id in added}

        self._set_aside(rows, self._undiffable)
        if exclude:
            # A rename goes by its new path, so pair first. Pairing reads blobs, which must be there.
            paired = self.rows if self._missing() else sandbox.rows(base, renames=True)
            self._set_aside(paired, self._excluded)
        self._refuse_missing_blobs()
        self._refuse_hopeless_sizes()

    def too_large(self, seen: dict[str, int]) -> EvidenceError:
        """The error for a patch that was stopped, given the sizes of the parts that git had printed."""
        for row in sorted(self.rows, key=self._growth, reverse=True)[:10]:
            path = show_path(row.path)
            if self._growth(row) > seen.get(path, 0) and not self._is_move(row) and not self._binary(row):
                seen[path] = self._growth(row)
        return too_much_text(seen)

    def new_size(self, row: Row) -> int:
        """The size of a listed row's new side."""
        return self._sizes(row)[1]

    def _set_aside(self, rows: list[Row], decide: Callable[[Row], FileDiff | None]) -> None:
        files = {row.path: file for row in rows if (file := decide(row))}
        hidden = [row for row in rows if row.path in files]
        gone = {row.path for row in hidden} | {row.old_path for row in hidden}
        self.rows = [row for row in self.rows if row.path not in gone]
        self._sandbox.hide(hidden, self.rows)
        self.aside |= files

    def _excluded(self, row: Row) -> FileDiff | None:
        if show_path(row.path) in self._exclude:
            return row.file().leave_out("excluded", EXCLUDED)
        return None

    def _undiffable(self, row: Row) -> FileDiff | None:
        on_disk = self._disk.get(row.path)
        if on_disk and on_disk.problem:
            file = unreadable(row.file(), on_disk.problem, self._exclude)
            if row.letter != "A":
                file.change.status = "modified"
                file.change.new_mode = None
            return file
        if row.letter == "U":
            return row.file().leave_out("withheld", "an unresolved conflict has no single staged version")
        if row.path in self._filtered:
            return row.file().leave_out(
                "withheld", "compared without its git filter, so it may be unchanged or secret; use --staged"
            )
        if not self._huge(row):
            return None
        if excluded := self._excluded(row):
            return excluded
        return row.binary_file() if self._binary(row) else None

    def _sizes(self, row: Row) -> tuple[int, int]:
        """The old and the new size. An absent side has none."""
        old = self._blob_sizes.get(row.old_id or "", 0)
        if not row.new_id and row.path in self._disk:
            return old, self._disk[row.path].size
        return old, self._blob_sizes.get(row.new_id or "", 0)

    def _growth(self, row: Row) -> int:
        old, new = self._sizes(row)
        return abs(new - old)

    def _is_move(self, row: Row) -> bool:
        return row.letter in "AD" and (row.old_id or row.new_id) in self._moved_blobs

    def _huge(self, row: Row) -> bool:
        return max(self._sizes(row)) > LIMITS.capture_bytes and not self._is_move(row)

    def _binary(self, row: Row) -> bool:
        if self._tree and row.new_mode and not row.new_id and b"\0" in self._tree.start(row.path):
            return True
        blobs = [blob for blob in _blob_ids(row) if self._blob_sizes.get(blob)]
        return any(b"\0" in self._sandbox.blob_start(blob) for blob in blobs)

    def _missing(self) -> list[Row]:
        return [row for row in self.rows if any(blob not in self._blob_sizes for blob in _blob_ids(row))]

    def _refuse_missing_blobs(self) -> None:
        if missing := self._missing():
            raise EvidenceError(
                "capture_failed",
                f"objects are missing for {show_path(missing[0].path)} ({counted(len(missing), 'path')} in all), "
                "and nothing is fetched here. In a partial clone, run `git diff` on the same change once to "
                "fetch them; otherwise run `git fsck`",
            )

    def _refuse_hopeless_sizes(self) -> None:
        huge = [row for row in self.rows if self._huge(row)]
        # Paired as a rename, a huge deletion and a huge addition can make a small patch.
        maybe_renamed = {"A", "D"} <= {row.letter for row in huge}
        for row in huge:
            if self._growth(row) > LIMITS.capture_bytes and not (maybe_renamed and row.letter in "AD"):
                raise self.too_large({})
            if max(self._sizes(row)) > LIMITS.text_file_bytes:
                raise EvidenceError(
                    "too_large",
                    f"{show_path(row.path)} is a text file of more than {mib(LIMITS.text_file_bytes)}, "
                    "which git cannot diff. Leave it out with --exclude",
                )


def _blob_ids(row: Row) -> list[str]:
    sides = ((row.old_mode, row.old_id), (row.new_mode, row.new_id))
    return [blob for mode, blob in sides if blob and mode != SUBMODULE_MODE]
