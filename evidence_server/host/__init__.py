"""What a host such as the Copilot bridge needs of the server. This is not public API.

| To | Use |
|---|---|
| Look at a capture as data | `Capture`, with its `Manifest`, `Change` and `Line` |
| Give one session the evidence tools | `Reader`, its `ToolSpec`s, and each reply's `ShownChunk`s |
| Show the code round the change | `Source` and `SOURCE_TOOLS` |
| Notice that a checkout changed | `Checkout` |
| Keep sessions and logs beside the store | `Store`, `EventLog`, `Event` |
| Write for a model or a person | `guidance`, `escapes`, `wording`, `pack` |

It holds at most 20 names, so that either side can change alone.
"""

from evidence_server import escapes
from evidence_server.errors import Code
from evidence_server.eventlog import Event, EventLog, loggable
from evidence_server.host import wording
from evidence_server.host.capture import Capture
from evidence_server.host.checkout import Checkout
from evidence_server.host.reader import SOURCE_TOOLS, Reader, ShownChunk, ToolSpec
from evidence_server.host.source import Source
from evidence_server.hunks import Line
from evidence_server.limits import LIMITS
from evidence_server.manifest import Change, Manifest
from evidence_server.storing.locks import is_locked, locked
from evidence_server.storing.store import locate_store
from evidence_server.tools import guidance
from evidence_server.tools.paging import pack

__all__ = [
    "LIMITS",
    "SOURCE_TOOLS",
    "Capture",
    "Change",
    "Checkout",
    "Code",
    "Event",
    "EventLog",
    "Line",
    "Manifest",
    "Reader",
    "ShownChunk",
    "Source",
    "ToolSpec",
    "escapes",
    "guidance",
    "is_locked",
    "locate_store",
    "locked",
    "loggable",
    "pack",
    "wording",
]
