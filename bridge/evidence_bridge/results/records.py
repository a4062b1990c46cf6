"""The stored records of a review's slices, files, settings and places, which outlast its capture.

Saved reviews depend on every name and meaning here. None holds source text, beyond what the findings quote.
"""

from collections.abc import Set
from dataclasses import dataclass, field, replace
from typing import Literal, Self

from evidence_bridge.findings.digests import LONG_DIGITS, digest
from evidence_bridge.findings.record import Finding
from evidence_bridge.tools.masks import MaskedLine, Side
from evidence_server.host import Change


@dataclass(frozen=True)
class Anchor:
    """A line of a file's new side."""

    path: str
    line: int


# Readers of SARIF drop a result with no file, so when no changed path is known we name one that most repositories have.
LAST_RESORT = Anchor("README.md", 1)


@dataclass(frozen=True)
class Place:
    """What the formats need to know of where a finding lies. The first four fields are the finding's own.

    `text_hash` is of the line's text, so it survives shifted lines. `in_github_diff` means within three lines of a
    changed one. `anchor` is the line itself if the new side has it, else the nearest that a reader of the diff sees.
    GitLab also asks for an unchanged line's `old_line`, and a renamed file's `old_path`.
    """

    path: str
    side: Side | None
    line: int | None
    source_line: int | None
    anchor: Anchor
    text_hash: str | None = None
    in_github_diff: bool = False
    old_line: int | None = None
    old_path: str | None = None


def place_key(item: Finding | Place) -> tuple[str, Side | None, int | None, int | None]:
    """Return a key that is equal for a finding and its `Place`."""
    return item.path, item.side, item.line, item.source_line


@dataclass(frozen=True)
class Verdict:
    """What a session said of its slice as a whole."""

    complete: bool
    limitations: list[str]
    summary: str


@dataclass(frozen=True, kw_only=True)
class SliceRecord:
    """One slice: what it had to read, what arrived, what its session concluded, and whether that failed.

    `origin` is `resumed` if a saved review of the same files finished it, and `carried` for the files that are
    skipped after a push. A slice that has yet to run has no `verdict`.
    """

    required: list[int]
    origin: Literal["planned", "resumed", "carried"] = "planned"

    delivered: list[int] = field(default_factory=list)
    folded: int = 0
    references: dict[int, list[int]] = field(default_factory=dict)  # by chunk, those that it was shown as referring to
    media: list[int] = field(default_factory=list)  # chunks whose embedded media was folded
    masked: list[MaskedLine] = field(default_factory=list)
    history_losses: list[Literal["truncated", "compacted", "prompt_cut"]] = field(default_factory=list)
    tool_calls: int = 0
    ran_short: bool = False  # whether the token budget refused it anything

    verdict: Verdict | None = None
    failed: bool = False

    @property
    def finished(self) -> bool:
        return self.verdict is not None and not self.failed

    def answers_for(self, required: Set[int]) -> set[int]:
        """Return the chunks that count as read by it. Of the review's `required` ones, those are only its own."""
        return set(self.delivered) - (required - set(self.required))


@dataclass(frozen=True)
class FileRecord:
    """One changed path, in the order that numbers the chunks. `fingerprint` covers its patch and its blobs."""

    path: str
    chunks: int
    fingerprint: str
    generated: bool
    left_out: str | None

    @classmethod
    def of(cls, change: Change) -> Self:
        """Return a change's record. Two have one fingerprint only if their patch, blobs and labels are the same."""
        facts = [
            *(change.path, change.old_path, change.status, change.labels, change.reason, change.binary),
            *(change.old_mode, change.new_mode, change.old_id, change.new_id),
            [change.withheld_hash] if change.withheld_hash else [chunk.hash for chunk in change.chunks],
        ]
        return cls(change.path, len(change.chunks), digest(facts, LONG_DIGITS), change.generated, change.left_out)


@dataclass(frozen=True, kw_only=True)
class Settings:
    """What must be the same for one review to reuse another's reading, `base` apart."""

    base: str | None
    model: str | None
    effort: str | None
    task: str  # a hash, as is the next
    conventions: str
    exclude: list[str]
    sealed: bool
    include_generated: bool
    source_access: bool
    include_credentials: bool = False
    only: list[str] = field(default_factory=list)

    def concealed(self) -> Self:
        """Return them with a digest in place of each text that can name a private path, for a public place."""

        def conceal(text: str) -> str:
            return text if text.startswith("digest:") else f"digest:{digest([text])}"

        return replace(self, model=self.model and conceal(self.model), exclude=list(map(conceal, self.exclude)))


@dataclass(frozen=True)
class SavedReview:
    """What a review read and under which settings, from which `--since` knows what it may skip.

    A run that ends before it has a plan hands on the one that it was given, so `manifest` can be an older token.
    """

    manifest: str
    settings: Settings
    files: list[FileRecord]
    slices: list[SliceRecord]


@dataclass(frozen=True, kw_only=True)
class Locations:
    """Where a review's findings lie, so that every format can be made without the capture.

    `head` is the reviewed commit, if there is one. `head_is_test_merge` means that it is the merge which GitHub makes
    to test a pull request. `anchor` is a line of the change for whatever has no place of its own.
    """

    head: str | None = None
    head_is_test_merge: bool = False
    anchor: Anchor | None
    places: list[Place] = field(default_factory=list)
