"""All that the Copilot bridge may use of the server, beyond its exports. This is not public API.

Each name is the server's own, with no wrapper. What only the bridge needs lives in the bridge, unless it runs git:
`Source` shows the repository that a capture pins, and `Checkout` notices that a checkout changed.
"""

# Every name that is imported here is exported.
# mypy: implicit-reexport
# ruff: noqa: F401

from evidence_server import platforms
from evidence_server.capturing.labels.rules import is_lock_file, required_reading
from evidence_server.capturing.watcher import is_current
from evidence_server.conventions.history import Intent
from evidence_server.errors import Code
from evidence_server.escapes import (
    counted,
    decode,
    json_text,
    paragraphs,
    raw_path,
    sendable,
    shorten,
    show_line,
    show_text,
)
from evidence_server.filetypes.byte_order import marked_encoding
from evidence_server.git.quoted_paths import quote
from evidence_server.host.checkout import Checkout, Lineage
from evidence_server.host.commit_settings import CommitSettings
from evidence_server.host.source import Source
from evidence_server.hunks import Line, file_lines, walk
from evidence_server.limits import LIMITS
from evidence_server.manifest import NEWLY_IGNORED, Change, Manifest
from evidence_server.patterns.exclusions import Exclusions, option_left_nothing
from evidence_server.secrets.finder import Secrets
from evidence_server.secrets.spans import LABEL, LABEL_START, redact
from evidence_server.storing.eventlog import Event, EventLog, loggable
from evidence_server.storing.locks import is_locked, locked
from evidence_server.storing.store import locate_store
from evidence_server.tools.chunk_runs import show_numbers
from evidence_server.tools.descriptions import describe, describe_source, short_path
from evidence_server.tools.evidence.ledger import Ledger
from evidence_server.tools.evidence.list_changes import overview
from evidence_server.tools.evidence.read_chunks import chunk_texts, chunks_by_page, page_text
from evidence_server.tools.evidence.table import TABLE as EVIDENCE_TABLE
from evidence_server.tools.guidance import DRAFT_TASK, LABELS, REVIEW_TASK, TOOL_GUIDANCE
from evidence_server.tools.pages import pack
from evidence_server.tools.paths import Paths
from evidence_server.tools.replies import ShownChunk
from evidence_server.tools.source.table import TABLE as SOURCE_TABLE
