"""A review's plan: what must be read, what a saved review answers for, and the slices that remain.

Nothing here calls a model.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from blake3 import blake3

from evidence_bridge.results.coverage import chunk_numbers
from evidence_bridge.results.records import FileRecord, SavedReview, Settings, SliceRecord
from evidence_bridge.reviewing import prompts, skipping
from evidence_bridge.reviewing.conclusion import Terms, slice_gaps
from evidence_bridge.reviewing.dividing import Costs, Divider
from evidence_bridge.reviewing.saved import Earlier
from evidence_bridge.reviewing.textless import list_textless
from evidence_bridge.stages.briefing import Briefing
from evidence_bridge.stages.options import StageOptions
from evidence_bridge.turns.models import ModelChoice
from evidence_server import Evidence
from evidence_server.host import Manifest, is_lock_file, json_text, show_line

# Of the window, for the findings that a session is to check again. It comes out of the room for looking round.
_EARLIER_FINDINGS_SHARE = 0.08
# The same for the changes with no text, in the first session.
_TEXTLESS_SHARE = 0.05


@dataclass(frozen=True, kw_only=True)
class Assignment:
    """A slice that a session must review. `index` is its record's, and `text` ends the session's first prompt.

    `scope` is what a read with no selection covers.
    """

    index: int
    costs: Costs
    scope: list[int]
    text: str


@dataclass(frozen=True, kw_only=True)
class Plan:
    """`start.slices` has a record for every slice: those that stand, and an empty one for each assignment."""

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
        chunks: set[int] = set()
        for record in self.start.slices:
            if record.origin == "resumed":
                chunks.update(record.required)
            elif record.origin == "carried":
                chunks.update(record.delivered)
        return sorted(chunks)


@dataclass(frozen=True)
class _Slice:
    record: SliceRecord
    costs: Costs | None = None  # None if it stands


def required_chunks(manifest: Manifest, *, include_generated: bool) -> frozenset[int]:
    """Hand-written text. If none changed, the generated files are the change, so those too, lock files apart."""
    any_hand_written = any(change.chunks and not change.generated for change in manifest.changes)
    required: set[int] = set()
    for change, numbers in zip(manifest.changes, chunk_numbers(manifest.changes).values(), strict=True):
        optional = change.generated and (any_hand_written or is_lock_file(change.path))
        if include_generated or not optional:
            required.update(numbers)
    return frozenset(required)


def plan_review(
    capture: Evidence,
    options: StageOptions,
    model: ModelChoice,
    briefing: Briefing,
    earlier: Earlier | None,
) -> Plan:
    """Plan a review, building on `earlier` as far as that is safe."""
    required = required_chunks(capture.manifest, include_generated=options.include_generated)
    settings = _settings(capture, options, model, briefing)
    files = [FileRecord.of(change) for change in capture.manifest.changes]
    divider = Divider(capture, briefing.reading_room, model.prompt_limit)

    why_not_skipped = skipping.why_nothing_is_skipped(earlier.saved, settings, files) if earlier else None
    saved = earlier.saved if earlier and not why_not_skipped else None
    if saved is None:
        slices = [_Slice(SliceRecord(required=list(costs)), costs) for costs in divider.slices(sorted(required))]
    elif saved.manifest == capture.token:
        slices = _resumed(capture, saved, divider)
    else:
        slices = _after_push(capture, skipping.after_push(saved, files, required), required, divider)

    textless = list_textless(capture, briefing.context, int(model.prompt_limit * _TEXTLESS_SHARE))
    terms = Terms(
        required=required,
        max_sessions=options.max_sessions,
        reported=earlier.reported if earlier else (),
        unlisted=textless.unlisted,
    )
    return Plan(
        terms=terms,
        start=SavedReview(capture.token, settings, files, [each.record for each in slices]),
        assignments=_assignments(capture, slices, textless.text, model.prompt_limit),
        prompt_tokens=briefing.tokens,
        why_not_skipped=why_not_skipped,
    )


def _settings(capture: Evidence, options: StageOptions, model: ModelChoice, briefing: Briefing) -> Settings:
    def digest(*texts: str) -> str:
        return blake3(json_text(texts).encode()).hexdigest(16)

    return Settings(
        base=capture.manifest.source.base,
        model=model.id,
        effort=model.effort,
        task=digest(briefing.task, *(tool.name for tool in options.tools)),
        conventions=digest(briefing.conventions_text),
        exclude=sorted({show_line(pattern) for pattern in options.exclude}),
        sealed=options.sealed,
        include_generated=options.include_generated,
        source_access=briefing.source_access,
        include_credentials=options.include_credentials,
    )


def _resumed(capture: Evidence, saved: SavedReview, divider: Divider) -> list[_Slice]:
    """The saved plan again. A slice is divided further only if the window has become too small for it."""
    slices = []
    for record in saved.slices:
        if not slice_gaps(record):
            slices.append(_Slice(record if record.origin == "carried" else replace(record, origin="resumed")))
            continue
        for costs in divider.slices(record.required):
            again = SliceRecord(
                required=list(costs), to_check=record.to_check, findings=record.findings, places=record.places
            )
            slices.append(_Slice(again, costs))
    return slices


def _after_push(capture: Evidence, push: skipping.Push, required: frozenset[int], divider: Divider) -> list[_Slice]:
    slices = [_Slice(push.carried)] if push.carried else []
    to_read = set(required).difference(push.carried.delivered if push.carried else ())
    # A generated file is optional no longer once a finding lies in it, unless it would take several sessions.
    named = {earlier.finding.path for earlier in push.findings}
    for change in capture.manifest.changes:
        numbers = capture.numbers(change)
        if change.generated and change.path in named and len(divider.slices(numbers)) == 1:
            to_read.update(numbers)
    if slices and not to_read and not push.moved:
        return slices

    parts = divider.slices(sorted(to_read))
    paths = [{capture.owner(number).path for number in costs} for costs in parts]
    all_paths = set().union(*paths)
    for index, costs in enumerate(parts):
        to_check = []
        for earlier in push.findings:
            # A finding that concerns no text, such as one on a pure rename, goes to the first slice.
            homeless = index == 0 and earlier.concerns.isdisjoint(all_paths)
            if homeless or not earlier.concerns.isdisjoint(paths[index]):
                to_check.append(earlier.finding)
        slices.append(_Slice(SliceRecord(required=list(costs), to_check=to_check), costs))
    return slices


def _assignments(capture: Evidence, slices: Sequence[_Slice], textless: str, limit: int) -> list[Assignment]:
    carried = {number for each in slices if each.record.origin == "carried" for number in each.record.delivered}
    # Numbered among those that stand too, so that a resumed session is told what it would have been told at first.
    numbered = [index for index, each in enumerate(slices) if each.record.origin != "carried"]
    generated = {number for number in range(1, len(capture.chunks) + 1) if capture.owner(number).generated}
    assignments = []
    for number, index in enumerate(numbered, 1):
        record, costs = slices[index].record, slices[index].costs
        if costs is None:
            continue
        texts = []
        if len(numbered) > 1:
            scope = record.required
            texts.append(prompts.slice_assignment(number, len(numbered), scope))
        else:
            scope = [chunk for chunk in range(1, len(capture.chunks) + 1) if chunk not in carried]
            if generated - carried:
                texts.append(prompts.generated_assignment(record.required, generated - carried))
        if carried:
            texts.append(prompts.push_assignment(record.required))
        if textless and number == 1:
            texts.append(textless)
        if record.to_check:
            texts.append(prompts.earlier_findings(record.to_check, int(limit * _EARLIER_FINDINGS_SHARE)))
        assignments.append(Assignment(index=index, costs=costs, scope=scope, text="\n\n".join(texts)))
    return assignments
