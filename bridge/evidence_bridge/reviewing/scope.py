"""Which part of a change a review answers for, and which of its chunks must be read."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from evidence_bridge.results.coverage import chunk_numbers
from evidence_bridge.results.gaps import SUBMODULE_MODE
from evidence_bridge.stages.options import StageOptions
from evidence_server import EvidenceError
from evidence_server.host import Change, Checkout, Exclusions, Manifest, is_lock_file, required_reading, show_line


class Scope:
    """The part of a change that a review answers for. With `include_generated`, all of it is `required`.

    `manifest` holds the changes that the patterns in `only` match, or all, and `chunks` are their chunks' numbers.
    `numbers` gives the chunks of every path of the `whole` change.
    """

    def __init__(self, whole: Manifest, *, only: Sequence[str] = (), include_generated: bool = False) -> None:
        self._patterns = Exclusions(only)
        changes = [change for change in whole.changes if not only or _matches(change, self._patterns)]
        self._paths = {change.path for change in changes}
        required = changes if include_generated else required_reading(changes)
        self.only = self._patterns.patterns
        self.whole = whole
        self.manifest = replace(whole, changes=changes)
        self.numbers = chunk_numbers(whole.changes)
        self.chunks = frozenset(number for change in changes for number in self.numbers[change.path])
        self.required = frozenset(number for change in required for number in self.numbers[change.path])

    def __contains__(self, path: str) -> bool:
        return not self.only or path in self._patterns or path in self._paths

    @property
    def nothing_to_read(self) -> str | None:
        """Why no model is needed, if none is."""
        if self.only and not self.manifest.changes:
            return "no changed path matches --only"
        kinds = list(dict.fromkeys(map(_needs_no_model, self.manifest.changes)))
        if self.required or not kinds or None in kinds:
            return None
        return f"every changed path is {' or '.join(filter(None, kinds))}"


def refuse_mistyped(manifest: Manifest, options: StageOptions) -> None:
    """Raise `invalid_arguments` for a pattern of `only` that can match no change, and so would pass every one.

    Any repository that has the captured commit can tell. For a patch file, the one that is named does, by its HEAD.
    """
    commit = manifest.source.head or manifest.source.base
    if not options.only or not (commit or options.repo):
        return
    paths = Checkout.paths_at(Path(options.repo or "."), commit or "HEAD")
    if paths is None:
        return
    for pattern in options.only:
        alone = Exclusions(pattern)
        if not any(_matches(change, alone) for change in manifest.changes) and not any(path in alone for path in paths):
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
