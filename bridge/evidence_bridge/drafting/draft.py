"""The draft stage: commit and pull-request text from one session, which must have read some of the change."""

from contextlib import nullcontext
from dataclasses import replace

import anyio
import anyio.to_thread

from evidence_bridge.drafting.authorship import Authorship
from evidence_bridge.drafting.judge import DraftJudge
from evidence_bridge.drafting.trailers import own_trailers
from evidence_bridge.results.coverage import Coverage, measure
from evidence_bridge.results.outputs import Publication
from evidence_bridge.results.result import StageResult, Verbatim
from evidence_bridge.stages.events import PlannedSession
from evidence_bridge.stages.options import StageOptions
from evidence_bridge.stages.required_reading import Reading
from evidence_bridge.stages.runner import Stage, Workspace, open_source
from evidence_bridge.turns.session import new_session_id
from evidence_server import Evidence, EvidenceError
from evidence_server.host import Intent


async def draft(evidence: Evidence, options: StageOptions | None = None) -> StageResult:
    """Have a model write commit and pull-request text. A failure is a result too.

    Raises `invalid_arguments` for an option whose effect a caller would count on, and that only a review has.
    """
    stage = Stage("draft", evidence, options or StageOptions())
    for name in ("result", "since", "remember", "only"):
        if getattr(stage.options, name):
            raise EvidenceError("invalid_arguments", f"{name} applies to a review alone, and a draft would ignore it")
    drafting = _Drafting(stage)
    await stage.run(drafting.work)
    output = None if stage.error else drafting.publication
    return stage.result(
        stage.error,
        has_changes=bool(evidence.manifest.changes),
        output=output,
        coverage=drafting.coverage(),
        verbatim=drafting.verbatim if output else None,
    )


class _Drafting:
    """The work of a draft. It keeps what the session has read and written, however that ends."""

    def __init__(self, stage: Stage) -> None:
        self._stage = stage
        self._reading: Reading | None = None
        self.publication: Publication | None = None
        self.verbatim = Verbatim()

    async def work(self, workspace: Workspace) -> None:
        session_id = new_session_id()
        self._stage.announce([PlannedSession(session_id, list(range(1, len(workspace.capture.chunks) + 1)))])
        self._reading = workspace.reading(None, {})
        authorship = await anyio.to_thread.run_sync(_authorship, workspace)
        judge = DraftJudge(workspace.briefing.answer_tools, self._has_read, authorship)
        session = workspace.conversation(session_id, self._reading, judge)
        await session.run()
        if not self._has_read():
            if session.account.ran_short:
                raise session.account.shortage()
            cause = "the model answered twice without reading any of the hand-written text"
            raise session.explained(EvidenceError("nothing_read", cause))
        self.publication = judge.ending
        if self.publication:
            references = authorship.references_in(self.publication.description)
            self.verbatim = Verbatim(workspace.briefing.template, references)

    def coverage(self) -> Coverage:
        manifest = self._stage.capture.manifest
        reading = self._reading
        if reading is None:
            return measure(manifest, set(), [])
        return measure(manifest, reading.delivered, reading.masked, folded=sum(reading.folded.values()))

    def _has_read(self) -> bool:
        """Return whether some hand-written text has been read, or there is none."""
        capture = self._stage.capture
        with_text = [change for change in capture.manifest.changes if change.chunks]
        if all(change.generated for change in with_text):
            return True
        assert self._reading is not None
        return any(not capture.owner(number).generated for number in self._reading.seen)


def _authorship(workspace: Workspace) -> Authorship:
    """Return what the change's authors wrote. A sealed stage has it too, since its model is not told it."""
    options = workspace.options
    intent = workspace.briefing.intent
    if options.sealed:
        with open_source(workspace.capture, replace(options, sealed=False)) or nullcontext() as source:
            intent = source.intent() if source else Intent()
    captured = workspace.capture.manifest.source
    written = [*captured.subjects, *intent.messages]
    written += filter(None, (options.description, options.focus, options.instructions))
    is_one_commit = captured.head and len(intent.messages) == 1
    trailers = own_trailers(intent.messages[0], intent.trailers) if is_one_commit else ""
    return Authorship("\n".join(written), intent.branch or "", trailers)
