"""What a session may do besides our tools: at most, view listed source files.

Of the runtime's read tools only `view` is offered, and only for single files. Its `grep` and `glob`,
and `view` of a folder, ask once for a whole tree and then choose files themselves.
"""

import os
from dataclasses import dataclass
from pathlib import Path

from evidence_bridge.turns.budget import estimate_tokens
from evidence_server.escapes import show_path
from evidence_server.globs import Exclusions

_VIEW_BYTES = 20 * 1024  # where the runtime cuts a file, unless it is asked for more
_MEASURED_BYTES = 4 * 1024 * 1024


@dataclass(frozen=True)
class SourceFiles:
    root: Path
    files: frozenset[bytes]
    hidden: Exclusions

    def resolve(self, path: object) -> Path | None:
        """The real file behind `path`, if it is one of the listed ones."""
        if not isinstance(path, str):
            return None
        try:
            real = Path(os.path.realpath(self.root / path, strict=True))
            name = bytes(real.relative_to(self.root))
            return real if name in self.files and show_path(name) not in self.hidden and real.is_file() else None
        except (OSError, ValueError):
            return None


def view_tokens(file: Path, arguments: dict[str, object]) -> int:
    """What `view` will return for these arguments, at most."""
    span = arguments.get("view_range")
    with file.open("rb") as opened:
        data = opened.read(_MEASURED_BYTES if span or arguments.get("forceReadLargeFiles") else _VIEW_BYTES)
    if len(data) == _MEASURED_BYTES:
        return file.stat().st_size
    match span:
        case [int(first), int(last)] if 1 <= first <= last or last == -1:
            data = b"\n".join(data.split(b"\n")[max(first - 1, 0) : None if last == -1 else last])
    return estimate_tokens(data.decode(errors="replace"))


def feedback(evidence: bool, source: SourceFiles | None) -> str:
    text = "Not allowed: this session is read-only, with no shell, writes or network."
    if source:
        text += " view takes one source file of the checkout: no folder, no ignored file, nothing in .git or outside."
    return text + (" Use evidence_list, evidence_read and evidence_search." if evidence else " Use the listed tools.")
