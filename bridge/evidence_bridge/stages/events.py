"""The events that a stage adds to those of its sessions, and the type of them all."""

from dataclasses import dataclass
from typing import Literal

from evidence_bridge.turns.events import BridgeEvent, SessionUpdate
from evidence_bridge.turns.models import ModelChoice


@dataclass(frozen=True)
class PlannedSession:
    """A session that a stage will run, and the chunks that it is to read."""

    session: str
    chunks: list[int]


class Start(BridgeEvent):
    """A stage's first event: what it is about, and what it will do.

    `manifest` is the capture's token and `version` is this program's. `skipped` are the chunks that a saved review
    answers for, and `why_not_skipped` says why a saved review could not be used. A stage that
    failed before it had a plan has no sessions, and perhaps no `model`.
    """

    type: Literal["start"] = "start"
    stage: str
    manifest: str
    version: str
    model: ModelChoice | None
    plan: list[PlannedSession]
    skipped: list[int]
    why_not_skipped: str | None = None


class FirstPage(BridgeEvent):
    """A session's first prompt held this `page` of `evidence_read`. `chunks` are those confirmed as delivered.

    `hash` is the BLAKE3 hash of the page as we sent it, and `bytes` is its size.
    """

    type: Literal["first_page"] = "first_page"
    page: int
    chunks: list[int]
    hash: str
    bytes: int


class SessionEnd(BridgeEvent):
    """One of a stage's several sessions is over, however it ended."""

    type: Literal["session_end"] = "session_end"


TurnEvent = Start | FirstPage | SessionEnd | SessionUpdate
