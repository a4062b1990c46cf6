"""The options that `draft` and `review` share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from evidence_bridge.stages.options import StageOptions
from evidence_server.cli.paths import PATH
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


# Each is named as its field of `StageOptions`.
stage_options = _together(
    click.option("--model", metavar="ID", help="See `evidence models`. [default: COPILOT_MODEL, else the first]"),
    click.option("--effort", metavar="LEVEL", help="The reasoning effort."),
    click.option("--max-prompt-tokens", metavar="N", type=click.IntRange(1), help="The model's prompt limit."),
    click.option("--instructions", metavar="FILE", type=PATH, callback=_read_instructions, help="Replaces the task."),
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
    click.option("--events", metavar="FILE", type=PATH, help="The event log. [default: beside the store]"),
)
