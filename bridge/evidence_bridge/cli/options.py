"""The command-line options that `draft` and `review` share."""

import io
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from evidence_bridge.stages.options import StageOptions
from evidence_server.cli.paths import PATH
from evidence_server.host import LIMITS, marked_encoding

DEFAULTS = StageOptions()
_SECONDS = click.FloatRange(0, 10**7, min_open=True)


def _read_text(_context: click.Context, _option: click.Parameter, path: Path | None) -> str | None:
    """Return the text of an option's file, up to one character past the limit."""
    if path is None:
        return None
    try:
        with path.open("rb") as file:
            text = io.TextIOWrapper(file, marked_encoding(file.peek()) or "utf-8").read(LIMITS.instructions_chars + 1)
    except OSError as error:
        raise click.BadParameter(f"cannot read it: {error}") from error
    except UnicodeError as error:
        raise click.BadParameter(f"cannot read it as UTF-8 text, so save it as that: {error}") from error
    if "\0" in text:
        raise click.BadParameter("it is binary data, or UTF-16 with no byte-order mark. Save it as UTF-8")
    return text


def _read_instructions(context: click.Context, option: click.Parameter, path: Path | None) -> str | None:
    text = _read_text(context, option, path)
    if text is None:
        return None
    if not text.strip() or len(text) > LIMITS.instructions_chars:
        raise click.BadParameter(f"it must hold 1 to {LIMITS.instructions_chars} characters")
    return text.strip()


# Each is named as its field of `StageOptions`.
_OPTIONS = (
    click.option("--model", metavar="ID", help="See `evidence models`. [default: COPILOT_MODEL, else the first]"),
    click.option("--effort", metavar="LEVEL", help="The reasoning effort."),
    click.option("--max-prompt-tokens", metavar="N", type=click.IntRange(1), help="The model's prompt limit."),
    click.option("--instructions", metavar="FILE", type=PATH, callback=_read_instructions, help="Replaces the task."),
    click.option("--focus", metavar="TEXT", help="Adds to the task."),
    # An author may write nothing, or too much, and neither is the operator's fault. The prompt says what was cut.
    click.option(
        "--description",
        metavar="FILE",
        type=PATH,
        callback=_read_text,
        help="What the author says the change is for: a pull request's title and body.",
    ),
    click.option(
        "--token-budget", metavar="N", type=click.IntRange(1), help="The most input and output tokens to spend in all."
    ),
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
    click.option("--keep-working", is_flag=True, help="Let the checkout change meanwhile. The capture is pinned."),
    click.option("--sealed", is_flag=True, help="Give the model only the evidence: no source, conventions or history."),
    click.option("--events", metavar="FILE", type=PATH, help="The event log. [default: beside the store]"),
)


def stage_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add these options to a command."""
    for option in reversed(_OPTIONS):
        command = option(command)
    return command
