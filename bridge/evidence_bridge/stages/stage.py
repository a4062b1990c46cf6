"""Running a stage: verify, prompt under one deadline, verify again, and account for what was read."""

import asyncio
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from evidence_bridge.stages import coverage, planning, prompts
from evidence_bridge.stages.conversation import Conversation
from evidence_bridge.stages.outputs import Publication
from evidence_bridge.stages.result import LogFile, StageResult
from evidence_bridge.stages.slices import Slices
from evidence_bridge.turns.budget import BELOW_COMPACTION
from evidence_bridge.turns.delivery import Delivery
from evidence_bridge.turns.environment import beside_store
from evidence_bridge.turns.events import TurnEvent
from evidence_bridge.turns.gate import SourceFiles
from evidence_bridge.turns.models import ModelChoice
from evidence_bridge.turns.runtime import load_sdk, started
from evidence_bridge.turns.session import Session, Setup
from evidence_bridge.turns.turn import Totals, TurnOptions, cancelled, cause_of, last_event, outcome_of, supervised
from evidence_server.answering.tools import Tools
from evidence_server.capturing.checkout import Checkout
from evidence_server.capturing.repository import Repository
from evidence_server.errors import EvidenceError
from evidence_server.eventlog import EventLog
from evidence_server.globs import Exclusions
from evidence_server.guidance import DRAFT_TASK, REVIEW_TASK
from evidence_server.storing.evidence import Evidence
from evidence_server.storing.store import StrPath


@dataclass(frozen=True, kw_only=True)
class StageOptions(TurnOptions):
    """`exclude` hides source files. `instructions` replaces the task. The last three apply to a review alone."""

    timeout: float | None = 1800
    repo: StrPath | None = None
    sealed: bool = False
    exclude: Sequence[str] = ()
    instructions: str | None = None
    events: StrPath | None = None
    jobs: int = 4
    max_sessions: int = 32
    include_generated: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if any(tool.mutating for tool in self.tools):
            raise EvidenceError("invalid_arguments", "a stage is read-only, and accepts no mutating tool")
        if self.jobs < 1 or self.max_sessions < 1:
            raise EvidenceError("invalid_arguments", "jobs and max_sessions must be at least 1")


async def draft(evidence: Evidence, options: StageOptions | None = None) -> StageResult:
    """Have a model write commit and pull-request text. A failure is a result too."""
    return await Stage(evidence, options or StageOptions(), reviewing=False).run()


async def review(evidence: Evidence, options: StageOptions | None = None) -> StageResult:
    """Have a model review the change, in as many sessions as it takes. A failure is a result too."""
    return await Stage(evidence, options or StageOptions(), reviewing=True).run()


