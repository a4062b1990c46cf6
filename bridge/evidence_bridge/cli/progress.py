"""The live progress line on a terminal: slices done, the share read, and the time left.

It follows a stage's events, and shows only our own numbers: never text from the change or the model.
"""

import time

from rich.console import Console
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table

from evidence_bridge.stages.events import FirstPage, SessionEnd, Start, TurnEvent
from evidence_bridge.turns.events import Forgot, ToolEnd


class Progress:
    """The counts behind the progress line, kept up to date from a stage's events."""

    def __init__(self, seconds: float) -> None:
        self._deadline = time.monotonic() + seconds
        self._has_slices = False
        self._assigned: dict[str | None, set[int]] = {}  # chunks by session
        self._read: set[int] = set()
        self._ended = 0

    def shown(self) -> Live:
        """Return a context in which the line is drawn, from a thread of its own."""
        return Live(get_renderable=self._line, console=Console(stderr=True), transient=True, refresh_per_second=5)

    def follow(self, event: TurnEvent) -> None:
        match event:
            case Start():
                self._has_slices = event.stage == "review"
                self._assigned = {planned.session: set(planned.chunks) for planned in event.plan}
            case FirstPage() | ToolEnd():
                self._read |= self._assigned[event.session].intersection(event.chunks)
            case Forgot():
                self._read -= self._assigned[event.session].intersection(event.chunks)
            case SessionEnd():
                self._ended += 1

    def _line(self) -> Table:
        read = len(self._read)
        total = sum(map(len, self._assigned.values())) or 1
        minutes, seconds = divmod(int(max(self._deadline - time.monotonic(), 0)), 60)
        text = f"{100 * read // total}% read | {minutes}:{seconds:02} left"
        if self._has_slices:
            text = f"slices {self._ended}/{len(self._assigned)} | {text}"
        row = Table.grid(padding=(0, 1))
        row.add_row(ProgressBar(total, read, width=24), text)
        return row
