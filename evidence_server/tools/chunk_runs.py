"""Sets of chunk numbers, held as *runs* of consecutive numbers and written as `7-9,40`."""

import re
from collections.abc import Iterable

from evidence_server.errors import EvidenceError
from evidence_server.storing.evidence import Evidence

_RUN = re.compile(r"\s*([0-9]+)\s*(?:-\s*([0-9]+)\s*)?")
_FORM = 'chunks takes numbers and rising ranges, as "7" or "7-9,40"'


def merge(runs: Iterable[range]) -> list[range]:
    """The same numbers as runs that rise, and neither touch nor are empty."""
    merged: list[range] = []
    for run in sorted(filter(None, runs), key=lambda run: run.start):
        if merged and run.start <= merged[-1].stop:
            merged[-1] = range(merged[-1].start, max(run.stop, merged[-1].stop))
        else:
            merged.append(run)
    return merged


def runs_by_file(evidence: Evidence, numbers: Iterable[int]) -> list[range]:
    """The numbers in their own order, as runs of consecutive chunks that each lie in one file."""
    owners = evidence.owners
    runs = []
    start = stop = 0
    for number in numbers:
        if number != stop or owners[number - 1] != owners[number - 2]:
            runs.append(range(start, stop))
            start = number
        stop = number + 1
    runs.append(range(start, stop))
    return runs[1:]  # the first is the empty one that the loop starts with


def show_run(run: range) -> str:
    """Return one run as text, such as `7` or `7-9`."""
    if len(run) == 1:
        return str(run.start)
    return f"{run.start}-{run.stop - 1}"


def show_numbers(numbers: Iterable[int], limit: int) -> str:
    """Return numbers in any order as text, such as `7-9,40`, cut after `limit` characters."""
    runs = merge(range(number, number + 1) for number in numbers)
    return show_runs(runs, limit)


def show_runs(runs: Iterable[range], limit: int | None = None) -> str:
    """Return runs as text, such as `7-9,40`. Past `limit` characters the text ends in `,...`."""
    parts = []
    used = 0
    for run in runs:
        part = show_run(run)
        used += len(part) + 1
        if limit is not None and used > limit:
            parts.append("...")
            break
        parts.append(part)
    return ",".join(parts)


def parse_runs(text: str, total: int) -> list[range]:
    """The runs that a `chunks` argument names. Raises `invalid_arguments`, or `not_found` outside 1 to `total`."""
    runs = []
    for part in text.split(","):
        found = _RUN.fullmatch(part)
        if not found:
            raise EvidenceError("invalid_arguments", _FORM)
        first = int(found[1])
        last = int(found[2] or first)
        if last < first:
            raise EvidenceError("invalid_arguments", _FORM)
        if first < 1 or last > total:
            valid = f"the chunks are 1-{total}" if total else "this change has no chunks"
            raise EvidenceError("not_found", f"no chunk {part.strip()[:40]}; {valid}")
        runs.append(range(first, last + 1))
    return merge(runs)
