"""The `sarif` format: SARIF 2.1.0, in the form that reviewdog and GitHub's code scanning keep.

They drop a result that has no file and line, and they show little but results. So every result has a region, with its
real place in its text if that differs, and an incomplete review is a result too. A dismissed finding is a suppressed
result.
"""

import re
from collections import Counter
from importlib.metadata import version
from urllib.parse import quote

from evidence_bridge.findings.digests import text_hash
from evidence_bridge.reports import markdown
from evidence_bridge.reports.content import Content, Item, dismissal
from evidence_bridge.reports.safe_blocks import safe_markdown
from evidence_bridge.reports.safe_inline import code_span, one_line
from evidence_bridge.results.records import Anchor
from evidence_server.host import json_text, paragraphs, raw_path, show_line

# Even plain text has this one form of link: to a location's number, or to an address.
_EMBEDDED_LINK = re.compile(r"\[([^\[\]]*)\](?=\((?:\d+\)|\w+:|/))")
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
    """Return a log of one run, with a result for each finding, after one for the review if it is incomplete."""
    results = []
    if not content.complete:
        results.append(_incomplete(content))
    items = [*content.items, *content.dismissed]
    fingerprints = _fingerprints(items)
    results += (_finding(item, fingerprints[item.id]) for item in items)
    notifications = [
        {"level": "warning", "message": _message(show_line(text), one_line(text))} for text in content.limitations
    ]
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
            "cost": content.cost,
            "lists": {heading: list(map(markdown.entry, entries)) for heading, entries in content.lists.items()},
        },
    }
    return json_text({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}, 2)


def _fingerprints(items: list[Item]) -> dict[str, str]:
    """Return by each finding's id a hash of its path and line, and a number that counts those with it down the file."""
    seen: Counter[str] = Counter()
    fingerprints = {}
    for item in sorted(items, key=lambda item: (item.number or 0, -item.rank, item.body)):
        # Code scanning has stored these values, so their form cannot change.
        value = text_hash(json_text([item.path, item.side == "old", item.place.text_hash or text_hash(item.body)]))
        seen[value] += 1
        fingerprints[item.id] = f"{value}:{seen[value]}"
    return fingerprints


def _incomplete(content: Content) -> dict[str, object]:
    closing = "This concerns the whole change, not this line."
    plain = "\n".join(f"- {show_line(limitation)}" for limitation in content.limitations)
    formatted = "\n".join(map(markdown.bullet, content.limitations))
    message = _message(
        paragraphs(content.headline, plain, closing), paragraphs(one_line(content.headline), formatted, closing)
    )
    # An error, since what was not read may hold a finding of any severity: no `-fail-level` may let it pass.
    return _result("incomplete", "error", message, content.anchor, f"{text_hash('incomplete')}:1")


def _finding(item: Item, fingerprint: str) -> dict[str, object]:
    preface = f"At {code_span(item.where)}{item.remarks}:" if item.remarks else ""
    message = _message(item.as_text, paragraphs(preface, safe_markdown(item.all_words), markdown.suggestion(item)))
    result = _result("finding", _LEVELS[item.rank], message, item.place.anchor, fingerprint)
    result["properties"] = {"id": item.id}
    if item.offered:
        result["fixes"] = [_fix(item)]
    if item.decision:
        result["suppressions"] = [{"kind": "external", "justification": show_line(dismissal(item.decision))}]
    return result


def _fix(item: Item) -> dict[str, object]:
    """Return a suggestion as a fix. A region with no columns ends before its last line's break."""
    region = {"startLine": item.line, "endLine": item.end_line or item.line}
    replacement = {"deletedRegion": region, "insertedContent": {"text": item.offered}}
    return {"artifactChanges": [{"artifactLocation": _file(item.path), "replacements": [replacement]}]}


def _message(plain: str, formatted: str) -> dict[str, str]:
    """Return a message in plain text and Markdown. Braces are doubled, since one would start a placeholder."""
    forms = {"text": _EMBEDDED_LINK.sub(r"\\[\1\\]", plain), "markdown": formatted}
    return {name: text.replace("{", "{{").replace("}", "}}") for name, text in forms.items()}


def _file(path: str) -> dict[str, str]:
    return {"uri": quote(raw_path(path))}


def _result(rule: str, level: str, message: dict[str, str], anchor: Anchor, fingerprint: str) -> dict[str, object]:
    location = {"artifactLocation": _file(anchor.path), "region": {"startLine": anchor.line}}
    return {
        "ruleId": rule,
        "level": level,
        "message": message,
        "locations": [{"physicalLocation": location}],
        # Code scanning reads no other key. Left to make this one, it would give results on one line the same.
        "partialFingerprints": {"primaryLocationLineHash": fingerprint},
    }
