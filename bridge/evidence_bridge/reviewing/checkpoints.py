"""Loads the saved review that `--since` names, and saves a running one to `--result` after each step.

A saved review decides what is skipped, so it is trusted. Hence a file that the change under review could have written
is refused, and one that is not a whole result of ours is an error and is never overwritten.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from evidence_bridge.findings.record import Decision
from evidence_bridge.folders import folder_beside
from evidence_bridge.results.loader import load_result
from evidence_bridge.results.places import Diffs
from evidence_bridge.results.records import SavedReview
from evidence_bridge.results.result import StageResult, carried_over
from evidence_bridge.results.result_file import InUse, ResultFile
from evidence_bridge.results.state import ReviewState
from evidence_bridge.reviewing.captured_version import CapturedVersion
from evidence_bridge.reviewing.memory import holds_a_review, related_reviews, repository_of, with_findings_of
from evidence_bridge.stages.options import StageOptions, StrPath
from evidence_server import EvidenceError, open_evidence
from evidence_server.host import Checkout


@dataclass(frozen=True)
class Earlier:
    """What `--since` gives: the reading to build on, if the file records any, and the findings and decisions.

    `has_read` is false for a first run, and after runs that never got as far as a model. It `is_inherited` if it is
    the remembered review of another branch.
    """

    saved: SavedReview | None = None
    state: ReviewState = field(default_factory=ReviewState)
    has_read: bool = False
    is_inherited: bool = False


def unfinished() -> EvidenceError:
    """The error that a saved result has until its review ends."""
    return EvidenceError("unfinished", "the review was still running, or was killed. Resume it with --since")


def load_earlier(options: StageOptions, diffs: Diffs | None = None) -> Earlier:
    """Return what `options.since` holds for a review of this change, if it has been captured.

    A first run has no such option, or no such file yet.
    """
    if options.since is None:
        return Earlier()
    path = _trusted(options.since, options)
    own = load_result(path) if path.exists() else None
    if diffs is None:
        return _earlier(own)
    store = diffs.capture.folder.parent
    is_remembered = Path(options.since).parent == folder_beside(store, "reviews")
    if not is_remembered or options.repo is None:
        return _with_patch(_earlier(own), store)

    lineage = Checkout.lineage(Path(options.repo), diffs.manifest.source)
    version = CapturedVersion(diffs)
    related = related_reviews(path, lineage, version)
    is_inherited = bool(related) and not (own and holds_a_review(own))
    earlier = _earlier(related.pop(0) if is_inherited else own)
    findings = with_findings_of(related, earlier.state.findings, version)
    state = replace(earlier.state, findings=findings, repository=repository_of(lineage), head=lineage.head)
    return replace(earlier, state=state, is_inherited=is_inherited)


def _earlier(result: StageResult | None) -> Earlier:
    if result is None:
        return Earlier()
    return Earlier(result.saved, carried_over(result), bool(result.saved or result.coverage.delivered))


def _with_patch(earlier: Earlier, store: Path) -> Earlier:
    """Fill in the patch on which release 0.2.0 judged its findings, if the store still has that capture."""
    findings = earlier.state.findings
    if earlier.saved and any(record.state == "open" and record.judged is None for record in findings):
        with suppress(EvidenceError):
            patch = CapturedVersion(Diffs(open_evidence(earlier.saved.manifest, store=store))).patch
            findings = [record.but(judged=record.judged or patch) for record in findings]
    return replace(earlier, state=replace(earlier.state, findings=findings))


class Checkpoints:
    """One run's hold on the file that `options.result` names, if it names one.

    `earlier` is what the run builds on. `decisions` are its dismissals, with any that are made while it runs.
    """

    def __init__(self, options: StageOptions, diffs: Diffs | None = None) -> None:
        self.earlier = Earlier()
        self.decisions: dict[str, Decision] = {}
        self._options = options
        self._diffs = diffs
        self._file: ResultFile | None = None

    @contextmanager
    def started(self, first: Callable[[], StageResult]) -> Iterator[None]:
        """Keep other runs out, load `earlier`, and save `first()`, so that the file speaks for no earlier review."""
        options = self._options
        if options.result is None:
            self._load()
            yield
            return
        file = ResultFile(_trusted(options.result, options))
        # An empty file, as `mktemp` leaves, holds nothing to lose. But one to build on may have been emptied.
        to_build_on = options.since is not None and Path(os.path.realpath(options.since)) == file.path
        if file.path.exists() and (file.path.stat().st_size or to_build_on):
            load_result(file.path)
        with _voided_on_failure(file), file.held():
            with file.writing():
                try:
                    self._load()
                finally:
                    file.save(first())
            self._file = file
            yield

    def save(self, result: Callable[[], StageResult]) -> None:
        """Take in the latest decisions, and save `result()`. Any thread may call it. Raises `not_saved`."""
        if self._file is None:
            return
        with self._file.writing():
            if self._file.path.exists():
                self.decisions = load_result(self._file.path).state.decisions
            self._file.save(result())

    def _load(self) -> None:
        self.earlier = load_earlier(self._options, self._diffs)
        self.decisions = self.earlier.state.decisions


def save_without_evidence(options: StageOptions, result: StageResult) -> None:
    """Save the result of a review that has no evidence yet, if it is to be saved, keeping what it would build on."""
    if options.result is None:
        return
    checkpoints = Checkpoints(options)

    def handed_on() -> StageResult:
        return result.model_copy(update={"saved": checkpoints.earlier.saved}).with_state(checkpoints.earlier.state)

    with checkpoints.started(handed_on):
        pass


@contextmanager
def _voided_on_failure(file: ResultFile) -> Iterator[None]:
    try:
        yield
    except EvidenceError as error:
        if error.code == "not_saved" and not isinstance(error, InUse):
            file.void_verdict()
        raise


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
