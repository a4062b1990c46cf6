"""The review stage: plan, run the slices, save after each, and conclude."""

from dataclasses import replace

import anyio
import anyio.to_thread

from evidence_bridge.results.places import Diffs
from evidence_bridge.results.records import SavedReview, SliceRecord
from evidence_bridge.results.result import StageResult
from evidence_bridge.reviewing.conclusion import Terms, conclude
from evidence_bridge.reviewing.planning import Plan, plan_review, required_chunks
from evidence_bridge.reviewing.saved import Earlier, ResultFile, load_earlier, unfinished
from evidence_bridge.reviewing.slices import run_slices
from evidence_bridge.stages.options import StageOptions
from evidence_bridge.stages.runner import Stage, Workspace
from evidence_bridge.turns.events import PlannedSession
from evidence_bridge.turns.session import new_session_id
from evidence_server import Evidence, EvidenceError


async def review(evidence: Evidence, options: StageOptions | None = None) -> StageResult:
    """Have a model review the change, in as many sessions as it takes. A failure is a result too."""
    stage = Stage("review", evidence, options or StageOptions())
    progress = _Progress(stage)
    await stage.run(progress.work, before=progress.open_files, after=lambda: progress.save(stage.error))
    return progress.result(stage.error)


def save_without_evidence(options: StageOptions, result: StageResult) -> None:
    """Save the result of a review that has no evidence yet, if it is to be saved, keeping what it would build on."""
    if options.result is None:
        return
    file = ResultFile(options.result, options)
    earlier = Earlier(None, [])
    try:
        earlier = load_earlier(options) or earlier
    finally:
        file.save(result.model_copy(update={"saved": earlier.saved, "reported": earlier.reported}))


class _Progress:
    """The slices' records so far, from which a result can be made at any moment."""

    def __init__(self, stage: Stage) -> None:
        self._stage = stage
        self._diffs = Diffs(stage.capture)
        self._file: ResultFile | None = None
        self._earlier: Earlier | None = None
        self._plan: Plan | None = None
        self._records: list[SliceRecord] = []
        self._saving = anyio.Lock()

    def open_files(self) -> None:
        """From here on the result's file no longer speaks for an earlier review, whatever happens."""
        options = self._stage.options
        if options.result is not None:
            self._file = ResultFile(options.result, options)
        self._earlier = load_earlier(options)
        self.save(unfinished())

    async def work(self, workspace: Workspace) -> None:
        inputs = (workspace.capture, workspace.options, workspace.setup.model, workspace.briefing, self._earlier)
        plan = await anyio.to_thread.run_sync(plan_review, *inputs, abandon_on_cancel=True)
        self._plan = plan
        self._records = list(plan.start.slices)
        sessions = [PlannedSession(new_session_id(), list(assignment.costs)) for assignment in plan.to_run]
        self._stage.announce(sessions, plan.skipped, plan.why_not_skipped)
        await run_slices(workspace, plan, [planned.session for planned in sessions], self._keep)

    async def _keep(self, index: int, record: SliceRecord) -> None:
        self._records[index] = record
        if self._file:
            async with self._saving:
                await anyio.to_thread.run_sync(self.save, unfinished())

    def save(self, error: EvidenceError | None) -> None:
        if self._file:
            self._file.save(self.result(error))

    def result(self, error: EvidenceError | None) -> StageResult:
        capture = self._stage.capture
        terms, saved = self._so_far()
        records = saved.slices if saved and saved.manifest == capture.token else []
        conclusion = conclude(capture.manifest, terms, records)
        fields = {
            "coverage": conclusion.coverage,
            "locations": self._diffs.locations([place for record in records for place in record.places]),
            "saved": saved,
        }
        if error:
            partial = {"partial": conclusion.findings, "partial_limitations": conclusion.limitations}
            return self._stage.result(error, **fields, **partial, reported=list(terms.reported))
        if not capture.manifest.changes:
            return self._stage.result(None, **fields, reported=list(terms.reported))
        return self._stage.result(None, **fields, output=conclusion.review())

    def _so_far(self) -> tuple[Terms, SavedReview | None]:
        if self._plan:
            return self._plan.terms, replace(self._plan.start, slices=list(self._records))
        # Before there is a plan, what the saved review holds is handed on as it is.
        options = self._stage.options
        earlier = self._earlier or Earlier(None, [])
        required = required_chunks(self._stage.capture.manifest, include_generated=options.include_generated)
        return Terms(required=required, max_sessions=options.max_sessions, reported=earlier.reported), earlier.saved
