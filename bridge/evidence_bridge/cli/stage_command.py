"""Runs a draft or a review as a command: captures the change, handles signals, and prints the result."""

import asyncio
import os
import sys
from collections.abc import Awaitable, Callable
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

from evidence_bridge.cli.gates import Gates, exit_status
from evidence_bridge.cli.output import print_result, tell
from evidence_bridge.results.result import StageName, StageResult, empty_review, failure_result
from evidence_bridge.reviewing.checkpoints import save_without_evidence
from evidence_bridge.stages.events import Start, TurnEvent
from evidence_bridge.stages.options import StageOptions
from evidence_bridge.turns.outcome import cancelled
from evidence_server import Evidence, EvidenceError
from evidence_server.cli.main import EXIT_CANCELLED, launching
from evidence_server.cli.sources import SourceOptions, evidence_of
from evidence_server.host import platforms

Work = Callable[[Evidence, StageOptions], Awaitable[StageResult]]


def options_for(source: SourceOptions, given: dict[str, Any]) -> StageOptions:
    """Return a stage's options from those of the command line. One that was not given keeps its default."""
    chosen = {name: value for name, value in given.items() if value is not None}
    return StageOptions(
        repo=source.checkout, exclude=source.exclude, include_credentials=source.include_credentials, **chosen
    )


def run_stage(
    stage: StageName, work: Work, source: SourceOptions, options: StageOptions, form: str, gates: Gates
) -> int:
    """Capture the change, run the stage and print its result. Returns the exit status."""
    result, evidence = stage_result(stage, work, source, options)
    if evidence or form != "text":
        print_result(result, form, evidence, options.repo)
    status = exit_status(result, gates, options.result)
    return EXIT_CANCELLED if result.outcome == "cancelled" else status


def stage_result(
    stage: StageName, work: Work, source: SourceOptions, options: StageOptions
) -> tuple[StageResult, Evidence | None]:
    """Capture the change and run the stage. Returns its result, and the capture if there is one."""
    evidence = None
    try:
        void_earlier_result(options, source.manifest)
        with launching():
            evidence = evidence_of(source, hiding_source=True)
    except (EvidenceError, KeyboardInterrupt) as failure:
        error = failure if isinstance(failure, EvidenceError) else cancelled()
        if error.code == "invalid_arguments":
            raise
        result = failure_result(stage, evidence.token if evidence else source.manifest, error)
        if error.code not in ("invalid_result", "not_saved"):
            save_without_evidence(options, result)
    else:
        result = asyncio.run(_in_foreground(work, evidence, options))
        expected_source = options.repo and evidence.manifest.source.base and not options.sealed
        if stage == "draft" and result.output and expected_source and not result.source_access:
            tell("note: the repository does not have this capture's commits, so no source tools were offered")
    return result, evidence


def void_earlier_result(options: StageOptions, token: str | None = None) -> None:
    """Mark `options.result` as unfinished, so that a run which ends before its stage leaves no earlier all-clear."""
    if options.result and os.path.lexists(options.result):
        save_without_evidence(options, empty_review(token))


async def _in_foreground(work: Work, evidence: Evidence, options: StageOptions) -> StageResult:
    """Run a stage as a foreground job: signals cancel it, and a terminal shows its progress."""
    cancel = asyncio.Event()
    with ExitStack() as display, ExitStack() as start_up:
        start_up.enter_context(launching())  # until the SDK is imported, which the first event follows
        display.enter_context(platforms.on_interrupt(asyncio.get_running_loop(), cancel.set))
        progress = None
        if sys.stderr and sys.stderr.isatty():
            from evidence_bridge.cli.progress import Progress

            progress = Progress(options.timeout or 0)
            display.enter_context(progress.shown())

        def on_event(event: TurnEvent) -> None:
            if isinstance(event, Start):
                start_up.close()
                explain_skipping(event.why_not_skipped)
            if progress:
                progress.follow(event)

        return await work(evidence, replace(options, cancel=cancel, on_event=on_event))


def explain_skipping(why_not: str | None) -> None:
    """Say why a review skips nothing that the saved one read, if there is such a reason."""
    if why_not:
        tell(f"note: nothing is skipped, since {why_not}")
