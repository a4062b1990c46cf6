"""Loads the saved review that `--since` names, and saves a running one to `--result` after each step.

A saved review decides what is skipped, so it is trusted. Hence a file that the change under review could have written
is refused, and one that is not a whole result of ours is an error and is never overwritten.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from evidence_bridge.folders import folder_beside
from evidence_bridge.results.loader import load_result
from evidence_bridge.results.places import Diffs
from evidence_bridge.results.result import StageResult, carried_over, empty_review
from evidence_bridge.results.result_file import ResultFile
from evidence_bridge.reviewing.captured_version import CapturedVersion
from evidence_bridge.reviewing.memory import with_related_reviews
from evidence_bridge.stages.options import StageOptions, StrPath
from evidence_server import EvidenceError, open_evidence
from evidence_server.host import Checkout


def load_earlier(options: StageOptions, diffs: Diffs | None = None) -> StageResult:
    """Return what `options.since` holds for a review of this change, if it has been captured.

    A first run has no such option, or no such file yet.
    """
    if options.since is None:
        return empty_review()
    path = _trusted(options.since, options)
    earlier = carried_over(load_result(path)) if path.exists() else empty_review()
    if diffs is None:
        return earlier
    store = diffs.capture.folder.parent
    is_remembered = Path(options.since).parent == folder_beside(store, "reviews")
    if is_remembered and options.repo is not None:
        return with_related_reviews(earlier, path, Path(options.repo), CapturedVersion(diffs))
    return _with_patch(earlier, store)


def _with_patch(earlier: StageResult, store: Path) -> StageResult:
    """Fill in the patch on which release 0.2.0 judged its findings, if the store still has that capture."""
    findings = earlier.state.findings
    if earlier.saved and any(record.state == "open" and record.judged is None for record in findings):
        with suppress(EvidenceError):
            patch = CapturedVersion(Diffs(open_evidence(earlier.saved.manifest, store=store))).patch
            findings = [record.but(judged=record.judged or patch) for record in findings]
    return earlier.but(state=replace(earlier.state, findings=findings))


class Checkpoints:
    """One run's hold on the file that `options.result` names, if it names one.

    `earlier` is what the run builds on, with any dismissals that are made while it runs.
    """

    def __init__(self) -> None:
        self.earlier = empty_review()
        self._file: ResultFile | None = None

    @contextmanager
    def started(self, options: StageOptions, first: StageResult, diffs: Diffs | None = None) -> Iterator[None]:
        """Keep other runs out and load `earlier`. The file then hands that on, but speaks only as `first` does."""
        if options.result is None:
            self.earlier = load_earlier(options, diffs)
            yield
            return
        file = ResultFile(_trusted(options.result, options))
        # An empty file, as `mktemp` leaves, holds nothing to lose. But one to build on may have been emptied.
        to_build_on = options.since is not None and Path(os.path.realpath(options.since)) == file.path
        if file.path.exists() and (file.path.stat().st_size or to_build_on):
            load_result(file.path)
        with file.held():
            with file.writing():
                try:
                    self.earlier = load_earlier(options, diffs)
                finally:
                    file.save(first.but(saved=self.earlier.saved).with_state(self.earlier.state))
            self._file = file
            yield

    def save(self, result: Callable[[], StageResult]) -> None:
        """Take in the latest dismissals, and save `result()`. Any thread may call it. Raises `not_saved`."""
        if self._file is None:
            return
        with self._file.writing():
            if self._file.path.exists():
                decisions = load_result(self._file.path).state.decisions
                self.earlier = self.earlier.but(state=self.earlier.state.with_decisions(decisions))
            self._file.save(result())


def save_without_evidence(options: StageOptions, result: StageResult) -> None:
    """Save the result of a review that has no evidence yet, if it is to be saved, keeping what it would build on."""
    if options.result is not None:
        with Checkpoints().started(options, result):
            pass


def _trusted(name: StrPath, options: StageOptions) -> Path:
    """The file's real path, if the change could not have written it."""
    if Checkout.could_supply(Path(options.repo or "."), Path(name)):
        raise EvidenceError(
            "invalid_result",
            f"{name} is inside the checkout, so the change under review could have written it. "
            "Keep it outside, or have git ignore it and not track it",
        )
    path = Path(os.path.realpath(name))
    if os.path.lexists(path) and not path.is_file():
        raise EvidenceError("invalid_result", f"{name} is not a regular file. Name one, or one that does not exist yet")
    return path
