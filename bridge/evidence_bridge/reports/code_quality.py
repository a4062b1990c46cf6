"""The `gitlab` format: a Code Quality report, which needs no token.

It is a list of problems, so a clean review's is empty.
"""

from evidence_bridge.findings.digests import digest
from evidence_bridge.reports.content import Content
from evidence_bridge.results.records import Anchor
from evidence_server.host import json_text, show_line

# By a finding's rank.
_SEVERITIES = ("minor", "major", "critical")


def code_quality(content: Content) -> str:
    """Return the report, with an entry for each open finding.

    One more tells of an incomplete review, or of what else a reader must know.
    """
    entries = []
    if not content.complete:
        entries.append(_about_the_review(content, "incomplete", "blocker"))
    elif content.lists or content.result.coverage.only or content.result.coverage.nothing_to_read:
        entries.append(_about_the_review(content, "review", "info"))
    for item in content.items:
        text = f"{item.as_text} [{item.id}]"
        entries.append(_entry("finding", _SEVERITIES[item.rank], text, item.place.anchor, item.id))
    return json_text(entries, 2)


def _about_the_review(content: Content, check: str, severity: str) -> dict[str, object]:
    listed = [str(entry) for entries in content.lists.values() for entry in entries]
    text = "\n".join(map(show_line, [content.headline, *content.limitations, *listed, content.cost]))
    # GitLab hides an entry whose fingerprint the target branch has too.
    return _entry(check, severity, text, content.anchor, digest([check, content.result.manifest]))


def _entry(check: str, severity: str, text: str, anchor: Anchor, fingerprint: str) -> dict[str, object]:
    return {
        "description": text,
        "check_name": check,
        "fingerprint": fingerprint,
        "severity": severity,
        "location": {"path": anchor.path, "lines": {"begin": anchor.line}},
    }
