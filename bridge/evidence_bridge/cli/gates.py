"""The gates' options, and a result's exit status. The gates only read what the review concluded."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from typing import Any

import click

from evidence_bridge.cli.printing import tell
from evidence_bridge.results.gate import gate
from evidence_bridge.results.outputs import SEVERITIES, Review, Severity
from evidence_bridge.results.result import StageResult
from evidence_server.cli.main import EXIT_ERROR, EXIT_GATE


@dataclass(frozen=True)
class Gates:
    """What a review must pass. False if nothing."""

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


def exit_status(result: StageResult, gates: Gates) -> int:
    """0 only for a stage that finished and passes the gates. Says why not on stderr."""
    if result.error:
        tell(f"error: {result.error}")
        return EXIT_ERROR
    if not isinstance(result.output, Review):
        return 0
    reasons = gate(result, fail_on=gates.fail_on, require_complete=gates.require_complete)
    for reason in reasons:
        tell(f"gate failed: {reason}")
    return EXIT_GATE if reasons else 0
