"""The options that gate a review, such as `--fail-on`, and the exit status that a result gets.

The gates only read what the review concluded.
"""

import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import Any

import click

from evidence_bridge.cli.output import tell
from evidence_bridge.cli.saved_review import remembered
from evidence_bridge.findings.record import SEVERITIES, Severity, rank_of
from evidence_bridge.results.gate import gate
from evidence_bridge.results.outputs import Review
from evidence_bridge.results.result import StageResult, all_findings
from evidence_server import EvidenceError
from evidence_server.cli.main import EXIT_ERROR, EXIT_GATE, EXIT_USAGE
from evidence_server.host import platforms

_NAMED_IDS = 20


@dataclass(frozen=True)
class Gates:
    """The conditions that a review must meet to exit with 0. The record is false if there are none."""

    fail_on: Severity | None = None
    require_complete: bool = False

    def __bool__(self) -> bool:
        return bool(self.fail_on) or self.require_complete


def gate_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add the gates' options to a command, which gets them as `gates`."""

    @click.option(
        "--fail-on",
        type=click.Choice(SEVERITIES),
        help="Exit 3 on a finding of this severity or higher, or if the review is incomplete.",
    )
    @click.option("--allow-incomplete", is_flag=True, help="Let an incomplete review pass --fail-on.")
    @click.option("--require-complete", is_flag=True, help="Exit 3 if the review is incomplete.")
    @wraps(command)
    def run(*args: Any, fail_on: Severity | None, allow_incomplete: bool, require_complete: bool, **given: Any) -> Any:
        if allow_incomplete and require_complete:
            raise click.UsageError("give only one of --allow-incomplete and --require-complete")
        if fail_on and not allow_incomplete:
            require_complete = True
        return command(*args, gates=Gates(fail_on, require_complete), **given)

    return run


def exit_status(
    result: StageResult, gates: Gates, file: str | os.PathLike[str] | None = None, *, by_comment: bool = False
) -> int:
    """Return a result's exit status, and say on stderr why it is not 0. `file` holds the result."""
    if result.error:
        tell(f"error: {result.error}")
        return EXIT_USAGE if result.error.startswith("invalid_arguments:") else EXIT_ERROR
    if not isinstance(result.output, Review):
        return 0
    reasons = gate(result, fail_on=gates.fail_on, require_complete=gates.require_complete)
    for reason in reasons:
        tell(f"gate failed: {reason}")
    blocking = []
    if gates.fail_on:
        blocking = [finding.id for finding in all_findings(result) if finding.rank >= rank_of(gates.fail_on)]
    if gates.require_complete:
        blocking += (entry.id for entry in result.output.unseen)
    if blocking and by_comment:
        tell(f"to dismiss what you have checked, comment `/dismiss {blocking[0]} WHY`, and run this again")
    elif blocking:
        tell(f"to dismiss what you have checked, {_how_to_dismiss(blocking, file)}")
    return EXIT_GATE if reasons else 0


def _how_to_dismiss(ids: list[str], file: str | os.PathLike[str] | None) -> str:
    command = f'evidence dismiss {" ".join(ids[:_NAMED_IDS])} --reason "WHY"'
    if file is None:
        return f"save the review with --remember or --result, and then run: {command}"
    with suppress(EvidenceError):
        if Path(file) == remembered(None, None):
            return f"run: {command}"
    return f"run: {command} --result {platforms.quoted(os.fspath(file))}"
