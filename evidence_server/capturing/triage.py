"""Deciding, before any text is diffed, which paths get only a row and whether the rest can fit."""

from collections.abc import Callable

from evidence_server.capturing.diff import EXCLUDED, FileDiff, too_much_text
from evidence_server.capturing.labels import SUBMODULE_MODE
from evidence_server.capturing.rows import Row
from evidence_server.capturing.sandbox import Sandbox
from evidence_server.capturing.worktree import WorkingTree
from evidence_server.errors import EvidenceError
from evidence_server.escapes import counted, show_path
from evidence_server.globs import Exclusions
from evidence_server.limits import LIMITS, mib


class Triage:
    """Afterwards `aside` holds the paths that git must not diff, and `rows` the rest."""

    def __init__(
        self, sandbox: Sandbox, tree: WorkingTree | None, base: str, rows: list[Row], exclude: Exclusions
    ) -> None:
        self._sandbox, self._tree, self._exclude = sandbox, tree, exclude
        self.rows = rows
        self.aside: dict[bytes, FileDiff] = {}
        self._blobs = sandbox.blob_sizes(sorted({blob for row in rows for blob in _blob_ids(row)}))
        self._disk = {row.path: tree.inspect(row) for row in rows} if tree else {}
        self._filtered = sandbox.filtered([row.path for row in rows if row.new_mode])
        ids = {letter: {row.old_id or row.new_id for row in rows if row.letter == letter} for letter in "AD"}
        self._moved = (ids["A"] & ids["D"]) - {None}

        self._set_aside(rows, self._undiffable)
        if exclude:
            # A rename goes by its new path, so pair first. Pairing reads blobs, which must be there.
            complete = not self._missing()
            self._set_aside(sandbox.rows(base, renames=True) if complete else self.rows, self._excluded)
        self._refuse_missing_blobs()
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
        gone = {path for row in hidden for path in (row.path, row.old_path)}
        self.rows = [row for row in self.rows if row.path not in gone]
        self._sandbox.hide(hidden, self.rows)
        self.aside |= files

    def _excluded(self, row: Row) -> FileDiff | None:
        return row.file().leave_out("excluded", EXCLUDED) if show_path(row.path) in self._exclude else None

    def _undiffable(self, row: Row) -> FileDiff | None:
        if isinstance(cause := self._disk.get(row.path), str):
            file = row.file().leave_out("unreadable", f"unreadable: {cause}")
            if row.letter != "A":
                file.change.status, file.change.new_mode = "modified", None
            return file
        if row.letter == "U":
            return row.file().leave_out("withheld", "an unresolved conflict has no single staged version")
        if row.path in self._filtered:
            return row.file().leave_out(
                "withheld", "compared without its git filter, so it may be unchanged or secret; use --staged"
            )
        if self._huge(row):
            return self._excluded(row) or (row.binary_file() if self._binary(row) else None)
        return None

    def _sizes(self, row: Row) -> tuple[int, int]:
        on_disk = self._disk.get(row.path)
        new = on_disk if isinstance(on_disk, int) and not row.new_id else self._blobs.get(row.new_id or "", 0)
        return self._blobs.get(row.old_id or "", 0), new

    def _growth(self, row: Row) -> int:
        old, new = self._sizes(row)
        return abs(new - old)

    def _is_move(self, row: Row) -> bool:
        return row.letter in "AD" and (row.old_id or row.new_id) in self._moved

    def _huge(self, row: Row) -> bool:
        return max(self._sizes(row)) > LIMITS.capture_bytes and not self._is_move(row)

    def _binary(self, row: Row) -> bool:
        if self._tree and row.new_mode and not row.new_id and b"\0" in self._tree.start(row.path):
            return True
        return any(self._blobs.get(blob) and b"\0" in self._sandbox.blob_start(blob) for blob in _blob_ids(row))

    def _missing(self) -> list[Row]:
        return [row for row in self.rows if any(blob not in self._blobs for blob in _blob_ids(row))]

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
