"""The draft stage: commit and pull-request text from one session, which must have read some of the change."""

from collections.abc import Sequence
from dataclasses import dataclass

import anyio
import anyio.to_thread

from evidence_bridge.results import coverage
from evidence_bridge.results.outputs import Publication
from evidence_bridge.results.result import StageResult
from evidence_bridge.stages.answers import Exchange, read_publication
from evidence_bridge.stages.conversation import Conversation
from evidence_bridge.stages.options import StageOptions
from evidence_bridge.stages.runner import Stage, Workspace
from evidence_bridge.tools.delivery import Delivery
from evidence_bridge.turns.events import PlannedSession
from evidence_bridge.turns.session import new_session_id
from evidence_server import Evidence, EvidenceError
from evidence_server.host import Capture

_REMINDER = "You have not read any of the change. Read it with evidence_read, then give your answer again."


@dataclass(frozen=True)
class _Reply:
    """The model's latest reply: a publication, or why it is none."""

    publication: Publication | None
    fault: str | None


async def draft(evidence: Evidence, options: StageOptions | None = None) -> StageResult:
    """Have a model write commit and pull-request text. A failure is a result too."""
    stage = Stage("draft", evidence, options or StageOptions())
    manifest = stage.capture.manifest
    delivery: Delivery | None = None
    publication: Publication | None = None

    async def work(workspace: Workspace) -> None:
        nonlocal delivery, publication
        session_id = new_session_id()
        stage.announce([PlannedSession(session_id, list(range(1, workspace.capture.chunk_count + 1)))])
        conversation = workspace.conversation(session_id, _read)
        delivery = conversation.delivery
        async with anyio.create_task_group() as group:
            # Folding a whole large change takes a while, so it is done as the runtime sets the session up.
            group.start_soon(anyio.to_thread.run_sync, delivery.prepare)
            async with conversation.session.opened():
                publication = await _converse(conversation, workspace)

    await stage.run(work)
    if delivery:
        read = coverage.measure(manifest, delivery.delivered, delivery.masked, folded=sum(delivery.folded.values()))
    else:
        read = coverage.measure(manifest, set(), [])
    return stage.result(stage.error, output=None if stage.error else publication, coverage=read)


async def _converse(conversation: Conversation[_Reply], workspace: Workspace) -> Publication:
    publication = await _ask(conversation, workspace.briefing.first_prompt())
    if _has_read(conversation.delivery, workspace.capture):
        return publication
    publication = await _ask(conversation, _REMINDER)
    if _has_read(conversation.delivery, workspace.capture):
        return publication
    raise conversation.explained(
        EvidenceError("nothing_read", "the model answered twice without reading any of the hand-written text")
    )


async def _ask(conversation: Conversation[_Reply], prompt: str) -> Publication:
    reply = await conversation.ask(prompt)
    if reply.publication is None:
        raise conversation.explained(EvidenceError("invalid_output", str(reply.fault)))
    return reply.publication


def _has_read(delivery: Delivery, capture: Capture) -> bool:
    """Whether some hand-written text has been read, or there is none."""
    if all(change.generated or not change.chunks for change in capture.manifest.changes):
        return True
    return any(not capture.owner(number).generated for number in delivery.delivered)


def _read(exchanges: Sequence[Exchange]) -> _Reply:
    messages = exchanges[-1].messages
    try:
        return _Reply(read_publication(messages[-1] if messages else ""), None)
    except EvidenceError as error:
        return _Reply(None, error.message)
