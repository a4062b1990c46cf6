"""Opt-in: a real model through your own sign-in. It uses your Copilot quota."""

import os

import pytest

from evidence_bridge import draft, review

pytestmark = [pytest.mark.live, pytest.mark.skipif(not os.environ.get("EVIDENCE_LIVE_TEST"), reason="opt-in")]


def test_a_real_model_drafts_and_reviews(stage):
    drafted, reviewed = stage(draft), stage(review)
    assert drafted.outcome == reviewed.outcome == "completed", (drafted.error, reviewed.error)
    assert reviewed.coverage.unread == []
