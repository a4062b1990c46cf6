"""A model's commit message, made ready for git.

- A code fence round the whole message is dropped, and a blank line follows the subject.
- Prose in the body is wrapped at 72 columns. Code, URLs and trailers are never broken.
- A commit that is described again keeps its trailers, once each. An invented one is dropped; see `trailers`.
- No sentence closes an issue that the authors did not name; see `closings`.
"""

import re
from collections.abc import Iterator
from functools import partial

from wcwidth import width

from evidence_bridge.drafting.authorship import Authorship
from evidence_bridge.drafting.closings import without_invented_closings
from evidence_bridge.drafting.line_breaks import filled
from evidence_bridge.drafting.trailers import entries, is_invented, is_trailer, split_trailers, vouches, with_trailers

_FENCE = re.compile(r"\s*(`{3,}|~{3,})[^`]*")
_FENCED_MESSAGE = re.compile(r"(?P<fence>`{3,}|~{3,})(?: ?[\w-]*\n)?(?P<inside>.*?)(?P=fence)[`~]*", re.S)
_LIST_MARKER = re.compile(r" {0,6}(?:(?:[-*+]|\d+[.)]) +|[•・] *)")
# Indented code, a quotation, a table, a shell's prompt, a heading or its underline, and a footnote.
_PREFORMATTED = re.compile(r"[ \t>|]|\$ |#(?!\d)|[-=]{3}|\[\w+\]:? ")


def ready_for_git(message: str, authorship: Authorship) -> str:
    """Return the message as it should be committed. It is empty if the model wrote only a fence."""
    fenced, after_fence = split_trailers("\n".join(line.rstrip() for line in message.strip().split("\n")))
    subject, _, body = _without_fence(fenced).partition("\n")
    if not subject:
        return ""
    text, drafted = split_trailers(subject + "\n\n" + body.strip("\n"))
    drafted += after_fence

    kept = entries(authorship.trailers)
    lines = text.split("\n")[2:]
    closing = len(lines) - len(text.rpartition("\n\n")[2].split("\n"))
    prose = []
    for index, (line, is_code) in enumerate(zip(lines, _in_code(lines), strict=True)):
        # Models also put trailers straight under their last sentence.
        is_stray = index >= closing and is_trailer(line) and is_invented(line, authorship)
        if not is_code and (vouches(line) or line in kept or is_stray):
            drafted.append(line)
        else:
            prose.append(line)
    inert = partial(without_invented_closings, authorship=authorship)
    honest = [inert(trailer) for trailer in drafted if not is_invented(trailer, authorship)]
    wrapped = "\n".join(_wrapped(inert("\n".join(prose)).split("\n"))).strip("\n")
    return with_trailers(f"{inert(subject)}\n\n{wrapped}".rstrip(), [*honest, *kept])


def _in_code(lines: list[str]) -> Iterator[bool]:
    """Say of each line whether it is part of a fenced block, which may never be closed."""
    fence = ""
    for line in lines:
        opening = _FENCE.fullmatch(line)
        yield bool(fence or opening)
        if fence and line.lstrip().startswith(fence):
            fence = ""
        elif opening and not fence:
            fence = opening[1]


def _without_fence(message: str) -> str:
    fenced = _FENCED_MESSAGE.fullmatch(message)
    return fenced["inside"].strip() if fenced else message


def _wrapped(lines: list[str]) -> Iterator[str]:
    in_code = list(_in_code(lines))
    start = 0
    while start < len(lines):
        first = lines[start]
        if not in_code[start] and (_LIST_MARKER.match(first) or _is_prose(first)):
            end = _end_of_prose(lines, start)
            yield from filled(lines[start:end], _marker(first))
        else:
            end = start + 1
            yield first
        start = end


def _is_prose(line: str) -> bool:
    return bool(line) and not (_PREFORMATTED.match(line) or _LIST_MARKER.match(line) or _FENCE.fullmatch(line))


def _end_of_prose(lines: list[str], start: int) -> int:
    """Return where the paragraph or list item that opens at `start` ends. A labelled line opens one of its own."""
    indent = " " * width(_marker(lines[start]))
    for index in range(start + 1, len(lines)):
        line = lines[index].removeprefix(indent)
        if not _is_prose(line) or is_trailer(line):
            return index
    return len(lines)


def _marker(first_line: str) -> str:
    """Return what opens a list item, or nothing for a paragraph."""
    marker = _LIST_MARKER.match(first_line)
    return marker[0] if marker else ""