class Stage:
    def __init__(self, evidence: Evidence, options: StageOptions, *, reviewing: bool) -> None:
        self.evidence, self.options, self._reviewing = evidence, options, reviewing
        self._task = options.instructions or (REVIEW_TASK if reviewing else DRAFT_TASK)
        self._contract = prompts.REVIEW_CONTRACT if reviewing else prompts.DRAFT_CONTRACT
        self._store = evidence.folder.parent
        self._usage = Totals()
        self._model: ModelChoice | None = None
        self._source: SourceFiles | None = None
        self._publication: Publication | None = None
        # For a progress display.
        self.slices: Slices | None = None
        self.deliveries: list[Delivery] = []

    def make_plan(self, overview: str, limit: int) -> planning.Plan:
        prompt = self._prompt_tokens(overview, limit)
        options = self.options
        return planning.plan_review(self.evidence, limit, prompt, options.include_generated, options.max_sessions)

    async def run(self) -> StageResult:
        error: EvidenceError | None = cancelled()  # stands if the host cancels this task
        if self.evidence.manifest.changes:
            load_sdk()
        sessions: set[str | None] = set()
        with EventLog(self._log_path()) as log:

            def emit(event: TurnEvent) -> None:
                sessions.add(event.session)
                self._usage.count(event)
                log.write(event)
                if self.options.on_event:
                    self.options.on_event(event)

            try:
                await supervised(self._verified(emit, log.path), self.options.timeout, self.options.cancel)
                error = None
            except EvidenceError as failure:
                error = failure
            except Exception as failure:  # a fault of ours must not cost the findings so far
                error = EvidenceError("internal_error", repr(failure))
            finally:
                emit(last_event(sessions.pop() if len(sessions) == 1 else None, error))
        return self._result(error, LogFile(str(log.path), log.failure is None))

    def _log_path(self) -> Path:
        if self.options.events:
            return Path(self.options.events).absolute()
        name = f"{datetime.now(UTC):%Y%m%dT%H%M%SZ}-{self.evidence.token[:8]}-{uuid.uuid4().hex[:8]}.jsonl"
        return beside_store(self._store, "events") / name

    async def _verified(self, emit: Callable[[TurnEvent], None], log: Path) -> None:
        self.evidence.verify()
        if not self.evidence.manifest.changes:
            return
        checkout = await asyncio.to_thread(self._checkout, log)
        if checkout and checkout.source is not None:
            hidden = Exclusions(tuple(self.options.exclude))
            self._source = SourceFiles(checkout.root, checkout.source, hidden)
        options = self.options
        async with started(self._store) as runtime:
            self._model = model = await runtime.choose(options.model, options.effort, options.max_prompt_tokens)
            setup = Setup(
                runtime,
                model,
                prompts.system_message(self._contract, self._source.root if self._source else None),
                options.tools,
                self._source,
                BELOW_COMPACTION,
                options.idle_timeout,
                options.tool_timeout,
                emit,
            )
            await (self._review(setup) if self._reviewing else self._draft(setup))
        self.evidence.verify()
        if checkout:
            await asyncio.to_thread(checkout.verify_unchanged)

    def _checkout(self, log: Path) -> Checkout | None:
        repository = None if self.options.repo is None else Repository(Path(self.options.repo))
        if repository is None or repository.root is None:
            return None
        return Checkout(repository, self._store, None if self.options.sealed else self.evidence.manifest, log)

    def _prompt_tokens(self, overview: str, limit: int) -> int:
        tools = "".join(f"{tool.description}{tool.parameters}" for tool in self.options.tools)
        return planning.prompt_tokens(
            prompts.system_message(self._contract, None) + self._task + overview + tools, limit
        )

    async def _draft(self, setup: Setup) -> None:
        overview = planning.overview(self.evidence, setup.model.prompt_limit)
        self._prompt_tokens(overview, setup.model.prompt_limit)
        delivery = Delivery(Tools(self.evidence))
        self.deliveries.append(delivery)
        async with Session(setup, delivery) as session:
            prompt = prompts.task_message(self._task, overview)
            self._publication = await Conversation(session, delivery).ask(prompt, Publication)

    async def _review(self, setup: Setup) -> None:
        limit = setup.model.prompt_limit
        overview = planning.overview(self.evidence, limit)
        plan = await asyncio.to_thread(self.make_plan, overview, limit)
        self.slices = Slices(self.evidence, plan, self.deliveries, self._source.root if self._source else None)
        await self.slices.run(setup, self._task, overview, self.options.jobs)

    def _result(self, error: EvidenceError | None, log: LogFile) -> StageResult:
        manifest = self.evidence.manifest
        slices = self.slices
        delivered = slices.delivered() if slices else {n for each in self.deliveries for n in each.delivered}
        read = coverage.measure(self.evidence, delivered, {line for each in self.deliveries for line in each.masked})
        return StageResult(
            manifest=self.evidence.token,
            outcome=outcome_of(error) if error or manifest.changes else "no_changes",
            output=None if error else slices.review(read) if slices else self._publication,
            error=cause_of(error),
            partial=slices.findings() if slices and error else [],
            partial_limitations=slices.unfinished() if slices and error else [],
            coverage=read,
            notices=manifest.notices,
            source_access=self._source is not None,
            model=self._model,
            usage=self._usage,
            events=log,
        )
