"""Markdown, and the body of GitHub's create-a-review call."""

import re

from evidence_bridge.reports.verdict import Located, Verdict
from evidence_bridge.stages.outputs import Publication
from evidence_server.host import escapes

# A code span is kept only if it would be harmless outside one, so that safety never rests on
# a renderer agreeing with us about where it ends.
_SPAN = re.compile(r"(`[^`\n]+`)")
_UNSAFE_IN_A_SPAN = re.compile(r"[<&@\\]|!\[|\]\(")
_SPECIAL = re.compile(r"[\\`\[<&@]|~(?=~~)|(?<=\])\(")
_FENCED = re.compile(r"^ *```[^`\n]*\n((?:(?! *```).*\n)*+) *``` *$", re.M)
_REPLACED = {"<": "&lt;", "&": "&amp;", "@": "@&#8203;"}
_HEADING = re.compile(r"^([ \t>*+-]*)(#|=+[ \t]*$)|^([ \t]*)(-+[ \t]*$)", re.M)
_CODE_BYTES = 300
# GitHub refuses a body of more than 65,536 characters.
_BODY_CHARS = 65_000


def harmless(text: str, *, headings: bool = True) -> str:
    """Untrusted text that can load no image, hold no HTML or link, leave no fence open and mention nobody."""
    parts = []
    for index, part in enumerate(_FENCED.split(escapes.show_text(text.replace("\r\n", "\n")))):
        if index % 2:
            # In a fence of our own: the model's could ask for a diagram or a one-click suggestion.
            parts.append(f"\n\n{_fenced(part.rstrip())}\n")
            continue
        escaped = "".join(map(_escaped, _SPAN.split(part)))
        parts.append(escaped if headings else _HEADING.sub(lambda m: f"{m[1] or m[3] or ''}\\{m[2] or m[4]}", escaped))
    return "".join(parts)


def _escaped(piece: str) -> str:
    if _SPAN.fullmatch(piece) and not _UNSAFE_IN_A_SPAN.search(piece):
        return piece
    return _SPECIAL.sub(lambda special: _REPLACED.get(special[0], f"\\{special[0]}"), piece)


def _fenced(code: str, language: str = "") -> str:
    fence = "`" * max(3, *(len(run) + 1 for run in re.findall("`*", code)))
    return f"{fence}{language}\n{code}\n{fence}"


def _prose(text: str) -> str:
    """Nor can it pose as one of our headings."""
    return harmless(text.strip(), headings=False)


def _inline(text: str) -> str:
    return _prose(escapes.show_line(text)).replace("*", "\\*").replace("__", "\\_\\_")


def publication(output: Publication) -> str:
    return f"# {harmless(' '.join(output.title.split()))}\n\n{harmless(output.description.strip())}"


def review(verdict: Verdict, findings: list[Located] | None = None) -> str:
    parts = [f"## {verdict.headline}"]
    if verdict.limitations:
        parts += ("### Limitations", "\n".join(f"- {_prose(escapes.show_line(text))}" for text in verdict.limitations))
    if verdict.summary:
        parts += ("### Summary", _prose(verdict.summary))
    for located in verdict.findings if findings is None else findings:
        parts += (
            f"### {located.finding.severity or 'unrated'}: {_inline(located.place)}",
            _prose(located.finding.body),
        )
        if located.code:
            line = located.code[located.own]
            parts.append(_fenced(f"{line.marker.decode()}{escapes.shorten(line.shown, _CODE_BYTES)}", "diff"))
    if verdict.result.manifest:
        parts.append(f"Evidence `{verdict.result.manifest}`")
    return "\n\n".join(parts)


def github(verdict: Verdict) -> str:
    """GitHub rejects the whole review for one comment outside its diff, so such findings go in the body."""
    inline = [located for located in verdict.findings if located.near_a_change and _has_text_path(located)]
    comments = [
        {
            "path": escapes.decode(escapes.raw_path(finding.path)),
            "line": finding.line,
            "side": "LEFT" if finding.side == "old" else "RIGHT",
            "body": _fit(f"**{finding.severity or 'unrated'}**: {_prose(finding.body)}"),
        }
        for finding in (located.finding for located in inline)
    ]
    body = review(verdict, [located for located in verdict.findings if located not in inline])
    head = verdict.manifest.source.head if verdict.manifest else None
    pinned = {"commit_id": head} if head else {}
    return escapes.json_text({**pinned, "event": "COMMENT", "body": _fit(body), "comments": comments}, 2)


def _has_text_path(located: Located) -> bool:
    raw = escapes.raw_path(located.finding.path)
    return raw.decode(errors="ignore").encode() == raw


def _fit(text: str) -> str:
    if len(text) <= _BODY_CHARS:
        return text
    return text[:_BODY_CHARS] + "\n\n**Cut at GitHub's size limit. Use --format json for all of it.**"
