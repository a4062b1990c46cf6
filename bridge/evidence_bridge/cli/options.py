"""The options that more than one of the bridge's commands takes."""

from collections.abc import Callable, Iterable
from functools import wraps
from pathlib import Path
from typing import Any

import click

from evidence_bridge.cli.outcome import Gates
from evidence_bridge.results.outputs import SEVERITIES, Severity
from evidence_bridge.stages.options import StageOptions
from evidence_server.host import LIMITS

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]
DEFAULTS = StageOptions()
_SECONDS = click.FloatRange(0, 10**7, min_open=True)


def _together(*options: Decorator) -> Decorator:
    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def _read_instructions(_context: click.Context, _option: click.Parameter, path: Path | None) -> str | None:
    if path is None:
        return None
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(LIMITS.instructions_chars + 1)
    except (OSError, UnicodeError) as error:
        raise click.BadParameter(f"cannot read it as UTF-8 text: {error}") from error
    if not text.strip() or len(text) > LIMITS.instructions_chars:
        raise click.BadParameter(f"it must hold 1 to {LIMITS.instructions_chars} characters")
    return text.strip()


def format_option(formats: Iterable[str]) -> Decorator:
    choice = click.Choice([*dict.fromkeys(formats), "json"])
    return click.option("--format", "form", type=choice, default="text", show_default=True)


# Each is named as its field of `StageOptions`.
stage_options = _together(
    click.option("--model", metavar="ID", help="See `evidence models`. [default: COPILOT_MODEL, else the first]"),
    click.option("--effort", metavar="LEVEL", help="The reasoning effort."),
    click.option("--max-prompt-tokens", metavar="N", type=click.IntRange(1), help="The model's prompt limit."),
    click.option("--instructions", metavar="FILE", type=Path, callback=_read_instructions, help="Replaces the task."),
    click.option("--focus", metavar="TEXT", help="Adds to the task."),
    click.option(
        "--no-conventions",
        "conventions",
        flag_value=False,
        default=True,
        help="Leave out the base commit's AGENTS.md and its like.",
    ),
    click.option(
        "--timeout", metavar="S", type=_SECONDS, default=DEFAULTS.timeout, show_default=True, help="The deadline."
    ),
    click.option(
        "--idle-timeout",
        metavar="S",
        type=_SECONDS,
        default=DEFAULTS.idle_timeout,
        show_default=True,
        help="The longest silence from the model.",
    ),
    click.option("--sealed", is_flag=True, help="Give the model the evidence alone: no source, and no conventions."),
    click.option("--events", metavar="FILE", type=Path, help="The event log. [default: beside the store]"),
)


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
