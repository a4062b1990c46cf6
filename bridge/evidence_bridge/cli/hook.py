"""`prepare-commit-msg`: git's hook of that name, which puts a draft into a commit message that is still empty.

It never replaces or adds to a message of the user's own, and it never fails the commit: whatever goes wrong, it says
why, leaves the message as it was, and exits 0.
"""

import io
from collections.abc import Sequence
from contextlib import redirect_stdout
from pathlib import Path

import click

from evidence_server.cli.paths import PATH
from evidence_server.host import Checkout, show_line

# A person is waiting for the editor, so a stage's usual half hour is too long.
TIMEOUT_SECONDS = 120
# After this comment, git ignores the rest of the file. `commit --verbose` puts the diff there.
_SCISSORS = b" ------------------------ >8 ------------------------"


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
@click.argument("options", metavar="[DRAFT OPTIONS]", nargs=-1, type=click.UNPROCESSED)
@click.argument("file", type=PATH)
def prepare_commit_msg(source: str, options: tuple[str, ...], file: Path) -> None:
    """As a git hook, draft a commit's message if it has none."""
    # The other sources are -m and -F, a merge, a squash, and an earlier commit.
    if source not in ("", "template"):
        return
    try:
        _fill(file, options, from_template=source == "template")
    except (KeyboardInterrupt, click.Abort):
        _explain("cancelled")
    except click.ClickException as error:
        _explain(error.format_message())
    except Exception as error:  # even a fault of ours must not stop the commit
        _explain(str(error) or type(error).__name__)


def _explain(cause: str) -> None:
    click.echo(f"no commit message was drafted: {show_line(cause)}", err=True)


def _fill(file: Path, options: Sequence[str], *, from_template: bool) -> None:
    prepared = file.read_bytes()
    comment = Checkout.comment_prefix(Path())
    if _holds_a_message(prepared, comment, from_template=from_template):
        return
    drafted = _draft(options)
    if not drafted:
        return
    lines = []
    for line in drafted.splitlines():
        # git would drop a line such as "#12 is fixed". It keeps one that is indented.
        lines.append(b" " + line if line.startswith(comment) else line)
    # A blank line keeps the draft's last paragraph apart from a sign-off.
    file.write_bytes(b"\n".join(lines) + b"\n\n" + prepared.lstrip(b"\n"))


def _holds_a_message(prepared: bytes, comment: bytes, *, from_template: bool) -> bool:
    lines = prepared.partition(comment + _SCISSORS)[0].splitlines()
    if not from_template:
        # An earlier hook may have written a subject. What comes below an empty one is from --signoff or --trailer.
        lines = lines[:1]
    return any(line.strip() and not line.startswith((comment, b"Signed-off-by: ")) for line in lines)


def _draft(options: Sequence[str]) -> bytes:
    """The message for what is being committed. It is empty if there is none, and then `draft` has said why."""
    # Most commits bring their own message, and should not wait for this import.
    from evidence_bridge.cli.stages import draft

    # --staged reads GIT_INDEX_FILE, which under `commit -a` and `commit PATH` names what is really committed.
    arguments = [f"--timeout={TIMEOUT_SECONDS}", *options, "--staged", "--format=commit"]
    printed = io.BytesIO()
    with io.TextIOWrapper(printed) as stdout, redirect_stdout(stdout):
        status = draft.main(arguments, prog_name="evidence draft", standalone_mode=False)
        return printed.getvalue() if status == 0 else b""
