"""The `stale` note on an MCP server's replies, and how often it asks `capturing/watcher.py`, which decides that.

The server stays locked to its token, and only adds a note to each reply. A tool call or a prompt may start
a check, but passes nothing to it. No note means that a recent check found the source unchanged: a check that failed,
or has not finished, is "unknown". Once the capture is stale, checking stops.
"""

import threading
from collections.abc import Callable
from dataclasses import replace
from math import inf
from time import monotonic

from evidence_server.escapes import shorten, size
from evidence_server.tools.evidence.table import Reply

# An agent's calls come in bursts, which share one check. It runs several git processes.
CHECK_INTERVAL_SECONDS = 2.0
# Ample for a usual repository, and short enough that a slow one does not stall the agent.
CHECK_WAIT_SECONDS = 1.0

# These, and each client's own note, fit in the room that `LIMITS.frame_bytes` leaves beside the longest frame.
STALE = "stale: the source changed; restart this server to see it"
UNKNOWN = "freshness unknown: later edits may be missing here"


class Freshness:
    """Paces the checks of one server. It is thread-safe, and runs one check at a time.

    `has_moved` says whether the source differs from the capture, and raises if it cannot tell.
    `warn` is given the cause of a failed check, unless the check before it failed in the same way.
    """

    def __init__(self, has_moved: Callable[[], bool], warn: Callable[[str], None]) -> None:
        self._has_moved = has_moved
        self._warn = warn
        self._lock = threading.Lock()
        self._check = threading.Thread()  # the latest
        self._started = -inf
        self._note: str | None = UNKNOWN
        self._last_failure: str | None = None

    def note(self) -> str | None:
        """What a reply must say now: `STALE`, `UNKNOWN` or nothing. It blocks for at most `CHECK_WAIT_SECONDS`."""
        with self._lock:
            if self.is_due and self._note != STALE:
                self._note = UNKNOWN
                self._started = monotonic()
                # A daemon thread, so that a git that hangs cannot keep the server from ending.
                self._check = threading.Thread(target=self._run, daemon=True)
                self._check.start()
            # The wait counts from the check's start, so a slow check delays one burst of calls and not each call.
            self._check.join(self._started + CHECK_WAIT_SECONDS - monotonic())
            return self._note

    @property
    def is_due(self) -> bool:
        """Whether it is time to look at the source again."""
        return not self._check.is_alive() and monotonic() - self._started >= CHECK_INTERVAL_SECONDS

    def _run(self) -> None:
        try:
            self._note = STALE if self._has_moved() else None
            self._last_failure = None
        except Exception as error:  # whatever went wrong, the note stays unknown and the call is answered
            if str(error) != self._last_failure:
                self._last_failure = str(error)
                self._warn(f"cannot tell whether the capture is up to date: {error}")


def with_note(reply: Reply, note: str | None, page_bytes: int, cure: str | None = None) -> Reply:
    """The reply with the note at the end of its last line, within `page_bytes`. A stale page also says so first.

    `cure` is a line to go before the last, if the reply lacks it and has room.
    """
    if note is None:
        return reply
    body, line_break, last_line = reply.text.rpartition("\n")
    if body and note.startswith("stale"):
        first, line_feed, rest = body.partition("\n")
        body = f"{first} | stale{line_feed}{rest}"
    ending = f" | {note}"
    room = page_bytes - size(body + line_break + ending)
    if cure and cure not in body and size(f"{cure}\n{last_line}") <= room:
        # An error has one line, which must stay first.
        last_line = f"{cure}\n{last_line}" if body else f"{last_line}\n{cure}"
    return replace(reply, text=body + line_break + shorten(last_line, room) + ending)
