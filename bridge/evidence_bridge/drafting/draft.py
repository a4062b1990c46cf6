"""The draft stage: commit and pull-request text from one session, which must have read some of the change."""

from contextlib import nullcontext
from dataclasses import replace
from functools import partial

import anyio.to_thread

from evidence_bridge.drafting.authorship import Authorship
from evidence_bridge.drafting.judge import DraftJudge
from evidence_bridge.drafting.trailers import own_trailers
from evidence_bridge.results.coverage import measure
from evidence_bridge.results.result import StageResult, Verbatim
from evidence_bridge.stages.events import PlannedSession
from evidence_bridge.stages.options import StageOptions
from evidence_bridge.stages.required_reading import Reading
from evidence_bridge.stages.runner import Stage, open_source
from evidence_bridge.turns.session import new_session_id
from evidence_server import Evidence, EvidenceError
from evidence_server.host import Intent


async def draft(evidence: Evidence, options: StageOptions | None = None) -> StageResult:
    """Have a model write commit and pull-request text. A failure is a result too.

    Raises `invalid_arguments` for an option whose effect a caller would count on, and that only a review has.
    """
    stage = _Draft(evidence, options or StageOptions())
    for name in ("result", "since", "remember", "only"):
        if getattr(stage.options, name):
            raise EvidenceError("invalid_arguments", f"{name} applies to a review alone, and a draft would ignore it")
    await stage.run()
    written = {} if stage.error else stage.written
    return stage.result(stage.error, has_changes=bool(evidence.manifest.changes), coverage=stage.coverage, **written)


class _Draft(Stage):
    """One run of a draft. `written` holds the result's fields for its texts, and for what of them may stay as it is."""

    name = "draft"

    def __init__(self, evidence: Evidence, options: StageOptions) -> None:
        super().__init__(evidence, options)
        self.coverage = measure(evidence.manifest, set(), [])
        self.written: dict[str, object] = {}

    async def _work(self) -> None:
        async with self._briefed():
            session_id = new_session_id()
            self.announce([PlannedSession(session_id, list(range(1, len(self.capture.chunks) + 1)))])
            authorship = await anyio.to_thread.run_sync(_authorship, self)
            reading = Reading(self.capture, None, {}, self.setup.model.prompt_limit)
            has_read = partial(_has_read, self.capture, reading)
            judge = DraftJudge(self.briefing.answer_tools, has_read, authorship)
            session = self.conversation(session_id, reading, judge)
            try:
                await session.run()
            finally:
                folded = sum(reading.folded.values())
                self.coverage = measure(self.capture.manifest, reading.delivered, reading.masked, folded=folded)
        if not has_read():
            if session.account.ran_short:
                raise session.account.shortage()
            cause = "the model answered twice without reading any of the hand-written text"
            raise session.explained(EvidenceError("nothing_read", cause))
        assert judge.ending is not None
        verbatim = Verbatim(self.briefing.template, authorship.references_in(judge.ending.description))
        self.written = {"output": judge.ending, "verbatim": verbatim}


def _has_read(capture: Evidence, reading: Reading) -> bool:
    """Return whether some hand-written text has been read, or there is none."""
    with_text = [change for change in capture.manifest.changes if change.chunks]
    if all(change.generated for change in with_text):
        return True
    return any(not capture.owner(number).generated for number in reading.seen)


def _authorship(stage: Stage) -> Authorship:
    """Return what the change's authors wrote. A sealed stage has it too, since its model is not told it."""
    options = stage.options
    intent = stage.briefing.intent
    if options.sealed:
        with open_source(stage.capture, replace(options, sealed=False)) or nullcontext() as source:
            intent = source.intent() if source else Intent()
    captured = stage.capture.manifest.source
    written = [*captured.subjects, *intent.messages]
    written += filter(None, (options.description, options.focus, options.instructions))
    is_one_commit = captured.head and len(intent.messages) == 1
    trailers = own_trailers(intent.messages[0], intent.trailers) if is_one_commit else ""
    return Authorship("\n".join(written), intent.branch or "", trailers)
