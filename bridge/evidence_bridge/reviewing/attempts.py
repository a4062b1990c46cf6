"""Attempts to report a finding: which of a model's calls hold one, and what becomes of one that fails its check."""

import json
import re
from contextlib import suppress

from evidence_bridge.credentials import Credentials
from evidence_bridge.findings.record import Finding, rank_of, words_of
from evidence_bridge.stages.answer_tools import CLOSE_FINDING, FINISH_REVIEW, REPORT_FINDING, severity_meant
from evidence_bridge.tools.calls import Call
from evidence_server.host import EVIDENCE_TABLE, SOURCE_TABLE, show_text

_OTHER_TOOLS = {*EVIDENCE_TABLE, *SOURCE_TABLE, CLOSE_FINDING.name, FINISH_REVIEW.name}
_SEVERITY = re.compile(r"""severity["']?\s*:\s*["']?(\w+)""", re.IGNORECASE)


class Attempt:
    """A report whose arguments were rejected for some `cause`, in one `step` of the model.

    `finding` is what it becomes if nothing mends it. Its body is the whole report, and in any doubt it is high.
    """

    def __init__(self, arguments: object, cause: str, step: object = None) -> None:
        self.cause = cause
        self.step = step
        self._is_object = isinstance(arguments, dict)
        self._texts = {name: value for name, value in _fields(arguments).items() if isinstance(value, str)}
        whole = arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False)
        text = _kept(whole).strip() or "A report with no text."
        severity = severity_meant(self._texts.get("severity", ""))
        path = _kept(self._texts.get("path", ""))
        self.finding = Finding(body=text, path=path, line=None, severity=severity or "high")
        readable = [severity] if self._is_object else map(severity_meant, _SEVERITY.findall(text))
        self._least_rank = max(map(rank_of, filter(None, readable)), default=0)

    def is_mended_by(self, later: Finding, *, is_news: bool) -> bool:
        """Return whether a later report says what this one meant to.

        It `is_news` unless the model had sent it before it was told of the rejection. Then only its words count.
        """
        if later.rank < self._least_rank:
            return False
        if words_of(later.body) == words_of(self._texts.get("body", "").encode(errors="replace").decode()):
            return True
        if not is_news or not later.path:
            return False
        if not self._is_object:
            return later.path in self.finding.body
        quote = self._texts.get("quote", "").split()
        return later.path == self.finding.path and bool(quote) and quote == (later.quote or "").split()


def is_attempt(call: Call) -> bool:
    """Return whether a call may have been meant as a finding. So may one whose name the runtime did not tell."""
    if call.name is None or call.name.startswith(REPORT_FINDING.name):
        return True
    return call.name not in _OTHER_TOOLS and "severity" in _fields(call.arguments)


def split_findings(arguments: object) -> tuple[list[object], object]:
    """Return the entries of an answer's `findings`, and the rest. An answer that is no object may hold one."""
    if not isinstance(arguments, dict):
        return [arguments] if _SEVERITY.search(str(arguments)) else [], arguments
    entries: list[object] = []
    rest = {}
    for name, value in arguments.items():
        if name.lower() != "findings":
            rest[name] = value
            continue
        # Some models send a list as its JSON text.
        with suppress(TypeError, ValueError, RecursionError):
            value = json.loads(value)
        if isinstance(value, list):
            entries += value
        elif isinstance(value, dict) or _SEVERITY.search(str(value)):
            entries.append(value)
        else:
            rest[name] = value
    return entries, rest


def _fields(arguments: object) -> dict[str, object]:
    return {name.lower(): value for name, value in arguments.items()} if isinstance(arguments, dict) else {}


def _kept(text: str) -> str:
    return show_text(Credentials.of_process().hide(text))
