"""`source_read`: numbered lines of one file, or of the definitions of a name.

The lines are cut and numbered as a hunk of unchanged lines would be. So they have the forms, the escapes
and the splits of `evidence_read`, by the same code.
"""

import re
from collections.abc import Iterable
from io import BytesIO
from itertools import groupby, islice
from operator import itemgetter

from evidence_server.capturing.chunks import cut
from evidence_server.errors import EvidenceError
from evidence_server.escapes import counted, decode, show_text
from evidence_server.git.objects import unavailable
from evidence_server.hunks import Line, walk
from evidence_server.limits import LIMITS
from evidence_server.manifest import Chunk
from evidence_server.tools.descriptions import join_fields, short_path
from evidence_server.tools.matches import preview
from evidence_server.tools.pages import line_cost, pack, page_of
from evidence_server.tools.replies import Page
from evidence_server.tools.source.arguments import SourceReadArguments
from evidence_server.tools.source.lookup import look_up
from evidence_server.tools.source.outline import Outline
from evidence_server.tools.source.sides import Side
from evidence_server.tools.source.texts import NoText
from evidence_server.tools.source.view import SourceView

_LINES = re.compile(r"\s*([0-9]+)\s*(?:(-)\s*([0-9]*)\s*)?")
# As many as the largest page holds.
_SAMPLED_CHUNKS = LIMITS.max_page_bytes // LIMITS.chunk_shown_bytes
_NEARBY_LINES = 30
_DEFINITION_LINES = 300
_UNDER_BYTES = 80
_ELSEWHERE = "evidence_read shows what the capture has of a changed file"


def read_source(view: SourceView, arguments: SourceReadArguments) -> Page:
    """One page of a file. A binary file, a submodule and an empty file have only a heading, which says so."""
    side = view.new if arguments.side == "new" else view.old
    if sum(map(bool, (arguments.lines, arguments.around, arguments.name))) > 1:
        raise EvidenceError("invalid_arguments", "give only one of lines, around and name")
    if arguments.name:
        return _read_definitions(view, side, arguments)
    if not arguments.path:
        raise EvidenceError("invalid_arguments", "give path, for a file, or name, for a definition")
    path = _one_file(view, side, arguments.path)
    entry = side.entries[path]
    heading = join_fields(f"## {short_path(path)}", f"{side.name} side")
    text = view.texts.read(entry)
    if text is NoText.BINARY or text is NoText.SUBMODULE or not text:
        pages = [[join_fields(heading, f"no text: {text or 'empty file'}")]]
        return Page(page_of(pages, arguments.page), 1)
    if text is NoText.TOO_LARGE:
        raise EvidenceError("too_large", f"'{short_path(path)}' is {text}, so it is not read. {_ELSEWHERE}")
    if isinstance(text, NoText):
        raise unavailable(f"'{short_path(path)}' is {text}, and nothing is fetched. {_ELSEWHERE}")
    if entry.kind == "link":
        heading = join_fields(heading, "a link: its text is its target")

    total = text.count(b"\n") + (not text.endswith(b"\n"))  # the last line counts even without a line feed
    if arguments.around:
        wanted, found = _around(Outline(path, text), _wanted_lines(str(arguments.around), total).start, total)
        heading = join_fields(heading, found)
    else:
        wanted = _wanted_lines(arguments.lines, total)
    hunk = _as_hunk(text, wanted)
    # A whole file comes in small pages, since the first often shows that the rest is not needed.
    room = _room_for_range(view, hunk) if arguments.lines or arguments.around else view.room
    room -= line_cost(f"{heading} | lines {total}-{total} of {total}")
    layout = view.layouts.get(
        ("read", entry.id, wanted, room), lambda: pack(cut(hunk), lambda chunk: chunk.shown, room)
    )
    lines = _numbered(hunk, page_of(layout, arguments.page))
    heading = join_fields(heading, f"lines {lines[0].number}-{lines[-1].number} of {total}")
    return Page([heading, _shown(lines)], len(layout))


