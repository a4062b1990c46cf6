"""Following a compact read's references as a reader would, by their documented forms."""

import re
from dataclasses import dataclass, field

from tests.support.replies import NUMBERED, page_count

REFERENCE = re.compile(r"~ ([-+\d. ]+) (repeats|moved to) chunks? (\d+)(?:-\d+)?(?: line (\d+))?(?: in (.*))?")
NOTE = re.compile(r"~ \+[\d.]+ moved from chunks? [-\d]+ line \d+(?: in .*)?|~ unchanged lines of a repeated hunk")
LABEL = re.compile(r"\[(?:rest of )?base64 [^]]*\]")


@dataclass
class ChangedLine:
    path: str
    marker: str
    number: int
    text: str = ""
    chunks: set = field(default_factory=set)
    needs: set = field(default_factory=set)
    media_chunks: set = field(default_factory=set)  # those that hold nothing but a part of its base64
    # For a folded line: the reference, and which of its lines this is.
    reference: re.Match | None = None
    index: int = 0


def read_all(tools, **arguments):
    first = tools.call("evidence_read", arguments)
    assert first.error is None, first.text
    later = range(2, page_count(first.text) + 1)
    return [first, *(tools.call("evidence_read", arguments | {"page": page}) for page in later)]


def changed_lines(evidence, replies):
    """The changed lines that the replies show or name, in order, with split lines joined again."""
    found = {}

    def line_of(shown, marker, number):
        path = evidence.owner(shown.number).path
        line = found.setdefault((path, marker, number), ChangedLine(path, marker, number))
        line.chunks.add(shown.number)
        line.needs |= shown.needs
        return line

    for reply in replies:
        rows = reply.text.split("\n")
        for shown in reply.shown:
            own = rows[shown.lines.start : shown.lines.stop]
            if not own and evidence.chunks[shown.number - 1].continues != " ":
                next(reversed(found.values())).media_chunks.add(shown.number)
            for row in own:
                if numbered := NUMBERED.fullmatch(row):
                    marker = numbered[2].replace(">", evidence.chunks[shown.number - 1].continues)
                    if marker == " ":
                        continue
                    line = line_of(shown, marker, int(numbered[1]))
                    line.text += numbered[3]
                    if len(own) == 1 and re.fullmatch(r"\[rest of [^]]*\]", numbered[3]):
                        line.media_chunks.add(shown.number)
                elif reference := REFERENCE.fullmatch(row):
                    for index, (marker, number) in enumerate(named_lines(reference[1])):
                        line = line_of(shown, marker, number)
                        line.reference, line.index = reference, index
                else:
                    assert row.startswith(("@@ ", "\\ ")) or NOTE.fullmatch(row), row
    return list(found.values())


def named_lines(names):
    for marker, first, last in re.findall(r"([-+])(\d+)(?:\.\.(\d+))?", names):
        for number in range(int(first), int(last or first) + 1):
            yield marker, number


def follow(lines):
    """The text of each line by its path, marker and number. A reference must lead only to chunks that it needs."""
    places = {}
    for place, line in enumerate(lines):
        for chunk in line.chunks | line.media_chunks:
            places.setdefault((chunk, None, None), place)
            places[chunk, line.marker, line.number] = place

    def text_of(line):
        if line.reference is None:
            return line.text
        names, verb, chunk, number, path = line.reference.groups()
        marker = "+" if verb == "moved to" else names[0]
        start = (int(chunk), marker, int(number)) if number else (int(chunk), None, None)
        target = lines[places[start] + line.index]
        assert target.chunks - target.media_chunks <= line.needs | line.chunks
        if verb == "moved to":
            assert target.path == (path or line.path)
            assert target.reference is None
        assert target.marker == ("+" if verb == "moved to" else line.marker)
        return text_of(target)

    return {(line.path, line.marker, line.number): text_of(line) for line in lines}


def equal_apart_from_media(compact, plain):
    pattern = "[A-Za-z0-9+/=]+".join(map(re.escape, LABEL.split(re.sub(r"\]\[rest of base64 ", " ", compact))))
    return compact == plain or bool(re.fullmatch(pattern, plain))
