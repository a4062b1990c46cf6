"""When two findings are the same. Ids, `repeated`, dismissals and SARIF's fingerprints all rest on this.

A finding is known by its path and its line's text, which survive shifted lines and new words. One with no line is known
by its words. A graver finding is never the same as a milder one.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Container, Hashable, Sequence, Set
from dataclasses import dataclass
from itertools import count

from evidence_bridge.results.marks import Mark, digest, text_hash
from evidence_bridge.results.outputs import Finding, Review
from evidence_server.host import json_text

_ID_DIGITS = 8


def words_of(finding: Finding) -> str:
    """Equal for texts that differ only in letter case, white space or a last full stop."""
    return text_hash(finding.body.casefold().rstrip().rstrip("."))


@dataclass(frozen=True)
class Marked:
    """A finding with what is known of its place."""

    finding: Finding
    mark: Mark

    @property
    def identity(self) -> tuple[str, bool, str]:
        """Equal for findings that can be the same, in any version of the change."""
        return self.finding.path, self.mark.marker == "-", self.mark.text or words_of(self.finding)

    @property
    def place(self) -> Hashable:
        """Equal for findings on one line of this version. Those with no line must have the same words."""
        return self.identity, self.finding.line, self.finding.source_line

    @property
    def statement(self) -> Hashable:
        """Findings with the same place and words count once."""
        return self.place, words_of(self.finding)


def new_id(stated: Marked, taken: Container[str], equals: int = 0) -> str:
    """The first id for such a finding that no other has. `equals` is how many just like it are known to have one."""
    ids = (digest([*stated.identity, stated.finding.rank, rank])[:_ID_DIGITS] for rank in count(equals + 1))
    return next(each for each in ids if each not in taken)


def pair(stated: Sequence[Marked], known: Sequence[Marked], dismissed: Set[str], taken: Set[str]) -> dict[int, Marked]:
    """For the index of each stated finding that is a known one, that one. No known one is given twice.

    The surest signs come first, so that a new finding on the same line is not taken for the old one. A finding in
    `taken` has been stated in this run already, and pairs only by its id or by the same statement. One in `dismissed`
    pairs only in its own place, so that a dismissal never covers other code.
    """
    is_open = [each for each in known if each.finding.id not in dismissed]
    is_dismissed = [each for each in known if each.finding.id in dismissed]
    free = [each for each in (*is_open, *is_dismissed) if each.finding.id not in taken]
    passes: list[tuple[Callable[[Marked], Hashable], list[Marked]]] = [
        (lambda each: each.finding.id, is_open),
        (lambda each: (each.finding.id, each.place), is_dismissed),
        (lambda each: each.statement, [*is_open, *is_dismissed]),
        (lambda each: each.place, free),
        (lambda each: each.identity, [each for each in free if each.finding.id not in dismissed]),
    ]
    pairs: dict[int, Marked] = {}
    paired: set[str] = set()
    for key, candidates in passes:
        by_key = defaultdict(list)
        for old in sorted(candidates, key=lambda old: (old.finding.id in dismissed, old.finding.rank)):
            by_key[key(old)].append(old)
        for index, new in enumerate(stated):
            for old in by_key[key(new)]:
                if index not in pairs and old.finding.id not in paired and _can_restate(new.finding, old.finding):
                    pairs[index] = old
                    paired.add(old.finding.id)
    return pairs


def _can_restate(new: Finding, old: Finding) -> bool:
    """A milder finding in another file is a new one that was given the wrong id, and must not take the old place."""
    if new.path != old.path and (old.line or old.source_line):
        return new.rank == old.rank
    return new.rank <= old.rank


def fingerprints(findings: Sequence[Marked]) -> list[str]:
    """SARIF's: a hash of each finding's identity, and a number that counts those with that hash down the file."""

    def position(index: int) -> tuple[int, int, str]:
        finding = findings[index].finding
        return finding.line or finding.source_line or 0, -finding.rank, finding.body

    seen: Counter[str] = Counter()
    values = [""] * len(findings)
    for index in sorted(range(len(findings)), key=position):
        finding, mark = findings[index].finding, findings[index].mark
        # Code scanning has stored these values, so their form cannot change.
        value = text_hash(json_text([finding.path, finding.side == "old", mark.text or text_hash(finding.body)]))
        seen[value] += 1
        values[index] = f"{value}:{seen[value]}"
    return values


def gravest_first(finding: Finding) -> tuple[int, str, int]:
    return -finding.rank, finding.path, finding.line or finding.source_line or 0


def unplaced_paragraph(finding: Finding) -> str:
    """How a review's summary repeats a finding that has no line in the diff."""
    severity = finding.severity or "unrated"
    if finding.source_line:
        return f"Outside the diff ({severity}), {finding.path}:{finding.source_line}: {finding.body}"
    return f"Not tied to a line ({severity}), {finding.path}: {finding.body}"


def own_summary(review: Review) -> str:
    """The summary without those paragraphs, for a format that shows every finding by itself."""
    paragraphs = dict.fromkeys(map(unplaced_paragraph, review.unplaced))
    return review.summary.removesuffix("\n\n".join(paragraphs)).rstrip()
