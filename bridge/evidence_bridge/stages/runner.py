"""The run of a stage: it verifies the capture, briefs, runs the sessions under one deadline, and verifies again."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import anyio.to_thread

from evidence_bridge.credentials import Credentials
from evidence_bridge.folders import new_event_log
from evidence_bridge.results.result import Conventions, LogFile, StageName, StageResult
from evidence_bridge.stages.briefing import Briefing
from evidence_bridge.stages.budget import Account, Budget
from evidence_bridge.stages.conversation import Conversation
from evidence_bridge.stages.events import PlannedSession, Start
from evidence_bridge.stages.judge import Judge
from evidence_bridge.stages.options import StageOptions
from evidence_bridge.stages.pages import page_bytes
from evidence_bridge.stages.policy import StagePolicy
from evidence_bridge.stages.required_reading import Reading
from evidence_bridge.tools.toolbox import Toolbox
from evidence_bridge.turns.lifecycle import Lifecycle
from evidence_bridge.turns.models import ModelChoice
from evidence_bridge.turns.outcome import outcome_of
from evidence_bridge.turns.runtime import Setup
from evidence_server import Evidence, EvidenceError
from evidence_server.host import Checkout, EventLog, Exclusions, Secrets, Source


def with_stage_secrets(evidence: Evidence, options: StageOptions, credentials: Credentials) -> Evidence:
    """Return the capture as a stage shows it. Its own options decide, however the evidence was opened."""
    return evidence.hiding(credentials.added_to(Secrets(are_hidden=not options.include_credentials)))


def open_source(capture: Evidence, options: StageOptions) -> Source | None:
    """Return the repository as the capture pins it, unless the stage is sealed or has none."""
    if options.sealed or options.repo is None:
        return None
    return Source.open(capture, Path(options.repo), options.exclude, options.include_credentials)


@dataclass(frozen=True)
class Workspace:
    """All that a stage's work needs to run its sessions, once the evidence is verified and the runtime is ready."""

    capture: Evidence
    options: StageOptions
    setup: Setup
    source: Source | None
    briefing: Briefing
    budget: Budget

    def reading(self, scope: Sequence[int] | None, required: Mapping[int, int]) -> Reading:
        """Return the evidence tools for a new session, which must read the `required` chunks of its `scope`."""
        return Reading(self.capture, scope, required, self.setup.model.prompt_limit)

    def conversation(self, session_id: str, reading: Reading, judge: Judge[Any]) -> Conversation:
        """Return a session that has yet to be run."""
        model = self.setup.model
        account = Account(self.budget, model.prompt_limit, self.briefing.tokens, sum(reading.required.values()))
        host_tools = {tool.name for tool in self.options.tools}
        policy = StagePolicy(judge, reading, account, source_access=self.source is not None, host_tools=host_tools)
        toolbox = Toolbox(policy, reading, self.source, self.options.tools, vision=model.vision)
        return Conversation(self.setup, session_id, policy, toolbox, self.briefing)


class Stage(Lifecycle):
    """One run of a stage. Its work calls `announce` once it knows its sessions."""

    def __init__(self, name: StageName, evidence: Evidence, options: StageOptions) -> None:
        self._store = evidence.folder.parent
        self.log_path = Path(options.events or new_event_log(self._store, evidence.token)).absolute()
        self._events = EventLog(self.log_path)
        super().__init__(options, self._events)
        self.name = name
        self.options = options
        self.capture = with_stage_secrets(evidence, options, self.credentials)
        self._budget = Budget(options.token_budget)
        self._announced = False
        self._model: ModelChoice | None = None
        self._source_access = False
        self._conventions = Conventions()

    async def run(
        self,
        work: Callable[[Workspace], Awaitable[None]],
        *,
        before: Callable[[], None] = lambda: None,
        needs_model: Callable[[Source | None], bool] = lambda _source: True,
        after: Callable[[], None] = lambda: None,
    ) -> None:
        """Run `work`, unless there are no changes. It raises nothing but the host's own cancellation.

        `before` runs first of all, and `after` at every ending. `needs_model` runs in a thread once the source is
        open, and can spare the runtime's start. An `EvidenceError` from any of them fails the stage.
        """
        capture, options = self.capture, self.options

        async def verified_work() -> None:
            before()
            capture.verify()
            Exclusions(options.exclude).refuse_held_text(capture.manifest)
            if not capture.manifest.changes:
                return
            with ExitStack() as resources:
                checkout, source = await anyio.to_thread.run_sync(self._open_repository, resources)
                if not await anyio.to_thread.run_sync(needs_model, source):
                    return
                async with self.runtime(self._store) as setup:
                    await work(await anyio.to_thread.run_sync(self._workspace, setup, source))
            capture.verify()
            if checkout:
                await anyio.to_thread.run_sync(checkout.verify_unchanged)

        async def finish() -> None:
            if not self._announced:
                self.announce([])
            after()

        with self._events:
            await self.run_to_the_end(verified_work, finish)

    def _open_repository(self, resources: ExitStack) -> tuple[Checkout | None, Source | None]:
        checkout = None
        if self.options.repo is not None and not self.options.keep_working:
            checkout = Checkout.open(Path(self.options.repo), self._store, self.log_path)
        source = open_source(self.capture, self.options)
        if source:
            resources.enter_context(source)
            self._source_access = True
        return checkout, source

    def _workspace(self, setup: Setup, source: Source | None) -> Workspace:
        self._model = setup.model
        limit = setup.model.prompt_limit
        if source:
            source.size_pages(partial(page_bytes, limit))
        briefing = Briefing(self.name, self.capture, source, self.options, limit)
        self._conventions = briefing.conventions
        return Workspace(self.capture, self.options, setup, source, briefing, self._budget)

    def announce(
        self, plan: list[PlannedSession], skipped: Sequence[int] = (), why_not_skipped: str | None = None
    ) -> None:
        """Send the first event, which lets the log stand alone."""
        self._announced = True
        if len(plan) == 1:
            self.session = plan[0].session
        start = Start(
            session=self.session,
            stage=self.name,
            manifest=self.capture.token,
            version=version("evidence-server"),
            model=self._model,
            plan=plan,
            skipped=list(skipped),
            why_not_skipped=why_not_skipped,
        )
        self.emit(start)

    def result(self, error: EvidenceError | None, *, has_changes: bool, **fields: Any) -> StageResult:
        """Return the result as of now, with the fields that only the stage's own work knows."""
        manifest = self.capture.manifest
        result = StageResult(
            stage=self.name,
            manifest=self.capture.token,
            outcome=outcome_of(error) if error or has_changes else "no_changes",
            error=error.coded_message if error else None,
            notices=manifest.notices,
            source_access=self._source_access,
            conventions=self._conventions,
            model=self._model,
            usage=replace(self.usage),
            events=LogFile(str(self.log_path), self._events.failure is None),
            **fields,
        )
        return self.credentials.hide_in(result)
