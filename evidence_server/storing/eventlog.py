"""The JSON Lines log behind `--events`, whose own failure never fails the work that it records."""

import json
import os
import threading
from contextlib import AbstractContextManager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import cast

from pydantic import BaseModel, ConfigDict, Field, JsonValue

from evidence_server import platforms
from evidence_server.escapes import json_text

# Room for any usual call, while a huge one cannot swell the log.
_ARGUMENT_CHARS = 4000
# A cheap bound on nesting, since pydantic refuses JSON that is too deep.
_ARGUMENT_BRACKETS = 50


class Event(BaseModel):
    """One line of a log. Subclasses add a `type` and their own fields."""

    model_config = ConfigDict(frozen=True, defer_build=True, json_schema_serialization_defaults_required=True)

    time: str = Field(default_factory=lambda: datetime.now(UTC).isoformat(timespec="milliseconds"))


def loggable(arguments: object) -> JsonValue:
    """A call's arguments, or the start of their JSON text if they are too long or too deep."""
    text = json.dumps(arguments, default=repr)
    brackets = text.count("[") + text.count("{")
    if len(text) > _ARGUMENT_CHARS or brackets > _ARGUMENT_BRACKETS:
        return text[:_ARGUMENT_CHARS]
    return cast(JsonValue, json.loads(text, parse_constant=str))


class EventLog(AbstractContextManager["EventLog"]):
    """An open log, which appends each event with one unbuffered write. `failure` says why the log is not whole."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.failure: str | None = None
        self._lock = threading.Lock()
        self._fd: int | None = None
        try:
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._fd = platforms.open_to_append(path)
        except OSError as error:
            self.failure = error.strerror
            return
        # The lock tells `prune --events` that the log is in use. One that cannot be locked is still written.
        with suppress(OSError):
            platforms.lock(self._fd, shared=True, wait=False)

    def write(self, event: Event) -> None:
        """Append one line, from any thread. After a failure, or once the log is closed, it does nothing."""
        line = f"{json_text(event.model_dump())}\n".encode()
        with self._lock:
            if self._fd is None or self.failure:
                return
            try:
                while line:
                    written = os.write(self._fd, line)
                    line = line[written:]
            except OSError as error:
                self.failure = error.strerror

    def __exit__(self, *_: object) -> None:
        with self._lock:
            if self._fd is not None:
                os.close(self._fd)
                self._fd = None
