"""A finding lands on the line that holds its quote, or on none."""

import json
from unittest.mock import Mock

import pytest

from evidence_bridge import Finding, review
from evidence_bridge.results import places
from evidence_bridge.reviewing.placement import Placer
from evidence_bridge.tools.masks import MaskedLine
from tests.support import run
from tests.support.model import reader, reviewed
from tests.support.replies import Captured
from tests.support.repos import addition, numbered

PATCH = b"""diff --git a/old.py b/app.py
similarity index 80%
rename from old.py
rename to app.py
--- a/old.py
+++ b/app.py
@@ -10,3 +20,8 @@
 def total(items):
-    return sum(items)
+    if not items:
+        return None
+    check(items)
+        return None
+    login(password=secret)
+    x = -1
 # end
@@ -90 +105 @@
-far = 0
+far = 1
@@ -150,0 +200,2 @@
+total = 0
+subtotal = 0
"""


@pytest.mark.parametrize(
    ("given", "placed"),
    [
        ({"line": 21, "quote": "if not items:"}, ("new", 21)),
        ({"line": 24, "quote": "if  not items"}, ("new", 21)),
        ({"line": 18, "quote": "21+    if not items:"}, ("new", 21)),
        ({"line": 25, "quote": "return None"}, ("new", 24)),
        ({"line": 23, "quote": "return None"}, None),
        ({"line": 23, "quote": "return None\n    check(items)"}, ("new", 22)),
        ({"line": 60, "quote": "return None"}, None),
        ({"line": 3, "quote": "far = 1"}, ("new", 105)),
        ({"line": 12, "quote": "sum(items)"}, ("old", 11)),
        ({"line": 10, "side": "old", "quote": "def total"}, ("new", 20)),
        ({"line": 23, "quote": "login(******"}, ("new", 25)),
        ({"line": 23, "quote": "******"}, ("new", 25)),
        ({"line": 23, "quote": "check(******"}, None),
        ({"line": 21, "quote": "invented()"}, None),
        ({"line": 23, "quote": "`check(items)`"}, ("new", 23)),
        ({"line": 201, "quote": "total = 0"}, ("new", 200)),
        ({"line": 201, "side": "new", "quote": "btotal"}, ("new", 201)),
        ({"line": 23, "path": "/app.py"}, ("new", 23)),
        ({"line": 23}, ("new", 23)),
        ({"line": 90, "side": "old"}, ("old", 90)),
        ({"line": 90, "side": "new"}, None),
        ({"line": 50}, None),
        ({"line": 23, "path": "b/app.py"}, None),
        ({"line": 11, "side": "old", "path": "old.py"}, ("old", 11)),
        ({"line": 23, "path": "other.py"}, None),
    ],
)
def test_placing(given, placed):
    placer = Placer(places.Diffs(Captured(patch=PATCH).evidence))
    masked = [MaskedLine("app.py", "new", 25, chunk=1, swallowed=False)]
    finding = placer.place(Finding(**{"body": "Text.", "path": "app.py"} | given), masked)
    assert finding.body == "Text."
    assert (finding.path, finding.side, finding.line) == ("app.py", *placed) if placed else finding.line is None


@pytest.mark.parametrize("stated", ["src\\caf\u00e9.py", "src/cafe\u0301.py", "./src\\cafe\u0301.py"])
@pytest.mark.long
def test_a_path_in_another_spelling_finds_its_file(repo, model, stated):
    repo.commit().write({"src/caf\u00e9.py": "total = 1\n"})
    model.plays(reader(reviewed({"path": stated, "line": 1, "severity": "low", "body": "Text."})))
    (found,) = json.loads(run("review", "--format", "json", cwd=repo).out)["output"]["findings"]
    assert (found["path"], found["line"]) == ("src/caf\u00e9.py", 1)


def test_an_unchanged_file_with_exactly_that_name_keeps_its_finding(repo, model):
    repo.commit({"cafe\u0301.py": "old = 1\n"}).write({"caf\u00e9.py": "total = 1\n"})
    model.plays(reader(reviewed({"path": "cafe\u0301.py", "line": 1, "severity": "low", "body": "Text."})))
    (found,) = json.loads(run("review", "--format", "json", cwd=repo).out)["output"]["unplaced"]
    assert found["path"] == "cafe\u0301.py"


FIX = {"line": 21, "quote": "if not items:", "suggestion": "    if items is None:\n"}


@pytest.mark.parametrize(
    ("given", "offered"),
    [
        ({}, (21, None)),
        ({"end_line": 23}, (21, 23)),
        ({"line": 18, "end_line": 19}, (21, 22)),  # miscounted, so the range shifts
        ({"line": 20, "end_line": 22}, None),  # the quote may be of the range's second line
        ({"end_line": 20}, None),
        ({"end_line": 25}, None),  # a masked line
        ({"line": 26, "quote": "x = -1", "end_line": 28}, None),  # past the hunk
        ({"line": 11, "quote": "sum(items)"}, None),  # removed
        ({"quote": None}, None),
        ({"quote": "invented()"}, None),
        ({"suggestion": "login(******)"}, None),
        ({"suggestion": "clear\x1b[2J"}, None),
        ({"suggestion": ""}, None),
        ({"suggestion": "```python\n    if items is None:\n```"}, None),
    ],
)
def test_a_suggestion_is_offered_only_where_one_click_would_apply_it_rightly(given, offered):
    placer = Placer(places.Diffs(Captured(patch=PATCH).evidence))
    masked = [MaskedLine("app.py", "new", 25, chunk=1, swallowed=False)]
    finding = placer.place(Finding(**{"body": "Text.", "path": "app.py"} | FIX | given), masked)
    assert finding.suggestion == ("    if items is None:" if offered else None)
    assert not offered or (finding.line, finding.end_line) == offered


def test_a_file_is_read_once_however_many_findings_it_has(monkeypatch):
    capture = Captured(patch=addition(b"f", numbered("row", 500).encode())).evidence
    lines = Mock(wraps=places.file_lines)
    monkeypatch.setattr(places, "file_lines", lines)
    placer = Placer(places.Diffs(capture))
    for number in range(1, 401):
        finding = placer.place(Finding(body="Wrong.", path="f", line=number + 2, quote=f"row {number}"))
        assert finding.line == number
    assert lines.call_count == 1


@pytest.mark.parametrize(("sealed", "habit"), [(False, ("util.py", 1)), (True, ("b/util.py", None))])
def test_a_finding_is_never_moved_to_another_file(repo, model, stage, sealed, habit):
    repo.commit({"a/util.py": "x = 1\n"}).write({"util.py": "x = 1\n"})
    stated = [{"body": path, "path": path, "line": 1, "quote": "x = 1"} for path in ("a/util.py", "b/util.py")]
    model.plays(reader(reviewed(*stated)))
    output = stage(review, Captured(repo).evidence, repo=repo, sealed=sealed).output
    places = {each.body: (each.path, each.line) for each in (*output.findings, *output.unplaced)}
    assert places == {"a/util.py": ("a/util.py", None), "b/util.py": habit}
