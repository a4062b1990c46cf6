"""A review's plan: what must be read, what a saved review answers for, and the slices that remain.

Nothing here calls a model.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from blake3 import blake3

from evidence_bridge.results.records import FileRecord, SavedReview, Settings, SliceRecord
from evidence_bridge.reviewing import prompts, reuse
from evidence_bridge.reviewing.checkpoints import Earlier
from evidence_bridge.reviewing.conclusion import Terms, skipped_chunks, slice_gaps
from evidence_bridge.reviewing.earlier_findings import EarlierFindings, Share
from evidence_bridge.reviewing.scope import Scope
from evidence_bridge.reviewing.slicer import Costs, Slicer
from evidence_bridge.reviewing.textless_changes import list_textless
from evidence_bridge.stages.briefing import SLICE_TOKENS, Briefing, overview_text
from evidence_bridge.stages.options import StageOptions
from evidence_bridge.tools.window import estimate_tokens
from evidence_bridge.turns.models import ModelChoice
from evidence_server import Evidence
from evidence_server.host import json_text, paragraphs, show_line

# Of the window, for the findings that a session is to check again. It comes out of the room for looking round.
_EARLIER_FINDINGS_SHARE = 0.08
# The same for the changes with no text, in the first session.
_TEXTLESS_SHARE = 0.05
# However long the operator's own instructions are, they leave a slice this much to read, if the window does.
_LEAST_READING_TOKENS = SLICE_TOKENS // 4


@dataclass(frozen=True, kw_only=True)
class Assignment:
    """A slice that a session must review. `index` is its record's, and `text` joins the session's first prompt.

    `scope` is what a read with no selection covers.
    """

    index: int
    costs: Costs
    scope: list[int]
    text: str
    share: Share


@dataclass(frozen=True, kw_only=True)
class Plan:
    """The slices of a review, and what each session is given.

    `start.slices` has a record for every slice: those that stand, and an empty one for each assignment.
    """

    terms: Terms
    start: SavedReview
    assignments: list[Assignment]
    prompt_tokens: int
    why_not_skipped: str | None

    @property
    def to_run(self) -> list[Assignment]:
        return self.assignments[: self.terms.max_sessions]

    @property
    def skipped(self) -> list[int]:
        """The chunks that the saved review answers for."""
        return sorted(skipped_chunks(self.terms.scope.required, self.start.slices))


@dataclass(frozen=True)
class _Slice:
    """A slice's record, with the tokens of its chunks if it has yet to be run."""

    record: SliceRecord
    costs: Costs | None = None


def plan_review(
    capture: Evidence,
    scope: Scope,
    options: StageOptions,
    *,
    model: ModelChoice,
    briefing: Briefing,
    earlier: Earlier,
    findings: EarlierFindings,
) -> Plan:
    """Plan a review, building on `earlier` as far as that is safe. `findings` are its findings, as they now lie."""
    settings = _settings(capture, scope, options, model, briefing)
    files = [FileRecord.of(change) for change in capture.manifest.changes]
    textless_room = int(briefing.basis * _TEXTLESS_SHARE)
    findings_room = int(briefing.basis * _EARLIER_FINDINGS_SHARE)
    # The most that any one session can be told besides: all the changes with no text, and all the findings.
    most_told = list_textless(scope.manifest, "", textless_room).text + findings.shares([[]], findings_room)[0].text
    attention = max(SLICE_TOKENS - briefing.tokens - estimate_tokens(most_told), _LEAST_READING_TOKENS)
    slicer = Slicer(capture, min(briefing.reading_room, attention), model.prompt_limit)

    why_not_skipped = reuse.why_nothing_is_skipped(earlier.saved, settings, files) if earlier.has_read else None
    saved = None if why_not_skipped else earlier.saved
    read_again = findings.required_reading()
    if not findings.need_a_model and (scope.nothing_to_read or not scope.manifest.changes):
        slices = []
    elif saved and saved.files == files and not findings.to_give:
        slices = _resumed(saved, slicer)
    else:
        carried = reuse.carried(saved, files, scope.required, read_again) if saved else None
        slices = [_Slice(carried)] if carried else []
        to_read = scope.required.difference(carried.delivered if carried else ()) | read_again
        slices += (_Slice(SliceRecord(required=list(costs)), costs) for costs in slicer.slices(sorted(to_read)))

    first = next((each.record.required for each in slices if each.record.origin != "carried"), [])
    textless = list_textless(scope.manifest, _overview(capture, briefing, first), textless_room)
    readings = [each.record.required for each in slices if each.costs is not None]
    shares = findings.shares(readings, findings_room)
    not_given = findings.not_given(shares)
    return Plan(
        terms=Terms(scope=scope, max_sessions=options.max_sessions, unlisted=textless.unlisted, not_given=not_given),
        start=SavedReview(capture.token, settings, files, [each.record for each in slices]),
        assignments=_assignments(capture, briefing, scope, slices, textless.text, shares),
        prompt_tokens=briefing.tokens,
        why_not_skipped=why_not_skipped,
    )


