"""Deciding whether a claim that could not be read was stated properly elsewhere in the session.

A finding recovers a claim if nothing in their places differs, and it has the same words or, in a later message,
mostly the same. Sharing a line is not enough, since one line can have two defects. The finding then takes the
claim's severity if that is higher. A rating that we don't know may have meant high, so only a high finding recovers it.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from evidence_bridge.results.claim import Claim
from evidence_bridge.reviewing.severities import gravest

# Comparisons for one session: 200 claims against 1,000 findings, far more than an honest review has. It keeps the
# time linear when a model loops. Claims that are left over stay unreadable.
MAX_COMPARISONS = 200_000
# Only this much of a body or a path is compared, which bounds the cost of one comparison.
_COMPARED_CHARS = 600
# The share of the shorter body's words that a rewording keeps. Less will do if both name the same line.
_SHARED_WORDS = 0.6
_SHARED_WORDS_ON_ONE_LINE = 0.5
_COMMON_WORDS = frozenset(
    re.findall(r"\w+", "the and not but for with this that are was were has have its can will should when from into")
)


@dataclass(frozen=True)
class _Identity:
    text: str
    path: str
    line: int | None


@dataclass(frozen=True)
class Stated:
    """A claim, and the number of the session's message that made it."""

    claim: Claim
    message: int

    @cached_property
    def text(self) -> str:
        """The body without case, spacing or punctuation."""
        return " ".join(re.findall(r"\w+", self.claim.body.casefold()))

    @cached_property
    def identity(self) -> _Identity:
        """What makes two statements the same finding."""
        return _Identity(self.text, self.claim.path, self.claim.line)

    @cached_property
    def words(self) -> frozenset[str]:
        """The body's telling words, cut to their stems."""
        words = self.text[:_COMPARED_CHARS].split()
        return frozenset(word[:5].removesuffix("s") for word in words if len(word) > 2 and word not in _COMMON_WORDS)


@dataclass(frozen=True)
class Recovery:
    """The claims that no finding recovers, and copies of findings at the higher severity that a claim gave them."""

    lost: list[Stated]
    raised: list[Claim]


def recover(stated: Sequence[Stated]) -> Recovery:
    """Match each faulty claim of a session with the finding that restates it."""
    findings = _Findings([entry for entry in stated if not entry.claim.fault])
    lost, raised = [], []
    faulty = [entry for entry in stated if entry.claim.fault]
    repeats = [findings.repeat_of(entry) for entry in faulty]
    for entry, repeat in zip(faulty, repeats, strict=True):
        finding = repeat or findings.rewording_of(entry)
        if finding is None:
            lost.append(entry)
            continue
        severity = gravest([entry.claim.severity, finding.claim.severity])
        if severity != finding.claim.severity:
            raised.append(replace(finding.claim, severity=severity))
    return Recovery(lost, raised)


class _Findings:
    """A session's findings. Each answers for one reworded claim of a message, so two claims cannot become one."""

    def __init__(self, findings: list[Stated]) -> None:
        self._by_text: dict[str, list[Stated]] = defaultdict(list)
        self._first: dict[_Identity, Stated] = {}
        self._latest: dict[_Identity, Stated] = {}
        for finding in findings:
            self._by_text[finding.text].append(finding)
            self._first.setdefault(finding.identity, finding)
            self._latest[finding.identity] = finding
        self._taken: set[tuple[int, _Identity]] = set()  # with the number of the message whose claim took it
        self._comparisons = 0

    def repeat_of(self, faulty: Stated) -> Stated | None:
        """A finding with the claim's very words, from anywhere in the session."""
        if not faulty.text:
            return None
        for finding in self._by_text.get(faulty.text, ()):
            if not self._may_compare():
                break
            # A claim that broke off before its place may be about another place than a finding already made.
            is_same = finding.message > faulty.message or faulty.claim.path
            if is_same and _fits(faulty.claim, finding.claim):
                is_free = self._take(faulty, finding)
                if is_free or faulty.identity == finding.identity:
                    return finding
        return None

    def rewording_of(self, faulty: Stated) -> Stated | None:
        """A later finding that reads like the claim.

        One that had been stated already is another finding, unless the claim is a repeat of it that broke off.
        """
        for finding in self._latest.values():
            if not self._may_compare():
                break
            if finding.message <= faulty.message or not _fits(faulty.claim, finding.claim):
                continue
            first_stated = self._first[finding.identity].message
            is_cut_repeat = first_stated < faulty.message and finding.text.startswith(faulty.text[:_COMPARED_CHARS])
            is_new = first_stated > faulty.message
            is_rating_alone = faulty.claim.is_rating_alone
            may_be_it = is_new or is_cut_repeat or (is_rating_alone and first_stated == faulty.message)
            if may_be_it and _reads_alike(faulty, finding) and self._take(faulty, finding):
                return finding
        return None

    def _take(self, faulty: Stated, finding: Stated) -> bool:
        """Let a finding answer for a claim, unless it already does for another of the same message."""
        pairing = (faulty.message, finding.identity)
        is_free = pairing not in self._taken
        self._taken.add(pairing)
        return is_free

    def _may_compare(self) -> bool:
        self._comparisons += 1
        return self._comparisons <= MAX_COMPARISONS


def _fits(claim: Claim, finding: Claim) -> bool:
    """Whether nothing that can be told of the claim's place or rating rules the finding out."""
    if claim.unknown_rating and finding.severity != "high":
        return False
    if claim.path and not _same_file(claim.path, finding.path):
        return False
    if claim.line is None or claim.line == finding.line:
        return True
    return bool(claim.quote) and claim.quote == finding.quote  # only the number was put right


def _same_file(claimed: str, path: str) -> bool:
    """Whether two paths agree, though one may lack leading folders, or the claim's may have been cut."""
    claimed, path = claimed[-_COMPARED_CHARS:], path[-_COMPARED_CHARS:]
    return path.startswith(claimed) or path.endswith(f"/{claimed}") or claimed.endswith(f"/{path}")


def _reads_alike(faulty: Stated, finding: Stated) -> bool:
    if not faulty.text:
        # With no words to go by, a graver claim must not pass for a milder finding.
        return gravest([faulty.claim.severity, finding.claim.severity]) == finding.claim.severity
    if finding.text.startswith(faulty.text[:_COMPARED_CHARS]):
        return True
    share = _SHARED_WORDS
    if faulty.claim.line is not None:
        share = _SHARED_WORDS_ON_ONE_LINE
    shared = len(faulty.words & finding.words)
    return shared >= max(2, share * min(len(faulty.words), len(finding.words)))
