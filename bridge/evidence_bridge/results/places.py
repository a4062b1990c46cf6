"""What the formats need to know of where a finding lies, worked out from the captured diff."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Sequence, Set
from functools import cached_property
from itertools import accumulate

from evidence_bridge.findings.digests import text_hash
from evidence_bridge.findings.record import Finding, Record
from evidence_bridge.results.records import Anchor, Locations, Place, place_key
from evidence_bridge.tools.masks import MaskedLine, Side
from evidence_server import Evidence, EvidenceError
from evidence_server.host import Change, Line, Secrets, file_lines, redact, walk

# The lines on each side of a change that GitHub shows, whatever --context was.
CONTEXT_LINES = 3
# The subject of the commit that GitHub makes to test a pull request.
_TEST_MERGE = re.compile(r"Merge [0-9a-f]{40,64} into [0-9a-f]{40,64}")


def side_of(line: Line) -> Side:
    """Return the side of the diff that a line is on. An unchanged one counts as the new side's."""
    return "old" if line.marker == b"-" else "new"


class NumberedLines:
    """The lines of a file's hunks, or of a whole source file, by their numbers."""

    def __init__(self, lines: Sequence[Line]) -> None:
        self.lines = lines
        self._indices: dict[Side, dict[int, int]] = {"new": {}, "old": {}}
        for index, line in enumerate(lines):
            if line.marker != b"-":
                self._indices["new"][line.new] = index
            if line.marker != b"+" and line.old:
                self._indices["old"][line.old] = index

    def index_of(self, side: Side, number: int) -> int | None:
        return self._indices[side].get(number)

    def line(self, side: Side, number: int) -> Line | None:
        index = self.index_of(side, number)
        return None if index is None else self.lines[index]

    def around(self, side: Side, number: int) -> tuple[list[Line], int]:
        """The lines round one, and its index among them. Empty if there is no such line."""
        own = self.index_of(side, number)
        if own is None:
            return [], 0
        first = max(own - CONTEXT_LINES, 0)
        return list(self.lines[first : own + CONTEXT_LINES + 1]), own - first

    def is_near_a_change(self, side: Side, number: int) -> bool:
        """Whether a forge's diff shows this line, whatever --context was."""
        return any(near.marker != b" " for near in self.around(side, number)[0])

    def nearest_on_new_side(self, number: int) -> int:
        """The number of the nearest added line, else of the nearest unchanged one, else 1."""
        after = bisect_right(self._landmarks, number)
        neighbours = self._landmarks[max(after - 1, 0) : after + 1]
        return min(neighbours, key=lambda other: abs(other - number), default=1)

    @cached_property
    def _landmarks(self) -> list[int]:
        added = [line.new for line in self.lines if line.marker == b"+"]
        return sorted(added or self._indices["new"])


