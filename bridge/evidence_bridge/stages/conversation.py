"""One session of a stage: its first prompt, and any that its judge asks for."""

from typing import Any

import anyio

from evidence_bridge.stages.judge import Judge
from evidence_bridge.turns.session import Session
from evidence_server import EvidenceError

NO_TOOL_CALLS = "The model never called a tool"
NO_TOOL_CALLS_CURE = (
    "Usually its chat template drops them. Choose a model that supports tool calls; for llama.cpp, "
    "start the server with --jinja"
)


async def converse(session: Session, judge: Judge[Any], first_prompt: str) -> None:
    """Talk until the judge has an ending. Raises `EvidenceError` if the session fails."""
    prompt: str | None = first_prompt
    try:
        async with session.opened():
            while prompt is not None:
                prompt = await judge.after_turn(await session.ask(prompt))
    except EvidenceError as error:
        if error.code == "invalid_output":
            raise explained(error, session) from None
        raise
    finally:
        # What the model reported just before a fault or a deadline counts too.
        with anyio.CancelScope(shield=True):
            await judge.flush()


def explained(error: EvidenceError, session: Session) -> EvidenceError:
    """An error about the model's answer with its cure, and the likelier cause if the model never called a tool."""
    if session.listener.tool_calls:
        return EvidenceError(error.code, f"{error.message}. Run again, or choose a stronger model with --model")
    return EvidenceError(error.code, f"{error.message}. {NO_TOOL_CALLS}. {NO_TOOL_CALLS_CURE}")
