"""The record of one finding, and the public view of it. Saved reviews depend on every name and meaning here."""

from collections.abc import Container
from dataclasses import dataclass
from itertools import count
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from evidence_bridge.findings.digests import ID_DIGITS, digest, text_hash

Severity = Literal["low", "medium", "high"]
SEVERITIES: tuple[Severity, ...] = ("low", "medium", "high")


def rank_of(severity: Severity | Literal["none"] | None) -> int:
    """Return the index in `SEVERITIES`. A finding with no severity counts as medium, and `none` is below them all."""
    if severity == "none":
        return -1
    return SEVERITIES.index(severity or "medium")


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("must not be empty")
    return text


def _unicode(text: str) -> str:
    text.encode()  # JSON can spell a lone surrogate
    return text


Text = Annotated[str, AfterValidator(_unicode)]
Words = Annotated[str, Field(min_length=1), AfterValidator(_not_blank)]


class Frozen(BaseModel):
    """A part of a result that never changes, and whose fields take only their own types."""

    model_config = ConfigDict(frozen=True, strict=True, serialize_by_alias=True, defer_build=True)

    def but(self, **changes: object) -> Self:
        """Return a copy with these fields changed."""
        return self.model_copy(update=changes)

    def fields(self, view: type["Frozen"]) -> dict[str, Any]:
        """Return those of its fields that a base class has."""
        return {name: getattr(self, name) for name in view.model_fields}


class Finding(Frozen):
    """A defect, as people and programs are shown it. Once checked, `line` is null only if the diff has none that fits.

    `also` holds the other words in which it was reported later. `source_line` is a line outside the diff that the
    source confirms. `repeated` means that the saved review had this finding too. `suggestion` is a checked replacement
    for the new side's `line`, or its lines up to `end_line`. Its lines end in a carriage return if those do.
    """

    id: str = ""
    body: Words
    path: Text
    line: int | None
    side: Literal["new", "old"] | None = None
    quote: Text | None = None
    severity: Severity | None = None
    source_line: int | None = None
    repeated: bool = False
    end_line: int | None = None
    suggestion: Text | None = None
    also: list[Words] = []

    @property
    def rank(self) -> int:
        return rank_of(self.severity)

    @property
    def rating(self) -> str:
        """Its severity as it is shown."""
        return self.severity or "unrated"

    @property
    def number(self) -> int | None:
        """Its line's number, in the diff or outside it."""
        return self.line or self.source_line

    @property
    def wordings(self) -> list[str]:
        """Its body, and then each later wording."""
        return [self.body, *self.also]

    @property
    def all_words(self) -> str:
        """Its wordings as one text."""
        return "\n\nAlso reported as: ".join(text.strip() for text in self.wordings)


class Decision(Frozen):
    """A person's dismissal. `comment` names the comment on a pull request that holds it, if one does."""

    by: Text
    reason: Words
    comment: str | None = None


@dataclass(frozen=True)
class Patch:
    """The identity of one version of a change, or of one file's part in it.

    `edits` is a digest of the added and removed lines. `old` and `new` are of the ids of each side's blobs; `new` is
    None if one of those is not known. `hidden` is of the paths whose text was left out.
    """

    edits: str
    old: str | None = None
    new: str | None = None
    hidden: str | None = None

    def is_same(self, other: "Patch | None") -> bool:
        """Return true after a rerun, an empty commit or a clean rebase."""
        if other is None:
            return False
        if self.old == other.old and self.new and other.new:
            return self.new == other.new
        return self.edits == other.edits

    def differs_from(self, other: "Patch") -> bool:
        """Return true only if that is sure. Under other exclusions the same files have other `edits`."""
        is_in_doubt = self.old == other.old and self.hidden != other.hidden and not (self.new and other.new)
        return not self.is_same(other) and not is_in_doubt

    def is_identical(self, other: "Patch | None") -> bool:
        """Return whether the lines round the edits are the same too, as far as is known."""
        return other is not None and (self.new or self.edits) == (other.new or other.edits)


@dataclass(frozen=True)
class Mark:
    """A line of code, as much of it as is needed to find it again in a later version of the change.

    `text` is its `text_hash`, and `marker` is `+`, `-` or a space. `neighbours` are short hashes of the lines round
    it, the nearest first.
    """

    text: str
    marker: str
    number: int
    neighbours: tuple[str, ...] = ()


@dataclass(frozen=True)
class Closing:
    """A model's decision that a finding is fixed, with what is needed to tell whether its code comes back.

    It `is_recent` until a completed review has listed it.
    """

    reason: str
    line_was_gone: bool = False
    file_had_changed: bool = False
    is_recent: bool = True


class Record(Finding):
    """All that is kept of one finding. It is dismissed if it has a `decision`, closed if it has a `closing`, else open.

    `mark` is its line as last seen, and `moved_from` its first file if it has since been shown in another.
    `is_as_dismissed` says whether the lines round a dismissed one are as they were then.

    `judged` and `judged_file` are the change and its own file, as they were when it was last reported or left open by
    a session that read all. `reported_on` is the change as it was at the last report, and `open_on` are the latest
    versions on which it was open.
    """

    model_config = ConfigDict(strict=False)

    decision: Decision | None = None
    closing: Closing | None = None
    mark: Mark | None = None
    moved_from: str | None = None
    is_as_dismissed: bool = True
    judged: Patch | None = None
    judged_file: Patch | None = None
    reported_on: Patch | None = None
    open_on: list[Patch] = []

    @property
    def state(self) -> Literal["open", "closed", "dismissed"]:
        if self.decision:
            return "dismissed"
        return "closed" if self.closing else "open"

    @property
    def paths(self) -> list[str]:
        """Its first file, and then the one that it is shown in, if that is another."""
        return [self.moved_from, self.path] if self.moved_from else [self.path]

    @property
    def line_is_gone(self) -> bool:
        return self.mark is not None and self.number is None


def words_of(text: str) -> str:
    """Return a hash that is equal for texts that differ only in letter case, white space or a last full stop."""
    return text_hash(text.casefold().rstrip().rstrip("."))


def gravest_first(finding: Finding) -> tuple[int, str, int]:
    """The key by which findings are listed."""
    return -finding.rank, finding.path, finding.number or 0


class Ids:
    """A source of new ids. Each follows from its finding's path, line and severity, so two reviews tend to agree."""

    def __init__(self, taken: Container[str]) -> None:
        self._taken = taken
        self._counters: dict[tuple[object, ...], count[int]] = {}

    def new(self, record: Record) -> str:
        """Return the first id for such a finding that is not taken. One with no line goes by its words."""
        mark = record.mark
        is_removed = mark is not None and mark.marker == "-"
        kind = (record.path, is_removed, mark.text if mark else words_of(record.body), record.rank)
        ids = (digest([*kind, number], ID_DIGITS) for number in self._counters.setdefault(kind, count(1)))
        return next(each for each in ids if each not in self._taken)
