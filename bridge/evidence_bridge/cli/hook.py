"""The `prepare-commit-msg` command: git's hook, which puts a draft into a commit message that is still empty.

It never replaces or adds to a message of the user's own, and it never fails the commit: whatever goes wrong, it says
why, leaves the message as it was, and exits 0.
"""

import codecs
import io
import os
import textwrap
from collections.abc import Sequence
from contextlib import redirect_stdout
from pathlib import Path

import click

from evidence_bridge.cli.message_file import MessageFile
from evidence_server.host import CommitSettings, show_line, show_text

# A person is waiting for the editor, so a stage's usual half hour is too long.
TIMEOUT_SECONDS = 120
_FOLLOW_TEMPLATE = (
    "The commit message must follow this template: fill it in, obey its comments, and leave those comments out."
)


@click.command(
    context_settings={"ignore_unknown_options": True},
    epilog='Example: evidence prepare-commit-msg --source "$2" --timeout 60 "$1"',
)
@click.option(
    "--source",
    metavar="WORD",
    envvar="PRE_COMMIT_COMMIT_MSG_SOURCE",
    default="",
    help="The hook's second argument: where the message came from. [default: what pre-commit says]",
)
@click.argument("arguments", metavar="[DRAFT OPTIONS] [FILE]", nargs=-1, type=click.UNPROCESSED)
def prepare_commit_msg(source: str, arguments: tuple[str, ...]) -> None:
    """As a git hook, draft a commit's message if it has none."""
    # The other sources are -m and -F, a merge, a squash, and an earlier commit.
    if source not in ("", "template"):
        return
    try:
        _fill(arguments, from_template=source == "template")
    except (KeyboardInterrupt, click.Abort):
        _explain("cancelled")
    except click.ClickException as error:
        _explain(error.format_message())
    except Exception as error:  # even a fault of ours must not stop the commit
        _explain(str(error) or type(error).__name__)


def _explain(cause: str) -> None:
    click.echo(f"no commit message was drafted: {show_line(cause)}", err=True)


def _fill(arguments: Sequence[str], *, from_template: bool) -> None:
    # Most commits bring their own message, and should not wait for this import.
    from evidence_bridge.cli.draft import draft

    # --staged reads GIT_INDEX_FILE, which under `commit -a` and `commit PATH` names what is really committed.
    arguments = [f"--timeout={TIMEOUT_SECONDS}", *arguments, "--staged", "--format=commit"]
    drafting = draft.make_context("evidence draft", arguments, allow_extra_args=True)
    if len(drafting.args) > 1:
        raise click.UsageError(f"unexpected argument {drafting.args[0]}")
    settings = CommitSettings.read(Path())
    # pre-commit passes no file if its configuration's `files` or `exclude` filters that out.
    file = Path(drafting.args[0]) if drafting.args else settings.file
    prepared = MessageFile(file.read_bytes(), settings, from_template=from_template)
    if prepared.holds_a_message():
        return

    drafting.params["focus"] = _focus(drafting.params["focus"], prepared.template, settings.encoding)
    if drafted := _printed_by(drafting):
        # This is how git tells a hook that no editor will open.
        will_be_edited = os.environ.get("GIT_EDITOR") != ":"
        file.write_bytes(prepared.with_draft(drafted, will_be_edited=will_be_edited))


def _focus(given: str | None, template: str, encoding: str) -> str:
    """Return the user's own `--focus`, followed by what their git settings ask of a message."""
    parts = [given] if given else []
    if codecs.lookup(encoding).name != "utf-8":
        parts.append(f"The commit message is stored as {encoding}, so use only characters that it has.")
    if template:
        parts.append(f"{_FOLLOW_TEMPLATE}\n{textwrap.indent(show_text(template), '> ')}")
    return "\n\n".join(parts)


def _printed_by(drafting: click.Context) -> str:
    """Run `draft` and return the message that it prints. It is empty on failure, and `draft` has then said why."""
    printed = io.BytesIO()
    with drafting, io.TextIOWrapper(printed) as stdout, redirect_stdout(stdout):
        status = drafting.command.invoke(drafting)
        return printed.getvalue().decode().rstrip("\n") if status == 0 else ""
