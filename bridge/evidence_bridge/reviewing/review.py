"""The review stage: carry the findings over, plan, run the slices, save after each step, and conclude."""

from contextlib import ExitStack
from dataclasses import replace
from functools import partial

import anyio.to_thread

from evidence_bridge.results.gaps import labelled_values
from evidence_bridge.results.places import Diffs
from evidence_bridge.results.records import SavedReview, SliceRecord
from evidence_bridge.results.result import StageResult
from evidence_bridge.results.saved_words import result_without_secrets, state_without_secrets
from evidence_bridge.results.unseen import unseen_behind, unseen_in_capture
from evidence_bridge.reviewing.captured_version import CapturedVersion
from evidence_bridge.reviewing.checkpoints import Checkpoints, unfinished
from evidence_bridge.reviewing.conclusion import Terms, conclude
from evidence_bridge.reviewing.earlier_findings import EarlierFindings
from evidence_bridge.reviewing.memory import remembering
from evidence_bridge.reviewing.plan import Plan, plan_review
from evidence_bridge.reviewing.repository_limitations import repository_limitations
from evidence_bridge.reviewing.run_findings import RunFindings
from evidence_bridge.reviewing.scope import refuse_mistyped, scope_of
from evidence_bridge.reviewing.sessions import run_slices
from evidence_bridge.stages.events import PlannedSession
from evidence_bridge.stages.options import StageOptions
from evidence_bridge.stages.runner import Stage, Workspace
from evidence_bridge.turns.session import new_session_id
from evidence_server import Evidence, EvidenceError
from evidence_server.host import Source

_INHERITED = "This branch had no review yet, so it starts from the remembered one of the work that it continues"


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
        self._checkpoints = Checkpoints(options)
        self._terms = Terms(scope=self._scope, max_sessions=options.max_sessions)
        self._findings: RunFindings | None = None
        self._limitations: list[str] = []
        self._plan: Plan | None = None
        self._records: list[SliceRecord] = []

    def begin(self) -> None:
        """Take hold of the result's file, which from here on no longer speaks for an earlier review."""
        self._checkpoints = Checkpoints(
            remembering(self._stage.options, self._stage.capture.folder.parent), self._diffs
        )
        self._holds.enter_context(self._checkpoints.started(partial(self.result, unfinished())))
        refuse_mistyped(self._stage.capture.manifest, self._stage.options)

    def prepare(self, source: Source | None) -> bool:
        """Find the earlier findings in this version, and say whether there is anything for a model to do."""
        self._limitations = repository_limitations(self._stage, source)
        earlier = self._checkpoints.earlier
        version = CapturedVersion(self._diffs, source, self._stage.options.exclude, earlier.saved)
        self._findings = RunFindings(state_without_secrets(earlier.state, self._diffs).by_id, version)
        self._earlier_findings = EarlierFindings(self._findings.at_start, version, self._scope)
        if self._earlier_findings.need_a_model:
            return True
        self._terms = replace(self._terms, not_given=self._earlier_findings.not_given())
        return not self._scope.nothing_to_read

    async def work(self, workspace: Workspace) -> None:
        assert self._findings is not None
        planning = partial(
            plan_review,
            *(workspace.capture, self._scope, workspace.options),
            model=workspace.setup.model,
            briefing=workspace.briefing,
            earlier=self._checkpoints.earlier,
            findings=self._earlier_findings,
        )
        plan = await anyio.to_thread.run_sync(planning, abandon_on_cancel=True)
        self._plan = plan
        self._terms = plan.terms
        self._records = list(plan.start.slices)
        sessions = [PlannedSession(new_session_id(), list(assignment.costs)) for assignment in plan.to_run]
        self._stage.announce(sessions, plan.skipped, plan.why_not_skipped)
        session_ids = [planned.session for planned in sessions]
        await run_slices(workspace, plan, session_ids, self._findings, self._records, partial(self.save, unfinished()))
        if workspace.options.keep_working:
            self._limitations = await anyio.to_thread.run_sync(repository_limitations, self._stage, workspace.source)

    def save(self, error: EvidenceError | None) -> None:
        self._checkpoints.save(partial(self.result, error))

    def result(self, error: EvidenceError | None) -> StageResult:
        capture = self._stage.capture
        earlier = self._checkpoints.earlier
        limitations = [_INHERITED, *self._limitations] if earlier.is_inherited else self._limitations
        terms = replace(self._terms, limitations=limitations)
        conclusion = conclude(capture.manifest, terms, self._records_of_this_version())
        unseen = unseen_in_capture(self._scope.manifest)
        unseen += unseen_behind("mask", conclusion.swallowed, self._diffs.masked_text)
        unseen += unseen_behind("secret", [line for line in self._labelled if line.swallowed], self._diffs.masked_text)
        gaps = conclusion.gaps + labelled_values(self._labelled)
        state = replace(earlier.state, gaps=gaps, unseen=unseen, summary=conclusion.summary)
        if self._findings:
            state = replace(state, findings=self._findings.records())
        state = state.with_decisions(self._checkpoints.decisions)

        # Before that, and in a change that is empty, the findings' lines are those of another version.
        present = [record for record in state.findings if not record.closing] if self._findings else []
        places = [self._diffs.place_of(record, record.mark.text if record.mark else None) for record in present]
        result = self._stage.result(
            error,
            has_changes=bool(self._scope.manifest.changes or present),
            coverage=conclusion.coverage,
            locations=self._diffs.locations(places),
            saved=self._saved(),
        )
        return result_without_secrets(self._stage.credentials.hide_in(result.with_state(state)), self._diffs)

    def _saved(self) -> SavedReview | None:
        """Return what this review has read or, before there is a plan, what the saved one had."""
        if self._plan:
            return replace(self._plan.start, slices=list(self._records))
        return self._checkpoints.earlier.saved

    def _records_of_this_version(self) -> list[SliceRecord]:
        if self._plan:
            return self._records
        saved = self._checkpoints.earlier.saved
        if saved is None or saved.manifest != self._stage.capture.token or self._scope.nothing_to_read:
            return []
        return saved.slices
