"""Finding the definitions of a name: a search for the word, and then the outline of each file that may define it."""

import re
from typing import NamedTuple

from evidence_server.errors import EvidenceError
from evidence_server.escapes import json_text
from evidence_server.filetypes.languages import language_of
from evidence_server.limits import mib
from evidence_server.tools.source.defining_lines import DefiningLines
from evidence_server.tools.source.outline import OUTLINE_BYTES, Outline
from evidence_server.tools.source.scan import Scan
from evidence_server.tools.source.sides import Side
from evidence_server.tools.source.view import SourceView

# Any more are only counted.
_MOST_DEFINITIONS = 50


class Place(NamedTuple):
    """Where one definition lies. `under` is the code of the line that it is indented under, such as its class's."""

    path: str
    lines: range
    under: bytes


class Found(NamedTuple):
    """The first definitions of a name, how many there are in all, and the line that says what was not searched."""

    definitions: list[Place]
    total: int
    unsearched: str


def look_up(view: SourceView, side: Side, name: str, selection: str) -> Found:
    """Find a name's definitions in the selected files, changed ones first. Raises `not_found` if there is none.

    For `Owner.name` or `Owner::name`, those of `Owner` are the only ones, if it has any.
    """
    *owners, word = re.findall(r"[\w$]+", name.partition("(")[0].strip().rpartition(" ")[2]) or [name]
    defining = DefiningLines(word, owner=owners[-1] if owners else "")
    scan = Scan(view, side, selection)
    definitions = []
    total = 0
    for path, text in scan.texts(list(filter(language_of, scan.paths)), defining.term):
        if len(text) > OUTLINE_BYTES and word.encode() in text:
            scan.skipped[f"larger than {mib(OUTLINE_BYTES)}"].append(path)
        elif likely := defining.likely(path, text):
            outline = Outline(path, text)
            lines = defining.among(likely, path, outline)
            total += len(lines)
            for found in map(outline.statement, lines[:_MOST_DEFINITIONS]):
                under = outline.code(outline.parent(found.opens)).strip()
                definitions.append(Place(path, outline.lines(found), under))

    unsearched = scan.not_searched() + "; other languages"
    if not total and owners:
        return look_up(view, side, word, selection)
    if not total:
        search = json_text({"term": word, "word": True})
        raise EvidenceError(
            "not_found", f"no definition of that name was found. Try source_search {search}. {unsearched}"
        )
    definitions.sort(key=lambda place: (place.path not in view.statuses, place.path))
    return Found(definitions[:_MOST_DEFINITIONS], total, unsearched)
