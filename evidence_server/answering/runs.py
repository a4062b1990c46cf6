"""Sets of chunk numbers, written as `7-9,40`."""

import re
from collections.abc import Iterable

from evidence_server.errors import EvidenceError
from evidence_server.storing.evidence import Evidence

_RUN = re.compile(r"\s*([0-9]+)\s*(?:-\s*([0-9]+)\s*)?")


def merge(runs: Iterable[range]) -> list[range]:
    merged: list[range] = []
    for run in sorted(filter(None, runs), key=lambda run: run.start):
        if merged and run.start <= merged[-1].stop:
            merged[-1] = range(merged[-1].start, max(run.stop, merged[-1].stop))
        else:
            merged.append(run)
    return merged


def runs_of(numbers: Iterable[int]) -> list[range]:
    return merge(range(number, number + 1) for number in numbers)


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


def show_runs(runs: Iterable[range], limit: int | None = None) -> str:
    """Past `limit` characters the text ends in `,...`."""
    parts, used = [], 0
    for run in runs:
        part = str(run.start) if len(run) == 1 else f"{run.start}-{run.stop - 1}"
        used += len(part) + 1
        if limit is not None and used > limit:
            parts.append("...")
            break
        parts.append(part)
    return ",".join(parts)


def parse_runs(text: str, total: int) -> list[range]:
    runs = []
    for part in text.split(","):
        found = _RUN.fullmatch(part)
        if not found or int(found[2] or found[1]) < int(found[1]):
            raise EvidenceError("invalid_arguments", 'chunks takes numbers and rising ranges, as "7" or "7-9,40"')
        run = range(int(found[1]), int(found[2] or found[1]) + 1)
        if run.start < 1 or run.stop > total + 1:
            valid = f"the chunks are 1-{total}" if total else "this change has no chunks"
            raise EvidenceError("not_found", f"no chunk {part.strip()[:40]}; {valid}")
        runs.append(run)
    return merge(runs)
