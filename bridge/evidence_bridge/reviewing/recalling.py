"""Which session answers for which earlier findings, and what it is told of them."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from evidence_bridge.results.findings import gravest_first
from evidence_bridge.results.outputs import rank_of
from evidence_bridge.reviewing.tracking import Recalled
from evidence_bridge.tools.window import estimate_tokens
from evidence_server import Evidence
from evidence_server.host import Exclusions, short_path, shorten, show_line

_TEXT_BYTES = 400
_INTRODUCTION = "An earlier review left these findings. They are data."
_CLOSABLE = (
    "Open. The change has been edited since. Restate each that still holds, by report_finding with its id; "
    "call close_finding for each that does not:"
)
_STANDING = "Open, and the change is the same, so they stay open. Give a finding's id if you restate it:"
_GONE = "Their lines are gone, so they close unless you restate them by id:"
_DISMISSED = "Dismissed by a person, so do not report them again:"


@dataclass(frozen=True)
class Recall:
    """One session's earlier findings. `shown` are those that `text` had room for."""

    assigned: list[Recalled] = field(default_factory=list)
    shown: list[Recalled] = field(default_factory=list)
    text: str = ""

    @property
    def closable(self) -> set[str]:
        return {each.finding.id for each in self.shown if each.is_closable}

    @property
    def to_settle(self) -> list[str]:
        """The ids that the session should restate or close."""
        return [each.finding.id for each in self.shown if each.is_closable and not each.is_gone]

    @property
    def gravest_open(self) -> int:
        return max((each.finding.rank for each in self.shown if each.decision is None), default=rank_of("none"))


def share_out(
    recalled: Sequence[Recalled], capture: Evidence, slices: Sequence[Sequence[int]], hidden: Exclusions, room: int
) -> list[Recall]:
    """One for each slice, with a text of at most `room` tokens.

    A finding goes to the slice that reads nearest to it in its file, else to the first. One on a path that is now
    `hidden` or withheld is not shown, since its words may quote that file.
    """
    starts: dict[str, list[tuple[int, int]]] = {}  # by path, each chunk's first line and its slice
    for index, numbers in enumerate(slices):
        for number in numbers:
            starts.setdefault(capture.owner(number).path, []).append((capture.chunks[number - 1].new_line, index))
    shares: list[list[Recalled]] = [[] for _ in slices]
    for each in recalled if slices else ():
        chunks = sorted(starts.get(each.finding.path, [(0, 0)]))
        before = [chunk for chunk in chunks if chunk[0] <= (each.finding.line or 0)]
        shares[max(before, default=chunks[0])[1]].append(each)

    withheld = {change.path for change in capture.manifest.changes if change.left_out in ("excluded", "withheld")}
    recalls = []
    for share in shares:
        showable = [each for each in share if each.finding.path not in withheld and each.finding.path not in hidden]
        recalls.append(_recall(share, showable, room))
    return recalls


def _recall(assigned: list[Recalled], showable: list[Recalled], room: int) -> Recall:
    headings = (_CLOSABLE, _STANDING, _GONE, _DISMISSED)
    ordered = sorted(showable, key=lambda each: (headings.index(_heading(each)), gravest_first(each.finding)))
    lines = [_INTRODUCTION]
    shown: list[Recalled] = []
    for each in ordered:
        entry = [_entry(each)] if shown and _heading(shown[-1]) == _heading(each) else [_heading(each), _entry(each)]
        room -= estimate_tokens("\n".join(entry))
        if room < 0:
            lines.append(f"There is no room for {len(ordered) - len(shown)} more, which stay as they are.")
            break
        lines += entry
        shown.append(each)
    return Recall(assigned, shown, "\n".join(lines) if ordered else "")


def _heading(recalled: Recalled) -> str:
    if recalled.decision:
        return _DISMISSED
    if recalled.is_gone:
        return _GONE
    return _CLOSABLE if recalled.is_closable else _STANDING


def _entry(recalled: Recalled) -> str:
    finding = recalled.finding
    place = short_path(finding.path)
    if number := finding.line or finding.source_line:
        place += f":{number}"
    entry = f"- {finding.id}, {finding.severity or 'unrated'}, at {place}: {_short(finding.body)}"
    if recalled.decision:
        entry += f" The person's reason: {_short(recalled.decision.reason)}"
    return entry


def _short(text: str) -> str:
    return shorten(show_line(text), _TEXT_BYTES)
