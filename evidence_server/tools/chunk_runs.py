"""Sets of chunk numbers, held as *runs* of consecutive numbers and written as `7-9,40`."""

import re
from collections.abc import Iterable, Iterator, Sequence

from evidence_server.errors import EvidenceError
from evidence_server.storing.evidence import Evidence

# About a megabyte.
_BATCH_CHUNKS = 300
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
    runs: list[range] = []
    for number in numbers:
        if runs and number == runs[-1].stop and owners[number - 1] == owners[number - 2]:
            runs[-1] = range(runs[-1].start, number + 1)
        else:
            runs.append(range(number, number + 1))
    return runs


def read_in_batches(evidence: Evidence, numbers: Sequence[int]) -> Iterator[bytes]:
    """Yield the verified text of each chunk, with labels for secrets. Only a few are held at a time."""
    for start in range(0, len(numbers), _BATCH_CHUNKS):
        yield from evidence.redacted.read(numbers[start : start + _BATCH_CHUNKS])


def show_run(run: range) -> str:
    """Return one run as text, such as `7` or `7-9`."""
    if len(run) == 1:
        return str(run.start)
    return f"{run.start}-{run.stop - 1}"


def show_numbers(numbers: Iterable[int], limit: int) -> str:
    """Return numbers in any order as text, such as `7-9,40`, cut after `limit` characters."""
    runs = merge(range(number, number + 1) for number in numbers)
    return show_runs(runs, limit)


def show_runs(runs: Iterable[range], limit: int) -> str:
    """Return runs as text, such as `7-9,40`. Past `limit` characters the text ends in `,...`."""
    text = ""
    for part in map(show_run, runs):
        if len(text) + len(part) >= limit:
            return f"{text}..."
        text += f"{part},"
    return text.removesuffix(",")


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
