"""The run of a stage: it verifies the capture, briefs, runs the sessions under one deadline, and verifies again."""

from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Sequence
from contextlib import ExitStack, asynccontextmanager, nullcontext
from dataclasses import replace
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


class Stage(Lifecycle, ABC):
    """One run of a stage, which a draft and a review each extend. It has `setup` and `briefing` once it is briefed."""

    name: StageName
    setup: Setup
    briefing: Briefing

    def __init__(self, evidence: Evidence, options: StageOptions) -> None:
        self._store = evidence.folder.parent
        self.log_path = Path(options.events or new_event_log(self._store, evidence.token)).absolute()
        self._events = EventLog(self.log_path)
        super().__init__(options, self._events)
        self.options = options
        self.capture = with_stage_secrets(evidence, options, self.credentials)
        self.source: Source | None = None
        self._budget = Budget(options.token_budget)
        self._announced = False
        self._model: ModelChoice | None = None
        self._conventions = Conventions()

    async def run(self) -> None:
        """Run the stage. It raises nothing but the host's own cancellation."""
        with self._events:
            await self.run_to_the_end(self._verified_work, self._finish)

    @abstractmethod
    async def _work(self) -> None:
        """Do the stage's own work, on a change that is not empty. Call `announce` once the sessions are known."""

    async def _verified_work(self) -> None:
        self.capture.verify()
        Exclusions(self.options.exclude).refuse_held_text(self.capture.manifest)
        if not self.capture.manifest.changes:
            return
        with ExitStack() as resources:
            checkout = await anyio.to_thread.run_sync(self._open_repository, resources)
            await self._work()
        if self._model is None:  # none was needed, so nothing has been read since the first check
            return
        self.capture.verify()
        if checkout:
            await anyio.to_thread.run_sync(checkout.verify_unchanged)

    async def _finish(self) -> None:
        if not self._announced:
            self.announce([])

    def _open_repository(self, resources: ExitStack) -> Checkout | None:
        """Open the `source`, and return the checkout if that must not change."""
        checkout = None
        if self.options.repo is not None and not self.options.keep_working:
            checkout = Checkout.open(Path(self.options.repo), self._store, self.log_path)
        self.source = resources.enter_context(open_source(self.capture, self.options) or nullcontext())
        return checkout

    @asynccontextmanager
    async def _briefed(self) -> AsyncIterator[None]:
        """Start the runtime, choose the model, and make the briefing that fits it."""
        async with self.runtime(self._store) as self.setup:
            self._model = self.setup.model
            limit = self._model.prompt_limit
            if self.source:
                self.source.size_pages(partial(page_bytes, limit))
            briefing = partial(Briefing, self.name, self.capture, self.source, self.options, limit)
            self.briefing = await anyio.to_thread.run_sync(briefing)
            self._conventions = self.briefing.conventions
            yield

    def conversation(self, session_id: str, reading: Reading, judge: Judge[Any]) -> Conversation:
        """Return a session that has yet to be run."""
        model = self.setup.model
        account = Account(self._budget, model.prompt_limit, self.briefing.tokens, sum(reading.required.values()))
        host_tools = {tool.name for tool in self.options.tools}
        policy = StagePolicy(judge, reading, account, source_access=self.source is not None, host_tools=host_tools)
        toolbox = Toolbox(policy, reading, self.source, self.options.tools, vision=model.vision)
        return Conversation(self.setup, session_id, policy, toolbox, self.briefing)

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
            source_access=self.source is not None,
            conventions=self._conventions,
            model=self._model,
            usage=replace(self.usage),
            events=LogFile(str(self.log_path), self._events.failure is None),
            **fields,
        )
        return self.credentials.hide_in(result)