def _settings(
    capture: Evidence, scope: Scope, options: StageOptions, model: ModelChoice, briefing: Briefing
) -> Settings:
    def digest(*texts: str) -> str:
        return blake3(json_text(texts).encode()).hexdigest(16)

    return Settings(
        base=capture.manifest.source.base,
        model=model.id,
        effort=model.effort,
        task=digest(briefing.task, *(tool.name for tool in options.tools)),
        conventions=digest(briefing.conventions_text),
        exclude=sorted({*map(show_line, options.exclude), *capture.manifest.private_patterns}),
        sealed=options.sealed,
        include_generated=options.include_generated,
        source_access=briefing.source_access,
        include_credentials=options.include_credentials,
        only=scope.only,
    )


def _resumed(saved: SavedReview, slicer: Slicer) -> list[_Slice]:
    """Return the saved slices again. One is divided further only if the window has become too small for it."""
    slices: list[_Slice] = []
    for record in saved.slices:
        if slice_gaps(record):
            slices += (_Slice(SliceRecord(required=list(costs)), costs) for costs in slicer.slices(record.required))
            continue
        slices.append(_Slice(record if record.origin == "carried" else replace(record, origin="resumed")))
    return slices


def _overview(capture: Evidence, briefing: Briefing, chunks: Sequence[int]) -> str:
    """Return the overview for the session that must read these chunks."""
    return overview_text(capture, briefing.basis, {capture.owner(number).path for number in chunks})


def _assignments(
    capture: Evidence,
    briefing: Briefing,
    scope: Scope,
    slices: Sequence[_Slice],
    textless: str,
    shares: Sequence[Share],
) -> list[Assignment]:
    carried = {number for each in slices if each.record.origin == "carried" for number in each.record.delivered}
    # Numbered among those that stand too, so that a resumed session is told what it would have been told at first.
    numbered = [index for index, each in enumerate(slices) if each.record.origin != "carried"]
    generated = {number for number in scope.chunks - carried if capture.owner(number).generated}
    assignments: list[Assignment] = []
    for number, index in enumerate(numbered, 1):
        record, costs = slices[index].record, slices[index].costs
        if costs is None:
            continue
        texts = [_overview(capture, briefing, record.required)]
        if len(numbered) > 1:
            chunks = record.required
            texts.append(prompts.slice_assignment(number, len(numbered), chunks))
        else:
            chunks = sorted(scope.chunks - carried)
            if scope.only:
                texts.append(prompts.only_assignment(chunks))
            if generated:
                texts.append(prompts.generated_assignment(record.required, generated))
        if carried:
            texts.append(prompts.push_assignment(record.required))
        if number == 1:
            texts.append(textless)
        share = shares[len(assignments)]
        text = paragraphs(*texts, share.text)
        assignments.append(Assignment(index=index, costs=costs, scope=chunks, text=text, share=share))
    return assignments
