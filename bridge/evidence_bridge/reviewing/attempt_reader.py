"""Which of a model's calls are attempts to report a finding, and what can be read of one that was rejected."""

import json
import re
from contextlib import suppress

from evidence_bridge.credentials import Credentials
from evidence_bridge.findings.attempts import Attempt
from evidence_bridge.findings.record import rank_of
from evidence_bridge.stages.answer_tools import CLOSE_FINDING, FINISH_REVIEW, REPORT_FINDING, severity_meant
from evidence_bridge.tools.calls import Call
from evidence_server.host import EVIDENCE_TABLE, SOURCE_TABLE, show_text

_OTHER_TOOLS = {*EVIDENCE_TABLE, *SOURCE_TABLE, CLOSE_FINDING.name, FINISH_REVIEW.name}
_SEVERITY = re.compile(r"""severity["']?\s*:\s*["']?(\w+)""", re.IGNORECASE)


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


def attempt_of(arguments: object, cause: str) -> Attempt:
    """Return all that can be read of arguments that were rejected for this cause."""
    whole = arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False)
    text = _kept(whole).strip() or "A report with no text."
    if not isinstance(arguments, dict):
        stated = filter(None, map(severity_meant, _SEVERITY.findall(text)))
        return Attempt(text=text, cause=cause, is_object=False, severity=max(stated, key=rank_of, default=None))
    fields = {name: value for name, value in _fields(arguments).items() if isinstance(value, str)}
    return Attempt(
        text=text,
        cause=cause,
        severity=severity_meant(fields.get("severity", "")),
        body=fields.get("body", "").encode(errors="replace").decode(),
        path=_kept(fields.get("path", "")),
        quote=fields.get("quote", ""),
    )


def _fields(arguments: object) -> dict[str, object]:
    return {name.lower(): value for name, value in arguments.items()} if isinstance(arguments, dict) else {}


def _kept(text: str) -> str:
    return show_text(Credentials.of_process().hide(text))
