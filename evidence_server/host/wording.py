"""Naming chunks and paths in a host's own messages, as the tools name them."""

from collections.abc import Iterable, Sequence

from evidence_server.escapes import counted
from evidence_server.manifest import Change
from evidence_server.tools.runs import runs_of, show_runs
from evidence_server.tools.wording import describe, short_path

_NAMED_PATHS = 20


def chunks(numbers: Iterable[int], limit: int) -> str:
    """Chunk numbers as `7-9,40`. Past `limit` characters the text ends in `,...`."""
    return show_runs(runs_of(numbers), limit)


def path(name: str) -> str:
    """A path as a reply shows it: a very long one loses its middle."""
    return short_path(name)


def row(change: Change) -> str:
    """A change as `evidence_list` shows it, without its chunks."""
    return describe(change)


def naming(text: str, paths: Sequence[str]) -> str:
    """`TEXT (2 paths): a, b`. It names twenty paths at most, and counts the rest."""
    names = ", ".join(short_path(name) for name in paths[:_NAMED_PATHS])
    if len(paths) > _NAMED_PATHS:
        names += f", and {len(paths) - _NAMED_PATHS} more"
    return f"{text} ({counted(len(paths), 'path')}): {names}"
