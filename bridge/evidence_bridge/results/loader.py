"""`load_result`, which opens a stored result of any release. A file that is not a whole result of ours is an error."""

import json
import os

from pydantic import ValidationError

from evidence_bridge.results.records import SavedReview
from evidence_bridge.results.result import StageResult
from evidence_bridge.results.upgrade import upgraded
from evidence_server import EvidenceError
from evidence_server.host import LIMITS

# Every release has written these. Without them, a default would pass for what the file said.
_ALWAYS_WRITTEN = ("version", "manifest", "outcome", "output", "error", "partial", "coverage")
# What overwrites a finished review's outcome when a later run cannot save. It is as long as `completed`.
NOT_SAVED = "not_saved"
_VOIDED = "not_saved: a later review could not be saved here, so this is out of date"


def load_result(path: str | os.PathLike[str]) -> StageResult:
    """Open a result that `--result` saved or `--format json` printed. Raises `invalid_result` for anything else."""
    try:
        with open(path, "rb") as file:
            data = file.read(LIMITS.result_bytes + 1)
    except OSError as error:
        raise EvidenceError("invalid_result", f"cannot read {path}: {error.strerror}") from error
    try:
        return parse_result(data)
    except ValueError as error:
        raise EvidenceError(
            "invalid_result",
            f"{path} is damaged, or is not a result of evidence-server ({error}). "
            "It was left as it is: remove it, or name another file",
        ) from None


def parse_result(data: bytes) -> StageResult:
    """Return the result that these bytes store. For anything else, raises `ValueError` with a short cause."""
    try:
        return _parse(data)
    except ValidationError as error:
        fault = error.errors()[0]
        cause = f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}"
    except (ValueError, RecursionError, KeyError, TypeError) as error:
        cause = str(error)
    raise ValueError(cause[:300])


def _parse(data: bytes) -> StageResult:
    if len(data) > LIMITS.result_bytes:
        raise ValueError(f"it is larger than {LIMITS.result_bytes} bytes")
    fields = json.loads(data)
    if not isinstance(fields, dict):
        raise ValueError("it is not a JSON object")
    if missing := [name for name in _ALWAYS_WRITTEN if name not in fields]:
        raise ValueError(f"it has no {missing[0]}")
    if fields["version"] != 1:
        raise ValueError(f"it has version {fields['version']}, and this release reads version 1; try upgrading")
    is_voided = fields["outcome"] == NOT_SAVED
    if is_voided:
        fields["outcome"] = "completed" if fields["output"] else "no_changes"
    result = StageResult.model_validate(fields)
    if (result.outcome == "completed") != (result.output is not None):
        raise ValueError(f"its output does not fit its outcome, {result.outcome}")
    if (result.outcome in ("completed", "no_changes")) != (result.error is None):
        raise ValueError(f"its error does not fit its outcome, {result.outcome}")
    if result.saved:
        _check_chunks(result.saved)
    if "state" not in fields:
        result = upgraded(result, fields)
    if is_voided:
        result = result.but(outcome="failed", error=_VOIDED, output=None)
    return result.with_state(result.state) if result.stage == "review" else result


def _check_chunks(saved: SavedReview) -> None:
    total = sum(file.chunks for file in saved.files)
    if total > LIMITS.capture_bytes or any(file.chunks < 0 for file in saved.files):
        raise ValueError("its files have an impossible number of chunks")
    for record in saved.slices:
        numbers = (*record.required, *record.delivered, *(line.chunk for line in record.masked))
        numbers += (*record.references, *(needed for each in record.references.values() for needed in each))
        if not all(1 <= number <= total for number in numbers):
            raise ValueError("a slice names a chunk that its capture does not have")
