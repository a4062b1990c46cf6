"""The commands that make, check and remove captures: `capture`, `verify` and `prune`."""

import re
from collections import Counter

import click

from evidence_server.cli.main import launching, tell
from evidence_server.cli.sources import SourceOptions, emit, evidence_of, manifest_of, store_option, with_source
from evidence_server.escapes import counted
from evidence_server.secrets.finder import Secrets
from evidence_server.storing import store as captures
from evidence_server.tools.descriptions import describe_source, totals

# Where the bridge attaches its own clean-up, which returns how many things it removed, by noun.
_PRUNERS = "evidence_server.prune"
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}


@click.command(epilog="Example: TOKEN=$(evidence capture --base main --exclude 'vendor/')")
@with_source
def capture(source: SourceOptions) -> None:
    """Capture a change and print its token."""
    with launching():
        token, manifest = manifest_of(source)
    secrets = Secrets(are_hidden=not source.include_credentials)
    tell(f"captured {describe_source(manifest.source, secrets)}: {totals(manifest.changes)}")
    for notice in manifest.notices:
        tell(f"notice: {secrets.hide(notice)}")
    emit(token)


@click.command(epilog='Example: evidence verify --manifest "$TOKEN"')
@with_source
def verify(source: SourceOptions) -> None:
    """Check every hash of a capture."""
    evidence = evidence_of(source)
    evidence.verify()
    emit(f"verified {evidence.token}: the manifest, the patch and {counted(len(evidence.chunks), 'chunk')}")


def _age(_context: click.Context, _option: click.Parameter, text: str) -> float:
    """An age such as `30d`, in seconds."""
    if text == "0":
        return 0
    age = re.fullmatch(r"([0-9]+(?:\.[0-9]+)?)([smhdw])", text)
    if not age:
        raise click.BadParameter("give a number and a unit (s, m, h, d or w), such as 30d")
    number, unit = age.groups()
    return float(number) * _SECONDS[unit]


@click.command(epilog="Example: evidence prune --older-than 30d")
@click.option("--older-than", metavar="AGE", required=True, callback=_age, help="Such as 12h, 30d or 2w.")
@click.option("--events", is_flag=True, help="Also remove the stages' default event logs of that age.")
@click.option("--reviews", is_flag=True, help="Also remove what --remember keeps, dismissals too, of that age.")
@store_option
def prune(older_than: float, events: bool, reviews: bool, store: str | None) -> None:
    """Remove old captures, and whatever killed runs left behind."""
    from importlib.metadata import entry_points  # capturing does not pay for this import

    location = captures.locate_store(store)
    removed = Counter(folder=captures.prune(location, older_than))
    for entry_point in entry_points(group=_PRUNERS):
        removed.update(entry_point.load()(location, older_than, events=events, reviews=reviews))
    emit("removed " + " and ".join(counted(count, noun) for noun, count in removed.items()))
