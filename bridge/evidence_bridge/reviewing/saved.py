"""Building on a saved review, and saving one.

A saved review decides what is skipped, so it is trusted. Hence a file that the change under review could have written
is refused, and one that is not a whole result of ours is an error and is never overwritten.
"""

import os
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from evidence_bridge.results.findings import as_reported
from evidence_bridge.results.loading import load_result
from evidence_bridge.results.records import Reported, SavedReview
from evidence_bridge.results.result import StageResult, all_findings, result_json
from evidence_bridge.stages.options import StageOptions, StrPath
from evidence_server import EvidenceError
from evidence_server.host import Checkout


@dataclass(frozen=True)
class Earlier:
    """What `--since` gives: a review to build on, if the file records one, and the findings already reported."""

    saved: SavedReview | None
    reported: list[Reported]


def unfinished() -> EvidenceError:
    """The error that a saved result has until its review ends."""
    return EvidenceError("unfinished", "the review was still running, or was killed. Resume it with --since")


def load_earlier(options: StageOptions) -> Earlier | None:
    """What `options.since` holds. None for a first run: there is no such option, or no such file yet."""
    if options.since is None:
        return None
    path = _trusted(options.since, options)
    if not path.exists():
        return None
    result = load_result(path)
    if result.outcome != "completed":
        return Earlier(result.saved, result.reported)
    places = result.locations.places if result.locations else []
    return Earlier(result.saved, as_reported(all_findings(result), places))


class ResultFile:
    """The file that `options.result` names. Making this checks that it may be replaced."""

    def __init__(self, name: StrPath, options: StageOptions) -> None:
        self._path = _trusted(name, options)
        # An empty file, as `mktemp` leaves, holds nothing to lose. But one to build on may have been emptied.
        to_build_on = options.since is not None and Path(os.path.realpath(options.since)) == self._path
        if self._path.exists() and (self._path.stat().st_size or to_build_on):
            load_result(self._path)

    def save(self, result: StageResult) -> None:
        """Replace the file in one step, so that a killed run leaves a whole result. Raises `not_saved`."""
        temporary = None
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            descriptor, temporary = tempfile.mkstemp(dir=self._path.parent, prefix=".evidence-", suffix=".tmp")
            with open(descriptor, "w", encoding="ascii") as file:
                file.write(f"{result_json(result)}\n")
                file.flush()
                os.fsync(descriptor)
            os.replace(temporary, self._path)
        except OSError as error:
            if temporary:
                with suppress(OSError):
                    os.unlink(temporary)
            raise EvidenceError("not_saved", f"cannot save the result in {self._path}: {error.strerror}") from error


def _trusted(name: StrPath, options: StageOptions) -> Path:
    """The file's real path, if the change could not have written it."""
    if Checkout.could_supply(Path(options.repo or "."), Path(name)):
        raise EvidenceError(
            "invalid_result",
            f"{name} is inside the checkout, so the change under review could have written it. "
            "Keep it outside, or have git ignore it and not track it",
        )
    path = Path(os.path.realpath(name))
    if os.path.lexists(path) and not path.is_file():
        raise EvidenceError("invalid_result", f"{name} is not a regular file. Name one, or one that does not exist yet")
    return path
