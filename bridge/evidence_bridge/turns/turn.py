"""One turn for a host: a prompt, the host's tools, and the model's reply."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass

from evidence_bridge.host_source import Folder, open_host_source
from evidence_bridge.tools.delivery import HostDelivery
from evidence_bridge.tools.hosttools import awaited
from evidence_bridge.tools.meter import Meter
from evidence_bridge.tools.policy import Policy
from evidence_bridge.tools.specs import GUIDANCE
from evidence_bridge.tools.toolbox import Toolbox
from evidence_bridge.turns.lifecycle import Lifecycle
from evidence_bridge.turns.options import TurnOptions
from evidence_bridge.turns.outcome import Outcome, Totals, outcome_of
from evidence_bridge.turns.session import Session, new_session_id
from evidence_server import EvidenceError, Tools
from evidence_server.host import locate_store


@dataclass(frozen=True)
class TurnResult:
    """How a turn ended. `text` is null unless the outcome is `completed`. `error` is `CODE: cause`."""

    outcome: Outcome
    text: str | None
    error: str | None
    usage: Totals


async def run_turn(
    prompt: str,
    options: TurnOptions | None = None,
    *,
    system: str = "Do what the user asks, with the tools that you are given.",
    evidence: Tools | None = None,
    flush: Callable[[], object] | None = None,
    store: Folder | None = None,
    repo: Folder | None = None,
) -> TurnResult:
    """Run one turn on asyncio. The given tools are its entire surface, and a failure is a result too.

    With `evidence`, `GUIDANCE` joins the system message. The session starts with nothing read, and what its model sees
    is added to the coverage of those tools. `repo` adds the source tools.
    `flush`, plain or async, runs at every ending, also when the task is cancelled. If it raises, the turn fails.
    """
    if evidence is not None and not isinstance(evidence, Tools):
        raise EvidenceError("invalid_arguments", "evidence takes Tools(evidence), which then hold what was read")
    chosen = options or TurnOptions()
    life = Lifecycle(chosen)
    text = ""
    if evidence and GUIDANCE not in system:
        system = f"{system}\n\n{GUIDANCE}"

    async def converse() -> None:
        nonlocal text
        async with life.runtime(locate_store(store or life.environment.get("EVIDENCE_STORE"))) as setup:
            delivery = HostDelivery(evidence) if evidence else None
            policy = Policy(Meter(setup.model.prompt_limit))
            policy.meter.add_prompt(prompt)
            life.session = new_session_id()
            with nullcontext() if repo is None else open_host_source(evidence, repo) as source:
                toolbox = Toolbox(policy, delivery, source, chosen.tools, vision=setup.model.vision)
                session = Session(setup, life.session, system, toolbox)
                async with session.opened():
                    text = await session.ask(prompt)

    async def finish() -> None:
        if flush is None:
            return
        try:
            await awaited(flush())
        except Exception as failure:
            earlier = f" (after {life.error.coded_message})" if life.error else ""
            raise EvidenceError("not_saved", f"the host's flush raised {failure!r}{earlier}") from failure

    await life.run_to_the_end(converse, finish)
    if life.error:
        return TurnResult(outcome_of(life.error), None, life.credentials.hide(life.error.coded_message), life.usage)
    return TurnResult("completed", life.credentials.hide(text), None, life.usage)
