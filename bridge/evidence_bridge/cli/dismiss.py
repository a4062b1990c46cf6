"""The `dismiss` command, which records a person's decision on a finding in a saved review."""

import getpass
from pathlib import Path

import click

from evidence_bridge.cli.output import tell
from evidence_bridge.cli.saved_review import remembered, repo_option
from evidence_bridge.credentials import Credentials
from evidence_bridge.findings.record import Decision
from evidence_bridge.results import dismissals
from evidence_bridge.results.result import all_findings
from evidence_bridge.results.result_file import ResultFile
from evidence_server.cli.paths import PATH
from evidence_server.cli.sources import store_option
from evidence_server.host import counted, show_text


@click.command(epilog='Example: evidence dismiss 1f0c9a7e --reason "The caller checks this."')
@click.argument("ids", metavar="ID...", nargs=-1, required=True)
@click.option("--reason", metavar="TEXT", help="Why it need not block. Every format shows it.")
@click.option("--undo", is_flag=True, help="Take the dismissal back.")
@click.option("--by", metavar="NAME", help="Who decided. [default: your login name]")
@click.option("--result", "file", metavar="FILE", type=PATH, help="The saved review. [default: the remembered one]")
@repo_option
@store_option
def dismiss(
    ids: tuple[str, ...],
    reason: str | None,
    undo: bool,
    by: str | None,
    file: Path | None,
    repo: Path | None,
    store: str | None,
) -> None:
    """Dismiss findings, or content that no model can see, so that they fail no gate."""
    if undo == (reason is not None):
        raise click.UsageError("give either --reason TEXT or --undo")
    if reason is not None and not reason.strip():
        raise click.UsageError("--reason must say why, and it is empty")
    names = list(dict.fromkeys(each.strip().lower() for each in ids))
    saved = ResultFile(file or remembered(repo, store))
    decision = None if reason is None else Decision(by=_storable(by or "") or _login(), reason=_storable(reason))
    result = saved.update(lambda stored: dismissals.dismiss(stored, dict.fromkeys(names, decision)))
    left = counted(len(all_findings(result)), "open finding")
    tell(f"{'took back' if undo else 'dismissed'} {', '.join(names)}, which leaves {left}")


def _storable(text: str) -> str:
    """Return a person's words, escaped and without any of our own keys."""
    return show_text(Credentials.of_process().hide(text.strip()))


def _login() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError, ImportError):  # as for a container's user that has no name
        raise click.UsageError("this user has no login name, so give --by NAME") from None
