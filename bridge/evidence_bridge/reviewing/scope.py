"""Which part of a change a review answers for, and which of its chunks must be read."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from evidence_bridge.results.coverage import chunk_numbers
from evidence_bridge.results.gaps import SUBMODULE_MODE
from evidence_server import EvidenceError
from evidence_server.host import Change, Exclusions, Manifest, Source, is_lock_file, show_line


@dataclass(frozen=True, kw_only=True)
class Scope:
    """`manifest` holds the changes that the patterns in `only` match, or all. `chunks` are their chunks' numbers."""

    only: list[str]
    manifest: Manifest
    chunks: frozenset[int]
    required: frozenset[int]

    @property
    def nothing_to_read(self) -> str | None:
        """Why no model is needed, if none is."""
        kinds = list(dict.fromkeys(map(_needs_no_model, self.manifest.changes)))
        if self.required or not kinds or None in kinds:
            return None
        return f"every changed path is {' or '.join(filter(None, kinds))}"


def scope_of(manifest: Manifest, *, only: Sequence[str] = (), include_generated: bool = False) -> Scope:
    """Hand-written text is required. If none changed, the generated files are the change, lock files apart."""
    patterns = Exclusions(only)
    changes = [change for change in manifest.changes if not only or _matches(change, patterns)]
    numbers = chunk_numbers(manifest.changes)
    any_hand_written = any(change.chunks and not change.generated for change in changes)
    required: set[int] = set()
    for change in changes:
        optional = change.generated and (any_hand_written or is_lock_file(change.path))
        if include_generated or not optional:
            required.update(numbers[change.path])
    return Scope(
        only=patterns.patterns,
        manifest=replace(manifest, changes=changes),
        chunks=frozenset(number for change in changes for number in numbers[change.path]),
        required=frozenset(required),
    )


def refuse_mistyped(only: Sequence[str], manifest: Manifest, source: Source) -> None:
    """Raise `invalid_arguments` for a pattern that can match no change, and so would pass every one."""
    for pattern in only:
        alone = Exclusions(pattern)
        if not any(_matches(change, alone) for change in manifest.changes) and not source.has_path(alone):
            cause = f"--only {show_line(pattern)} matches no path in the change or in the repository"
            raise EvidenceError("invalid_arguments", f"{cause}. Give it from the repository's root")


def _matches(change: Change, patterns: Exclusions) -> bool:
    return change.path in patterns or (change.old_path is not None and change.old_path in patterns)


def _needs_no_model(change: Change) -> str | None:
    """What kind of path it is, if a model could learn nothing from its row."""
    if change.left_out == "excluded":
        return "excluded"
    modes = {change.old_mode, change.new_mode} - {None}
    if change.old_path or len(modes) > 1 or SUBMODULE_MODE in modes:
        return None
    if change.is_opaque and not change.may_hide_code:
        return "a harmless binary"
    return "a lock file" if change.chunks and is_lock_file(change.path) else None
