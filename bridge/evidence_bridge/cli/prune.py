"""The bridge's part of `evidence prune`: it removes abandoned sessions, old event logs and remembered reviews."""

import time
from pathlib import Path

from evidence_bridge.folders import folder_beside, remove_old_event_logs
from evidence_bridge.results.result_file import ResultFile
from evidence_bridge.turns.home import copilot_home, remove_abandoned_sessions

_MEMORY_NAMES = "[0-9a-f]" * 32 + ".json"


def prune(store: Path, older_than: float, *, events: bool, reviews: bool) -> dict[str, int]:
    """Clean up beside the store. Returns how many things were removed, by the noun that the summary gives them."""
    removed = {"folder": remove_abandoned_sessions(copilot_home(store))}
    if events:
        removed["event log"] = remove_old_event_logs(store, older_than)
    if reviews:
        files = [file for file in folder_beside(store, "reviews").glob(_MEMORY_NAMES) if not file.is_symlink()]
        old = [file for file in files if time.time() - file.lstat().st_mtime >= older_than]
        removed["remembered review"] = sum(ResultFile(file).remove() for file in old)
    return removed
