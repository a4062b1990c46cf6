"""When a check runs, and what a reply then says."""

import threading
from unittest.mock import patch

import pytest

from evidence_server import EvidenceError, Reply
from evidence_server.serving.clients import CLIENTS
from evidence_server.serving.freshness import STALE, UNKNOWN, Freshness, with_note
from tests.support.replies import Captured
from tests.support.repos import addition, numbered


class Scripted:
    """A `Freshness` on a clock that the test sets, whose checks give these outcomes in turn."""

    def __init__(self, *outcomes):
        self.outcomes = list(outcomes)
        self.warnings = []
        self.freshness = Freshness(self._check, self.warnings.append)

    def _check(self):
        outcome = self.outcomes.pop(0)
        if isinstance(outcome, Exception):
            raise outcome
        return outcome() if callable(outcome) else outcome

    def note_at(self, now):
        with patch("evidence_server.serving.freshness.monotonic", return_value=now):
            return self.freshness.note()


def test_calls_within_two_seconds_share_one_check():
    checks = Scripted(False, True)
    assert [checks.note_at(now) for now in (0, 1.9, 2)] == [None, None, STALE]


def test_once_stale_it_stops_checking():
    checks = Scripted(True, False)
    assert [checks.note_at(now) for now in (0, 10)] == [STALE, STALE]
    assert checks.outcomes == [False]


def test_a_failed_check_is_unknown_and_its_cause_is_told_once():
    failure = EvidenceError("capture_failed", "git broke")
    checks = Scripted(False, failure, failure, KeyError("bug"), False)
    assert [checks.note_at(now) for now in (0, 2, 3, 4, 6, 8)] == [None, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, None]
    assert len(checks.warnings) == 2
    assert "git broke" in checks.warnings[0]


def test_a_slow_check_is_unknown_and_is_not_started_twice():
    release = threading.Event()
    checks = Scripted(release.wait, False)
    try:
        assert checks.note_at(0) == UNKNOWN
        assert checks.note_at(60) == UNKNOWN
        assert checks.outcomes == [False]
    finally:
        release.set()
    assert checks.note_at(0) == STALE


@pytest.mark.parametrize("note", [STALE, UNKNOWN, max((client.stale_note for client in CLIENTS.values()), key=len)])
def test_the_note_fits_whole_beside_a_long_last_line(note):
    path = "p" * 130
    found = Captured(patch=addition(path.encode(), numbered("x" * 60, 12000).encode()))
    found.call("read", chunks=",".join(map(str, range(1, 100, 2))))
    for page in range(1, 60):
        reply = found.tools.call("evidence_read", {"path": path, "page": page})
        noted = with_note(reply, note, 8000)
        assert noted.text.replace(" | stale\n", "\n", 1) == f"{reply.text} | {note}"
        assert noted.chunks == reply.chunks


def test_a_full_page_gives_up_only_the_middle_of_its_last_line():
    last_line = f"-- end of page 1 of 2 | unread chunks: {'é' * 100} | next: evidence_read"
    body = "x" * (7999 - len(last_line.encode()))
    text = with_note(Reply(f"{body}\n{last_line}"), STALE, 8000).text
    assert len(text.encode()) <= 8000
    assert text.startswith(f"{body} | stale\n-- end of page 1 of 2")
    assert text.endswith(f"next: evidence_read | {STALE}")
