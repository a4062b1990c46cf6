"""The review stage: carry the findings over, plan, run the slices, save after each step, and conclude."""

from contextlib import ExitStack
from dataclasses import replace
from functools import partial

import anyio.to_thread

from evidence_bridge.results.gaps import Gap, labelled_values
from evidence_bridge.results.places import Diffs
from evidence_bridge.results.result import StageResult, unfinished
from evidence_bridge.results.saved_words import fit_to_show
from evidence_bridge.results.unseen import unseen_behind, unseen_in_capture
from evidence_bridge.reviewing.checkpoints import Checkpoints
from evidence_bridge.reviewing.conclusion import conclude
from evidence_bridge.reviewing.earlier_findings import EarlierFindings
from evidence_bridge.reviewing.memory import remembering
from evidence_bridge.reviewing.plan import Plan
from evidence_bridge.reviewing.repository_limitations import repository_limitations
from evidence_bridge.reviewing.scope import refuse_mistyped, scope_of
from evidence_bridge.reviewing.sessions import run_slices
from evidence_bridge.stages.events import PlannedSession
from evidence_bridge.stages.options import StageOptions
from evidence_bridge.stages.runner import Stage, Workspace
from evidence_server import Evidence, EvidenceError
from evidence_server.host import Source


async def review(evidence: Evidence, options: StageOptions | None = None) -> StageResult:
    """Have a model review the change, in as many sessions as it takes. A failure is a result too."""
    stage = Stage("review", evidence, options or StageOptions())
    with ExitStack() as holds:
        run = _Review(stage, holds)
        await stage.run(run.work, before=run.begin, needs_model=run.prepare, after=lambda: run.save(stage.error))
    return run.result(stage.error)


class _Review:
    """The findings and the slices' records so far, from which a result can be made at any moment."""

    def __init__(self, stage: Stage, holds: ExitStack) -> None:
        self._stage = stage
        self._holds = holds
        self._diffs = Diffs(stage.capture)
        options = stage.options
        self._scope = scope_of(stage.capture.manifest, only=options.only, include_generated=options.include_generated)
        self._labelled = self._diffs.labelled_lines(self._scope.manifest.changes)
        self._checkpoints = Checkpoints()
        self._earlier: EarlierFindings | None = None
        self._plan: Plan | None = None
        self._limitations: list[Gap] = []

    def begin(self) -> None:
        """Take hold of the result's file, which from here on no longer speaks for an earlier review."""
        options = remembering(self._stage.options, self._stage.capture.folder.parent)
        self._holds.enter_context(self._checkpoints.started(options, self._diffs, partial(self.result, unfinished())))
        refuse_mistyped(self._diffs.manifest, options)

    def prepare(self, source: Source | None) -> bool:
        """Find the earlier findings in this version, and say whether there is anything for a model to do."""
        self._limitations = repository_limitations(self._stage, source)
        self._earlier = EarlierFindings(self._checkpoints.earlier, self._diffs, source, self._stage.options)
        return self._earlier.needs_a_model

    async def work(self, workspace: Workspace) -> None:
        assert self._earlier is not None
        planning = partial(Plan, self._earlier, workspace.options, workspace.setup.model, workspace.briefing)
        self._plan = plan = await anyio.to_thread.run_sync(planning, abandon_on_cancel=True)
        sessions = [PlannedSession(assignment.session, list(assignment.costs)) for assignment in plan.to_run]
        self._stage.announce(sessions, plan.skipped, plan.why_not_skipped)
        await run_slices(workspace, plan, self._earlier.findings, partial(self.save, unfinished()))
        if workspace.options.keep_working:
            self._limitations = await anyio.to_thread.run_sync(repository_limitations, self._stage, workspace.source)

    def save(self, error: EvidenceError | None) -> None:
        self._checkpoints.save(partial(self.result, error))

    def result(self, error: EvidenceError | None) -> StageResult:
        diffs, earlier = self._diffs, self._checkpoints.earlier
        # Before there is a plan, what the earlier review read is handed on. It counts if it is of this very capture.
        saved = replace(self._plan.saved, slices=list(self._plan.saved.slices)) if self._plan else earlier.saved
        records = saved.slices if saved and saved.manifest == diffs.capture.token else []
        if self._plan is None and self._scope.nothing_to_read:
            records = []
        conclusion = conclude(diffs.manifest, self._scope, records)
        unseen = unseen_in_capture(self._scope.manifest)
        unseen += unseen_behind("mask", conclusion.swallowed, diffs.masked_text)
        unseen += unseen_behind("secret", [line for line in self._labelled if line.swallowed], diffs.masked_text)
        gaps = conclusion.gaps + self._plan_gaps() + earlier.state.gaps + self._limitations
        gaps += labelled_values(self._labelled)
        state = replace(earlier.state, gaps=gaps, unseen=unseen, summary=conclusion.summary)
        if self._earlier:
            state = replace(state, findings=self._earlier.findings.records())
        state = state.with_decisions(self._checkpoints.decisions)

        # Before that, and in a change that is empty, the findings' lines are those of another version.
        present = [record for record in state.findings if not record.closing] if self._earlier else []
        result = self._stage.result(
            error,
            has_changes=bool(self._scope.manifest.changes or present),
            coverage=conclusion.coverage,
            locations=diffs.locations(present),
            saved=saved,
        )
        return fit_to_show(result.with_state(state), diffs)

    def _plan_gaps(self) -> list[Gap]:
        if self._plan:
            return self._plan.gaps
        return self._earlier.not_given() if self._earlier and not self._earlier.needs_a_model else []
