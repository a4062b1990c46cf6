"""The draft stage: commit and pull-request text from one session, which must have read some of the change."""

from contextlib import nullcontext
from dataclasses import replace
from functools import partial

import anyio.to_thread

from evidence_bridge.drafting.authorship import Authorship
from evidence_bridge.drafting.judge import DraftJudge
from evidence_bridge.drafting.trailers import own_trailers
from evidence_bridge.results.coverage import measure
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
    coverage = measure(evidence.manifest, set(), [])
    publication = verbatim = None

    async def work(workspace: Workspace) -> None:
        nonlocal coverage, publication, verbatim
        session_id = new_session_id()
        stage.announce([PlannedSession(session_id, list(range(1, len(evidence.chunks) + 1)))])
        reading = workspace.reading(None, {})
        try:
            publication, verbatim = await _write(workspace, session_id, reading)
        finally:
            folded = sum(reading.folded.values())
            coverage = measure(evidence.manifest, reading.delivered, reading.masked, folded=folded)

    await stage.run(work)
    if stage.error:
        publication = verbatim = None
    has_changes = bool(evidence.manifest.changes)
    return stage.result(stage.error, has_changes=has_changes, output=publication, coverage=coverage, verbatim=verbatim)


async def _write(workspace: Workspace, session_id: str, reading: Reading) -> tuple[Publication, Verbatim]:
    """Run the session, and return its texts with what of them may stay as it is. Raises `EvidenceError`."""
    authorship = await anyio.to_thread.run_sync(_authorship, workspace)
    has_read = partial(_has_read, workspace.capture, reading)
    judge = DraftJudge(workspace.briefing.answer_tools, has_read, authorship)
    session = workspace.conversation(session_id, reading, judge)
    await session.run()
    if not has_read():
        if session.account.ran_short:
            raise session.account.shortage()
        cause = "the model answered twice without reading any of the hand-written text"
        raise session.explained(EvidenceError("nothing_read", cause))
    assert judge.ending is not None
    return judge.ending, Verbatim(workspace.briefing.template, authorship.references_in(judge.ending.description))


def _has_read(capture: Evidence, reading: Reading) -> bool:
    """Return whether some hand-written text has been read, or there is none."""
    with_text = [change for change in capture.manifest.changes if change.chunks]
    if all(change.generated for change in with_text):
        return True
    return any(not capture.owner(number).generated for number in reading.seen)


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
