"""Findings from several messages and sessions as one list, and which of them a saved review already reported."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from blake3 import blake3

from evidence_bridge.results.outputs import Finding, Review
from evidence_bridge.results.records import Place, Reported, place_key


def text_hash(text: str) -> str:
    """A short hash that ignores the amount of white space."""
    return blake3(" ".join(text.split()).encode()).hexdigest(8)


def _words_hash(finding: Finding) -> str:
    return text_hash(finding.body.casefold().rstrip().rstrip("."))


def distinct(findings: Iterable[Finding]) -> list[Finding]:
    """Findings with the same place and words count once, at their highest severity. The gravest come first."""
    kept: dict[object, Finding] = {}
    for finding in sorted(findings, key=_gravest_first):
        side = finding.side if finding.line else None
        kept.setdefault((finding.path, finding.line, side, finding.source_line, _words_hash(finding)), finding)
    return list(kept.values())


def _gravest_first(finding: Finding) -> tuple[int, str, int]:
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


def as_reported(findings: Sequence[Finding], places: Iterable[Place]) -> list[Reported]:
    """The findings, in order, in the form in which a later review compares its own with them."""
    line_hashes = {place_key(place): place.text_hash for place in places}
    reported = []
    for finding in findings:
        words = _words_hash(finding)
        # A finding on no line can be known again only by its words.
        line = line_hashes.get(place_key(finding)) or words
        reported.append(Reported(finding.path, line, words, finding.rank))
    return reported


def mark_repeated(findings: Sequence[Finding], places: Iterable[Place], earlier: Iterable[Reported]) -> list[Finding]:
    """Pair findings, one to one, with earlier ones on the same path and line text that were at least as grave."""
    unpaired: defaultdict[tuple[str, str], list[Reported]] = defaultdict(list)
    for old in sorted(earlier, key=lambda old: old.rank):
        unpaired[old.path, old.text_hash].append(old)

    current = as_reported(findings, places)
    repeated: set[int] = set()
    # Those with the same words pair first, so that a new finding on the same line is not taken for the old one.
    for same_words in (True, False):
        for index, new in enumerate(current):
            candidates = unpaired[new.path, new.text_hash]
            fitting = [old for old in candidates if old.rank >= new.rank]
            if same_words:
                fitting = [old for old in fitting if old.words_hash == new.words_hash]
            if fitting and index not in repeated:
                candidates.remove(fitting[0])
                repeated.add(index)
    return [finding.model_copy(update={"repeated": index in repeated}) for index, finding in enumerate(findings)]
