"""The review stage: carry the findings over, plan, run the slices, save after each step, and conclude."""

from contextlib import ExitStack
from dataclasses import replace
from functools import partial

from anyio.to_thread import run_sync

from evidence_bridge.results.gaps import Gap, labelled_values
from evidence_bridge.results.places import Diffs
from evidence_bridge.results.records import SavedReview
from evidence_bridge.results.result import StageResult, empty_review, unfinished
from evidence_bridge.results.saved_words import fit_to_show
from evidence_bridge.results.unseen import unseen_behind, unseen_in_capture
from evidence_bridge.reviewing.checkpoints import Checkpoints
from evidence_bridge.reviewing.conclusion import conclude
from evidence_bridge.reviewing.earlier_findings import EarlierFindings
from evidence_bridge.reviewing.memory import remembering
from evidence_bridge.reviewing.plan import Plan
from evidence_bridge.reviewing.repository_limitations import repository_limitations
from evidence_bridge.reviewing.run_findings import RunFindings
from evidence_bridge.reviewing.scope import Scope, refuse_mistyped
from evidence_bridge.reviewing.sessions import run_slices
from evidence_bridge.stages.events import PlannedSession
from evidence_bridge.stages.options import StageOptions
from evidence_bridge.stages.runner import Stage
from evidence_server import Evidence, EvidenceError


async def review(evidence: Evidence, options: StageOptions | None = None) -> StageResult:
    """Have a model review the change, in as many sessions as it takes. A failure is a result too."""
    stage = _Review(evidence, options or StageOptions())
    with stage.holds:
        await stage.run()
    return stage.result_now(stage.error)


class _Review(Stage):
    """One run of a review, from which a result can be made at any moment. Leaving `holds` lets go of its file."""

    name = "review"

    def __init__(self, evidence: Evidence, options: StageOptions) -> None:
        super().__init__(evidence, options)
        self.holds = ExitStack()
        self._diffs = Diffs(self.capture)
        self._scope = Scope(self.capture.manifest, only=options.only, include_generated=options.include_generated)
        self._labelled = self._diffs.labelled_lines(self._scope.manifest.changes)
        self._checkpoints = Checkpoints()
        self._findings: RunFindings | None = None
        self._saved: SavedReview | None = None  # the plan's
        self._plan_gaps: list[Gap] = []
        self._limitations: list[Gap] = []

    async def _verified_work(self) -> None:
        """First take hold of the result's file, which from here on no longer speaks for an earlier review."""
        options = remembering(self.options, self._store)
        self.holds.enter_context(self._checkpoints.started(options, empty_review(), self._diffs))
        self._save(unfinished())
        refuse_mistyped(self._diffs.manifest, options)
        await super()._verified_work()

    async def _work(self) -> None:
        self._limitations = await run_sync(repository_limitations, self)
        earlier = await run_sync(
            EarlierFindings, self._checkpoints.earlier, self._diffs, self.source, self._scope, self.options.exclude
        )
        self._findings = RunFindings(earlier.findings, earlier.version, partial(self._save, unfinished()))
        if not earlier.needs_a_model:
            self._plan_gaps = earlier.not_given()
            return
        async with self._briefed():
            plan = await run_sync(Plan, earlier, self.options, self.setup.model, self.briefing, abandon_on_cancel=True)
            self._saved, self._plan_gaps = plan.saved, plan.gaps
            sessions = [PlannedSession(assignment.session, list(assignment.costs)) for assignment in plan.to_run]
            self.announce(sessions, plan.skipped, plan.why_not_skipped)
            await run_slices(self, plan, self._findings)
        if self.options.keep_working:
            self._limitations = await run_sync(repository_limitations, self)

    async def _finish(self) -> None:
        await super()._finish()
        self._save(self.error)

    def _save(self, error: EvidenceError | None) -> None:
        self._checkpoints.save(partial(self.result_now, error))

    def result_now(self, error: EvidenceError | None) -> StageResult:
        """Return the result if the review ended now, with this error or with none."""
        diffs, earlier = self._diffs, self._checkpoints.earlier
        # Before there is a plan, what the earlier review read is handed on. It counts if it is of this very capture.
        saved = replace(self._saved, slices=list(self._saved.slices)) if self._saved else earlier.saved
        records = saved.slices if saved and saved.manifest == diffs.capture.token else []
        if self._saved is None and self._scope.nothing_to_read:
            records = []
        conclusion = conclude(self._scope, records)
        unseen = unseen_in_capture(self._scope.manifest)
        unseen += unseen_behind("mask", conclusion.swallowed, diffs.masked_text)
        unseen += unseen_behind("secret", [line for line in self._labelled if line.swallowed], diffs.masked_text)
        gaps = conclusion.gaps + self._plan_gaps + earlier.state.gaps + self._limitations
        gaps += labelled_values(self._labelled)
        state = replace(earlier.state, gaps=gaps, unseen=unseen, summary=conclusion.summary)
        if self._findings:
            state = replace(state, findings=self._findings.records()).with_decisions(earlier.state.decisions)

        # Before that, and in a change that is empty, the findings' lines are those of another version.
        present = [record for record in state.findings if not record.closing] if self._findings else []
        result = self.result(
            error,
            has_changes=bool(self._scope.manifest.changes or present),
            coverage=conclusion.coverage,
            locations=diffs.locations(present),
            saved=saved,
        )
        return fit_to_show(result.with_state(state), diffs)
