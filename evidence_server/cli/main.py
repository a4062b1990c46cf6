"""The command group. It loads a command only when it is used, and turns every failure into an exit status."""

import gc
import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module

import click

from evidence_server.errors import EvidenceError
from evidence_server.escapes import show_text

EXIT_ERROR, EXIT_USAGE, EXIT_GATE, EXIT_CANCELLED = 1, 2, 3, 130

_OWN = {
    "capture": "captures",
    "show": "show",
    "verify": "captures",
    "prune": "captures",
    "list": "tools",
    "read": "tools",
    "search": "tools",
    "serve": "serve",
}
_ENTRY_POINTS = "evidence_server.commands"


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        from importlib.metadata import entry_points

        return [*_OWN, *sorted(entry_points(group=_ENTRY_POINTS).names)]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        command: click.Command | None
        if cmd_name in _OWN:
            command = import_module(f"evidence_server.cli.{_OWN[cmd_name]}").COMMANDS[cmd_name]
        else:
            from importlib.metadata import entry_points

            command = next((point.load() for point in entry_points(group=_ENTRY_POINTS, name=cmd_name)), None)
        return command


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    epilog="Example: evidence list --base main",
)
@click.version_option(package_name="evidence-server", prog_name="evidence")
def evidence() -> None:
    """Capture a change as hashed evidence, and give an agent three bounded tools to read it."""


@contextmanager
def launching() -> Iterator[None]:
    """Opening evidence and importing a large SDK make many objects that all stay, so collecting is time lost."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def main() -> None:
    try:
        sys.exit(evidence.main(prog_name="evidence", standalone_mode=False))
    except click.ClickException as error:
        error.show(text := io.StringIO())
        click.echo(show_text(text.getvalue()), err=True, nl=False)
        sys.exit(error.exit_code)
    except (click.Abort, KeyboardInterrupt):
        click.echo("cancelled", err=True)
        sys.exit(EXIT_CANCELLED)
    except EvidenceError as error:
        click.echo(str(error), err=True)
        sys.exit(EXIT_USAGE if error.code == "invalid_arguments" else EXIT_ERROR)
    except OSError as error:  # as when the output goes to a full disk
        click.echo(f"error: {show_text(str(error))}", err=True)
        os._exit(EXIT_ERROR)  # a normal exit would try to flush that output again