def _read_definitions(view: SourceView, side: Side, arguments: SourceReadArguments) -> Page:
    key = arguments.model_copy(update={"page": 1})
    found = view.layouts.get(key, lambda: look_up(view, side, arguments.name, arguments.path))
    pieces = []  # each is a heading, and a chunk of the definition under it
    for path, wanted, under in found.definitions:
        hunk = _as_hunk(view.read_again(side, path), wanted)
        heading = join_fields(f"## {short_path(path)}", f"{side.name} side", f"defined at {wanted[0]}-{wanted[-1]}")
        if under:
            heading += f" in: {preview(under, 0, _UNDER_BYTES)}"
        pieces += [(heading, _shown(_numbered(hunk, [chunk]))) for chunk in cut(hunk)]

    notes = [found.unsearched]
    if found.total > len(found.definitions):
        notes.append(f"note: {found.total - len(found.definitions)} more are on no page: give path, or Owner.name")
    # Of many definitions, the first few often show which one is wanted.
    room = _room_for_range(view, hunk) if found.total == 1 else view.room
    layout = pack(pieces, lambda piece: sum(map(line_cost, piece)), room - sum(map(line_cost, notes)))
    lines = notes if arguments.page == 1 else []
    for heading, on_page in groupby(page_of(layout, arguments.page), key=itemgetter(0)):
        lines += [heading, *(shown for _, shown in on_page)]
    return Page(lines, len(layout), counted(found.total, "definition"))


def _around(outline: Outline, line: int, total: int) -> tuple[range, str]:
    """Return the lines to show round one line, and words that say what they are."""
    definition = outline.around(line)
    if definition is None:
        return range(max(line - _NEARBY_LINES, 1), min(line + _NEARBY_LINES, total) + 1), "no definition found: nearby"
    whole = outline.lines(definition)
    if len(whole) <= _DEFINITION_LINES:
        return whole, "a whole definition"
    start = min(max(line - _DEFINITION_LINES // 2, whole.start), whole.stop - _DEFINITION_LINES)
    return range(start, start + _DEFINITION_LINES), f"part of the definition at {definition.opens}-{definition.last}"


def _room_for_range(view: SourceView, hunk: bytes) -> int:
    if view.size_page is None:
        return view.room
    sample = _numbered(hunk, islice(cut(hunk), _SAMPLED_CHUNKS))
    return view.size_page(_shown(sample)) - LIMITS.frame_bytes


def _numbered(hunk: bytes, chunks: Iterable[Chunk]) -> list[Line]:
    lines: list[Line] = []
    for chunk in chunks:
        lines += walk(chunk, hunk[chunk.offset : chunk.offset + chunk.size])
    return [line for line in lines if line.marker == b" "]  # without the hunk's header


def _shown(lines: list[Line]) -> str:
    return show_text(decode(b"\n".join([line.numbered() for line in lines])))


def _one_file(view: SourceView, side: Side, argument: str) -> str:
    if path := side.paths.file(argument):
        return path
    try:
        paths = side.select(argument)
    except EvidenceError:
        _refuse_if_moved(view, side, argument)
        raise
    if not paths:
        raise EvidenceError("not_found", f"the {side.name} side has no files")
    raise EvidenceError(
        "invalid_arguments",
        f"path must be one file, such as '{short_path(paths[0])}', not a folder or a glob. "
        "source_list shows the files in those",
    )


def _refuse_if_moved(view: SourceView, side: Side, path: str) -> None:
    """Say where a file is that the change added, deleted or renamed."""
    other = view.old if side.name == "new" else view.new
    if not other.paths.file(path):
        return
    cause = f"""'{short_path(path)}' is only on the {other.name} side: give "side": "{other.name}\""""
    for change in view.evidence.manifest.changes:
        name_here = change.path if side.name == "new" else change.old_path
        if path in (change.path, change.old_path) and name_here in side.entries:
            cause += f", or its {side.name} name, {short_path(name_here)}"
    raise EvidenceError("not_found", cause)


def _wanted_lines(argument: str, total: int) -> range:
    """Return the line numbers that a `lines` argument names.

    A range may run past the end of the file, but not start there.
    """
    if not argument:
        return range(1, total + 1)
    parts = _LINES.fullmatch(argument)
    if not parts:
        raise EvidenceError("invalid_arguments", 'lines takes one range, such as "120-180", "120" or "120-"')
    first = last = int(parts[1])
    if parts[2]:
        last = int(parts[3] or max(first, total))
    if not 1 <= first <= last:
        raise EvidenceError("invalid_arguments", f"lines count upwards from 1; this file's are 1-{total}")
    if first > total:
        raise EvidenceError("not_found", f"no line {first}; the file has {counted(total, 'line')}: 1-{total}")
    return range(first, min(last, total) + 1)


def _as_hunk(text: bytes, wanted: range) -> bytes:
    lines = BytesIO()  # unlike a join, it never holds millions of lines as objects
    lines.writelines(islice(BytesIO(text), wanted.start - 1, wanted.stop - 1))
    body = lines.getvalue().removesuffix(b"\n").replace(b"\n", b"\n ")
    return b"\n@@ -%d +%d @@\n %b\n" % (wanted.start, wanted.start, body)
