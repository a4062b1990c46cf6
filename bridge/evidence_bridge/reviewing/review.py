"""The review stage: carry the findings over, plan, run the slices, save after each step, and conclude."""

from contextlib import ExitStack
from dataclasses import replace
from functools import partial

import anyio.to_thread

from evidence_bridge.results.places import Diffs
from evidence_bridge.results.records import SavedReview, SliceRecord
from evidence_bridge.results.result import StageResult, with_standing
from evidence_bridge.results.standing import Standing
from evidence_bridge.results.unseen import unseen_behind_masks, unseen_in_capture
from evidence_bridge.results.upgrade import with_whole_versions
from evidence_bridge.reviewing.conclusion import Terms, conclude
from evidence_bridge.reviewing.memory import remembering
from evidence_bridge.reviewing.placement import Placer
from evidence_bridge.reviewing.plan import Plan, plan_review
from evidence_bridge.reviewing.saved import Saving, unfinished
from evidence_bridge.reviewing.scope import refuse_mistyped, scope_of
from evidence_bridge.reviewing.sessions import run_slices
from evidence_bridge.reviewing.tracking import Tracker
from evidence_bridge.stages.events import PlannedSession
from evidence_bridge.stages.options import StageOptions
from evidence_bridge.stages.runner import Stage, Workspace
from evidence_bridge.turns.session import new_session_id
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
        self._saving = Saving(options)
        self._tracker: Tracker | None = None
        self._plan: Plan | None = None
        self._records: list[SliceRecord] = []

    def begin(self) -> None:
        """From here on the result's file no longer speaks for an earlier review, whatever happens."""
        self._saving = Saving(remembering(self._stage.options, self._stage.capture.folder.parent))
        self._holds.enter_context(self._saving.started(partial(self.result, unfinished())))
        refuse_mistyped(self._stage.capture.manifest, self._stage.options)

    def prepare(self, source: Source | None) -> bool:
        """Find the earlier findings in this version, and say whether there is anything for a model to do."""
        if not self._scope.manifest.changes:
            return False
        earlier = self._saving.earlier
        earlier_paths = {file.path for file in earlier.saved.files} if earlier.saved else set()
        standing = with_whole_versions(earlier.standing, earlier.saved, self._stage.capture.folder.parent)
        self._tracker = Tracker(Placer(self._diffs, source), standing, earlier_paths)
        if self._scope.nothing_to_read:
            self._tracker.settle(self._tracker.recalled)
        return not self._scope.nothing_to_read

    async def work(self, workspace: Workspace) -> None:
        tracker = self._tracker
        assert tracker is not None
        planning = partial(
            plan_review,
            *(workspace.capture, self._scope, workspace.options),
            model=workspace.setup.model,
            briefing=workspace.briefing,
            earlier=self._saving.earlier,
            recalled=tracker.recalled,
        )
        plan = await anyio.to_thread.run_sync(planning, abandon_on_cancel=True)
        self._plan = plan
        self._records = list(plan.start.slices)
        if not plan.assignments:
            tracker.settle(tracker.recalled)
        sessions = [PlannedSession(new_session_id(), list(assignment.costs)) for assignment in plan.to_run]
        self._stage.announce(sessions, plan.skipped, plan.why_not_skipped)
        session_ids = [planned.session for planned in sessions]
        await run_slices(workspace, plan, session_ids, tracker, self._records, partial(self.save, unfinished()))

    def save(self, error: EvidenceError | None) -> None:
        self._saving.save(partial(self.result, error))

    def result(self, error: EvidenceError | None) -> StageResult:
        capture = self._stage.capture
        terms = Terms(scope=self._scope, max_sessions=self._stage.options.max_sessions)
        terms = replace(self._plan.terms if self._plan else terms, limitations=self._stage.limitations)
        conclusion = conclude(capture.manifest, terms, self._records_of_this_version())
        unseen = unseen_in_capture(self._scope.manifest)
        unseen += unseen_behind_masks(conclusion.swallowed, self._diffs.masked_text)
        standing = replace(self._findings(), gaps=conclusion.gaps, unseen=unseen, summary=conclusion.summary)

        # Until they are traced, the findings' lines are those of another version.
        traced = standing.findings if self._tracker else []
        places = [self._diffs.place_of(finding, standing.marks[finding.id].text) for finding in traced]
        result = self._stage.result(
            error,
            has_changes=bool(self._scope.manifest.changes),
            coverage=conclusion.coverage,
            locations=self._diffs.locations(places),
            saved=self._saved(),
        )
        return self._stage.credentials.hide_in(with_standing(result, standing))

    def _findings(self) -> Standing:
        if self._tracker:
            return self._tracker.standing(self._saving.decisions)
        return replace(self._saving.earlier.standing, decisions=self._saving.decisions)

    def _saved(self) -> SavedReview | None:
        """Before there is a plan, what the saved review read is handed on as it is."""
        if self._plan:
            return replace(self._plan.start, slices=list(self._records))
        return self._saving.earlier.saved

    def _records_of_this_version(self) -> list[SliceRecord]:
        saved = self._saved()
        if saved is None or saved.manifest != self._stage.capture.token or self._scope.nothing_to_read:
            return []
        return saved.slices
