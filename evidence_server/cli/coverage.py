"""The `coverage` command, which says what chunks an MCP server sent, so that any agent can be gated on its reading."""

from pathlib import Path

import click

from evidence_server.capturing.labels.rules import required_reading
from evidence_server.cli.main import EXIT_GATE, tell
from evidence_server.cli.paths import PATH
from evidence_server.cli.sources import emit, store_option
from evidence_server.escapes import counted
from evidence_server.manifest import Manifest
from evidence_server.patterns.exclusions import option_left_nothing
from evidence_server.serving.events import Broken, Call, ServerEvent, last_launch
from evidence_server.storing.evidence import Evidence, open_evidence
from evidence_server.tools.chunk_runs import show_numbers

_RUNS_CHARS = 200


@click.command(epilog="Example: evidence coverage calls.jsonl --manifest TOKEN --require-complete")
@click.argument("log", type=PATH)
@click.option("--manifest", "token", metavar="TOKEN", help="The capture that the launch must have served.")
@click.option("--require-complete", is_flag=True, help="Exit 3 unless it served every required chunk.")
@store_option
def coverage(log: Path, token: str | None, require_complete: bool, store: str | None) -> int:
    """Say which required chunks were served by the last launch in an `evidence serve --events` log."""
    events = last_launch(log)
    if not events:
        gaps = ["the log holds no launch"]
    elif (served := events[-1].manifest) is None:
        gaps = ["the last launch never captured a change"]
    else:
        gaps = _report(events, open_evidence(served, store=store))
        if token not in (None, served):
            gaps.insert(0, "the last launch served another capture than --manifest names")
    for gap in gaps:
        emit(f"incomplete: {gap}")
    emit("This is what the server sent, not what a model took in.")
    if gaps and require_complete:
        tell(f"gate failed: {gaps[0]}")
        return EXIT_GATE
    return 0


def _report(events: list[ServerEvent], evidence: Evidence) -> list[str]:
    """Print the totals, and return what the launch lacks."""
    calls = [event for event in events if isinstance(event, Call)]
    sent = {number for call in calls for number in call.chunks}
    faults = {
        "no tool call was answered": all(call.error for call in calls),
        "the source changed while it was served": any(call.stale for call in calls),
        "the server's output failed, so replies may be lost": any(isinstance(event, Broken) for event in events),
    }
    gaps = [text for text, found in faults.items() if found]
    served = total = 0
    for change in required_reading(evidence.manifest.changes):
        numbers = evidence.numbers(change)
        missing = [number for number in numbers if number not in sent]
        total += len(numbers)
        served += len(numbers) - len(missing)
        if missing:
            gaps.append(f"not served: {change.path}, chunks {show_numbers(missing, _RUNS_CHARS)}")
    emit(f"evidence {evidence.token}\nlaunch {events[0].launch} served {served} of {counted(total, 'required chunk')}")
    for change in evidence.manifest.changes:
        if change.left_out == "excluded":
            emit(f"excluded: {change.path}")
        elif change.is_deleted_credential:
            emit(f"a deleted credential file: {change.path}")
    return gaps + _cannot_be_shown(evidence.manifest)


def _cannot_be_shown(manifest: Manifest) -> list[str]:
    gaps = [f"not in the patch: {notice}" for notice in manifest.omissions]
    for change in manifest.changes:
        is_kept_back = change.left_out in ("withheld", "unreadable") and not change.is_deleted_credential
        if change.may_hide_code or is_kept_back:
            gaps.append(f"cannot be shown: {change.path} ({change.left_out or 'binary'}). Check it, and --exclude it")
    if option_left_nothing(manifest):
        gaps.append("every changed path is excluded")
    return gaps
