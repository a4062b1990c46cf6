"""SARIF 2.1.0, in the form that reviewdog and GitHub's code scanning keep.

They drop a result that has no file and line, and they show little but results. So every result has a region, with its
real place in its text if that differs, and an incomplete review is a result too. They show messages as Markdown.
"""

from collections import Counter
from importlib.metadata import version
from urllib.parse import quote

from evidence_bridge.reports.content import Content, Item
from evidence_bridge.reports.markdown import paragraphs
from evidence_bridge.reports.safe_blocks import safe_markdown
from evidence_bridge.reports.safe_inline import code_span, one_line
from evidence_bridge.results.findings import text_hash
from evidence_bridge.results.records import Anchor
from evidence_server.host import json_text, raw_path

_SCHEMA = "https://json.schemastore.org/sarif-2.1.0.json"
# By a finding's rank.
_LEVELS = ("note", "warning", "error")
_RULES = [
    {
        "id": "finding",
        "shortDescription": {"text": "A defect that the reviewing model reported"},
        "fullDescription": {
            "text": "A model read the change and reported this defect. Its place was checked; its claim was not."
        },
        "help": {
            "text": "Check the claim against the code, then fix the defect or dismiss the result. A finding on a "
            "removed line, or on no line, is shown on another line, and its message starts with where it really lies."
        },
    },
    {
        "id": "incomplete",
        "shortDescription": {"text": "The review is incomplete"},
        "fullDescription": {
            "text": "The review failed, or the model did not see all of the change. Defects may have gone unreported."
        },
        "help": {
            "text": "This concerns the whole change, not the line that it is shown on. The message says what is "
            "missing. Remove the cause and run the review again, or have a person read that part."
        },
    },
]


def sarif(content: Content) -> str:
    """One run, with a result for each finding, after one for the review itself if it is incomplete."""
    results = []
    if not content.complete:
        results.append(_incomplete(content))
    for item, fingerprint in zip(content.items, _fingerprints(content.items), strict=True):
        results.append(_finding(item, fingerprint))
    notifications = [{"level": "warning", "message": {"text": one_line(text)}} for text in content.limitations]
    run = {
        "tool": {"driver": {"name": "evidence-server", "version": version("evidence-server"), "rules": _RULES}},
        "invocations": [{"executionSuccessful": content.complete, "toolExecutionNotifications": notifications}],
        "results": results,
        "properties": {
            "complete": content.complete,
            "outcome": content.result.outcome,
            "manifest": content.result.manifest,
            "headline": content.headline,
            "summary": safe_markdown(content.summary),
        },
    }
    return json_text({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}, 2)


def _incomplete(content: Content) -> dict[str, object]:
    text = paragraphs(
        content.headline,
        "\n".join(f"- {one_line(limitation)}" for limitation in content.limitations),
        "This concerns the whole change, not this line.",
    )
    # An error, since what was not read may hold a finding of any severity: no `-fail-level` may let it pass.
    return _result("incomplete", "error", text, content.anchor, f"{text_hash('incomplete')}:1")


def _finding(item: Item, fingerprint: str) -> dict[str, object]:
    finding = item.finding
    preface = f"At {code_span(item.where)}{item.remarks}:" if item.remarks else ""
    text = paragraphs(preface, safe_markdown(finding.body.strip()))
    return _result("finding", _LEVELS[finding.rank], text, item.place.anchor, fingerprint)


def _result(rule: str, level: str, text: str, anchor: Anchor, fingerprint: str) -> dict[str, object]:
    location = {"artifactLocation": {"uri": quote(raw_path(anchor.path))}, "region": {"startLine": anchor.line}}
    return {
        "ruleId": rule,
        "level": level,
        "message": {"text": text},
        "locations": [{"physicalLocation": location}],
        # Code scanning reads no other key. Left to make this one, it would give results on one line the same.
        "partialFingerprints": {"primaryLocationLineHash": fingerprint},
    }


def _fingerprints(items: list[Item]) -> list[str]:
    """A different one for each finding, which stays when lines shift or the model rewords it.

    It is a hash of the path and the line's text, and a number that counts the findings with that hash down the file.
    Where the line's text is unknown, the finding's words stand in for it.
    """

    def position(index: int) -> tuple[int, int, str]:
        finding = items[index].finding
        return finding.line or finding.source_line or 0, -finding.rank, finding.body

    seen: Counter[str] = Counter()
    fingerprints = [""] * len(items)
    for index in sorted(range(len(items)), key=position):
        finding = items[index].finding
        line = items[index].place.text_hash or text_hash(finding.body)
        digest = text_hash(json_text([finding.path, finding.side == "old", line]))
        seen[digest] += 1
        fingerprints[index] = f"{digest}:{seen[digest]}"
    return fingerprints
