"""One live line on a terminal: slices, the share read, and the time left."""

import asyncio
import time

from rich.console import Console
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table

from evidence_bridge.stages.stage import Stage


async def show_progress(stage: Stage) -> None:
    """Runs until cancelled. It shows only our own numbers, never text from the change or the model."""
    deadline = time.monotonic() + (stage.options.timeout or 0)
    with Live(console=Console(stderr=True), transient=True, auto_refresh=False) as live:
        while True:
            plan, slices = stage.slices.plan if stage.slices else None, ""
            total = sum(map(len, plan.slices)) if plan else len(stage.evidence.chunks)
            read = sum(len(each.duty) - len(each.owed) if plan else len(each.delivered) for each in stage.deliveries)
            if stage.slices:
                slices = f"slices {stage.slices.finished}/{stage.slices.plan.sessions} | "
            minutes, seconds = divmod(int(max(deadline - time.monotonic(), 0)), 60)
            row = Table.grid(padding=(0, 1))
            row.add_row(
                ProgressBar(total or 1, read, width=24),
                f"{slices}{100 * read // (total or 1)}% read | {minutes}:{seconds:02} left",
            )
            live.update(row, refresh=True)
            await asyncio.sleep(0.2)
