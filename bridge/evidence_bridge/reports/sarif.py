"""SARIF 2.1.0. Its consumers show messages as Markdown, so those are made harmless too."""

from importlib.metadata import version
from typing import Any
from urllib.parse import quote

from evidence_bridge.reports.markdown import harmless
from evidence_bridge.reports.verdict import Verdict
from evidence_bridge.stages.outputs import Finding
from evidence_server.host import escapes

_LEVELS = ("note", "warning", "error")
_RULES = {"finding": "A defect that the reviewing model reported", "incomplete": "The review is incomplete"}


def sarif(verdict: Verdict) -> str:
    paths = [change.path for change in verdict.manifest.changes] if verdict.manifest else []
    findings = [*(located.finding for located in verdict.findings), *verdict.unplaced]
    results = [_finding(finding, paths) for finding in findings]
    if not verdict.complete:
        # As a result too: most consumers show nothing else, and no results reads as an all-clear.
        unread = [entry.path for entry in verdict.result.coverage.unread]
        text = "\n".join((verdict.headline, *verdict.limitations))
        results.append(_result("incomplete", "warning", text, next(iter(unread + paths), None), None))
    notifications = [{"level": "warning", "message": {"text": harmless(text)}} for text in verdict.limitations]
    rules = [{"id": name, "shortDescription": {"text": text}} for name, text in _RULES.items()]
    run = {
        "tool": {"driver": {"name": "evidence-server", "version": version("evidence-server"), "rules": rules}},
        "invocations": [{"executionSuccessful": verdict.complete, "toolExecutionNotifications": notifications}],
        "results": results,
        "properties": {
            "complete": verdict.complete,
            "outcome": verdict.result.outcome,
            "manifest": verdict.result.manifest,
            "summary": harmless(verdict.summary),
        },
    }
    return escapes.json_text(
        {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}, 2
    )


def _finding(finding: Finding, paths: list[str]) -> dict[str, Any]:
    """A region means a line of the new file, and code scanning rejects a result with no file."""
    text, path, line = finding.body, finding.path, finding.line
    if line and finding.side == "old":
        text, line = f"On removed line {line}: {text}", None
    elif not line and path not in paths:
        text, path = f"About {path}, which is not in the change: {text}", paths[0]
    return _result("finding", _LEVELS[finding.rank], text, path, line)


def _result(rule: str, level: str, text: str, path: str | None, line: int | None) -> dict[str, Any]:
    region = {"region": {"startLine": line}} if line else {}
    files = (
        [{"physicalLocation": {"artifactLocation": {"uri": quote(escapes.raw_path(path))}, **region}}] if path else []
    )
    return {"ruleId": rule, "level": level, "message": {"text": harmless(text)}, "locations": files}