class Diffs:
    """The numbered hunks of a capture's files, each read once. Damaged evidence has no lines."""

    def __init__(self, capture: Evidence) -> None:
        self.capture = capture
        self.manifest = capture.manifest
        self.changes = {change.path: change for change in capture.manifest.changes}
        self._read: dict[tuple[str, bool], NumberedLines] = {}
        # It is held, so that findings can still be placed if the capture is then pruned.
        try:
            self._secrets = capture.redacted.spans
            self._patch = capture.patch()
        except EvidenceError:
            self._secrets = {}
            self._patch = bytearray()

    def of(self, path: str, *, with_secrets: bool = False) -> NumberedLines:
        """Return the hunks of a path, which has none if it did not change. Those `with_secrets` are never shown."""
        has_labels = path in self._secrets and not with_secrets
        if (path, has_labels) not in self._read:
            hunks = redact(self.hunks(path), self._secrets[path]) if has_labels else self.hunks(path)
            lines = file_lines(self.changes[path].chunks[0], hunks) if hunks else []
            self._read[path, has_labels] = NumberedLines(lines)
        return self._read[path, has_labels]

    def labelled_lines(self, changes: Sequence[Change]) -> list[MaskedLine]:
        """Return the lines of these changes that have a label. A changed one is `swallowed` if that could hide code."""
        labelled = []
        for change in changes:
            if change.path not in self._secrets:
                continue
            hunks = self.hunks(change.path)
            lines = list(walk(change.chunks[0], hunks))
            ends = list(accumulate(len(line.marker + line.text) + 1 for line in lines))
            for span in self._secrets[change.path]:
                line = lines[bisect_right(ends, span.start)]
                if line.marker != b"@":
                    could_hide_code = span.may_be_code and line.marker != b" "
                    labelled.append(MaskedLine(change.path, side_of(line), line.number, 0, could_hide_code))
        return labelled

    def hunks(self, path: str) -> bytes:
        """Return the file's hunks as they were captured."""
        chunks = self.changes[path].chunks if path in self.changes else []
        return b"".join(self._patch[chunk.offset : chunk.offset + chunk.size] for chunk in chunks)

    def secrets_in(self, paths: Set[str]) -> Secrets:
        """Return the capture's rules, by which each secret in these files' hunks is secret wherever it stands."""
        secrets = self.capture.secrets
        for path in paths & self._secrets.keys():
            secrets = secrets.knowing_those_in(self.hunks(path), self._secrets[path])
        return secrets

    def masked_text(self, masked: MaskedLine) -> str:
        """Return a masked line's text with its secrets, for hashing."""
        line = self.of(masked.path, with_secrets=True).line(masked.side, masked.line)
        return line.shown if line else ""

    def _place_of(self, finding: Record) -> Place:
        diff = self.of(finding.path, with_secrets=True)
        line = diff.line(finding.side or "new", finding.line or 0)
        anchor = self._anchor(finding, line)
        if line is None:
            return Place(*place_key(finding), anchor=anchor, text_hash=finding.mark.text if finding.mark else None)
        return Place(
            *place_key(finding),
            anchor=anchor,
            text_hash=text_hash(line.shown),
            in_github_diff=diff.is_near_a_change(side_of(line), line.number),
            old_line=line.old if line.marker == b" " else None,
            old_path=self.changes[finding.path].old_path,
        )

    def locations(self, findings: Iterable[Record]) -> Locations:
        """Return what every format needs of this capture, for findings that have been placed in it."""
        source = self.manifest.source
        newest_subject = source.subjects[-1] if source.subjects else ""
        return Locations(
            head=source.head,
            head_is_test_merge=bool(_TEST_MERGE.fullmatch(newest_subject)),
            anchor=self._first_anchor if self.changes else None,
            places=list(dict.fromkeys(map(self._place_of, findings))),
        )

    def _anchor(self, finding: Finding, line: Line | None) -> Anchor:
        if finding.source_line:
            return Anchor(finding.path, finding.source_line)
        if line and line.marker != b"-":
            return Anchor(finding.path, line.new)
        change = self.changes.get(finding.path)
        if change is None or change.status == "deleted":
            return self._first_anchor
        return Anchor(change.path, self.of(change.path).nearest_on_new_side(line.new if line else 1))

    @cached_property
    def _first_anchor(self) -> Anchor:
        """The first added line of the change, else line 1 of a file that still exists, else of any."""
        changes = list(self.changes.values())
        for change in changes:
            if change.added:
                return Anchor(change.path, self.of(change.path).nearest_on_new_side(1))
        existing = next((change for change in changes if change.status != "deleted"), changes[0])
        return Anchor(existing.path, 1)


def guessed_place(finding: Finding, anchor: Anchor) -> Place:
    """Guess a place from the finding alone: its line on the new side, else line 1 of its file, else `anchor`."""
    line = finding.source_line
    if finding.line and finding.side != "old":
        line = finding.line
    # The path of a finding with no line is the model's word, and may be no path in a repository.
    if not {"", ".", ".."}.intersection(finding.path.split("/")):
        anchor = Anchor(finding.path, line or 1)
    return Place(*place_key(finding), anchor=anchor)
