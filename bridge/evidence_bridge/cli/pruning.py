"""The bridge's part of `evidence prune`, which the server finds through an entry point."""

from pathlib import Path

from evidence_bridge.beside import remove_old_event_logs
from evidence_bridge.turns.home import copilot_home, remove_abandoned_sessions


def prune(store: Path, older_than: float, *, events: bool) -> dict[str, int]:
    """Clean up beside the store. Returns how many things were removed, by the noun that the summary gives them."""
    removed = {"folder": remove_abandoned_sessions(copilot_home(store))}
    if events:
        removed["event log"] = remove_old_event_logs(store, older_than)
    return removed
