"""The entry point of the `evidence` command, and its exit statuses.

It loads a command only when it is used, and turns every failure into an exit status.
"""

import gc
import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pkgutil import resolve_name
from typing import NoReturn, cast

import click

from evidence_server import platforms
from evidence_server.errors import EvidenceError
from evidence_server.escapes import show_text

EXIT_ERROR = 1
EXIT_USAGE = 2
EXIT_GATE = 3
EXIT_CANCELLED = 130

# The server's own commands, each with its module in this package and its name there.
_OWN = {
    "capture": "captures:capture",
    "show": "show:show",
    "verify": "captures:verify",
    "prune": "captures:prune",
    "list": "tools:list_",
    "read": "tools:read",
    "search": "tools:search",
    "serve": "serve:serve",
    "coverage": "coverage:coverage",
}
# Where the bridge attaches its commands, so that the server never imports it.
_ENTRY_POINTS = "evidence_server.commands"


class _Commands(click.Group):
    """The subcommands, each of which is imported only when it is used."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        from importlib.metadata import entry_points

        return [*_OWN, *sorted(entry_points(group=_ENTRY_POINTS).names)]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        with launching():
            if cmd_name in _OWN:
                return cast(click.Command, resolve_name(f"evidence_server.cli.{_OWN[cmd_name]}"))
            from importlib.metadata import entry_points

            for entry_point in entry_points(group=_ENTRY_POINTS, name=cmd_name):
                return cast(click.Command, entry_point.load())
        return None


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
    """Pause garbage collection. Opening evidence and importing an SDK make many objects, and all of them stay."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def tell(text: str) -> None:
    """Write a line on stderr. If that fails there is nowhere left to say so, and the exit status must do."""
    try:
        click.echo(text, err=True)
    except OSError:
        # Python would try the line again as it exits, and then replace our exit status with 120.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())


def exit_on_os_error(error: BaseException) -> NoReturn:
    """End at once, as when the output goes to a full disk. A normal exit would try to flush that output again."""
    if not platforms.is_broken_pipe(error):  # the reader has left, and wants no more
        tell(f"error: {show_text(str(error))}")
    os._exit(EXIT_ERROR)


def _plug_closed_streams() -> None:
    """Point each closed standard stream at the null device, or the next file to be opened would take its number."""
    for stream in (sys.stdin, sys.stdout, sys.stderr):
        if stream is None:
            os.open(os.devnull, os.O_RDWR)  # it gets the lowest free number
    if sys.stderr is None:
        sys.stderr = open(os.devnull, "w")  # noqa: SIM115


def main() -> None:
    """Run the command line and exit: 0 done, 1 error, 2 usage, 3 a gate failed, 130 cancelled."""
    _plug_closed_streams()
    platforms.use_utf8_streams()
    if sys.stdout is None:
        tell("error: standard output is closed, so the result would be lost. To discard it, use >/dev/null")
        sys.exit(EXIT_ERROR)
    try:
        # On Windows click would turn `--exclude *.py` into the names in this folder, and so miss all deeper files.
        sys.exit(evidence.main(prog_name="evidence", standalone_mode=False, windows_expand_args=False))
    except click.ClickException as error:
        text = io.StringIO()
        error.show(text)
        tell(show_text(text.getvalue()).removesuffix("\n"))
        sys.exit(error.exit_code)
    except (click.Abort, KeyboardInterrupt):
        tell("cancelled")
        sys.exit(EXIT_CANCELLED)
    except EvidenceError as error:
        tell(str(error))
        sys.exit(EXIT_USAGE if error.code == "invalid_arguments" else EXIT_ERROR)
    except OSError as error:
        exit_on_os_error(error)
