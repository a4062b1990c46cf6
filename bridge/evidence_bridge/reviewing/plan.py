"""A review's plan: what must be read, what a saved review answers for, and the slices that remain.

Nothing here calls a model.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import partial

from evidence_bridge.findings.digests import LONG_DIGITS, digest
from evidence_bridge.results.gaps import Gap, limitation
from evidence_bridge.results.records import FileRecord, SavedReview, Settings, SliceRecord
from evidence_bridge.reviewing import prompts, reuse
from evidence_bridge.reviewing.conclusion import skipped_chunks, slice_gaps
from evidence_bridge.reviewing.earlier_findings import EarlierFindings, Share
from evidence_bridge.reviewing.slicer import Costs, Slicer
from evidence_bridge.reviewing.textless_changes import list_textless
from evidence_bridge.stages.briefing import SLICE_TOKENS, Briefing, overview_text
from evidence_bridge.stages.options import StageOptions
from evidence_bridge.tools.window import estimate_tokens
from evidence_bridge.turns.models import ModelChoice
from evidence_bridge.turns.session import new_session_id
from evidence_server.host import paragraphs, show_line

# Of the window, for the findings that a session is to check again. It comes out of the room for looking round.
_EARLIER_FINDINGS_SHARE = 0.08
# The same for the changes with no text, in the first session.
_TEXTLESS_SHARE = 0.05
# However long the operator's own instructions are, they leave a slice this much to read, if the window does.
_LEAST_READING_TOKENS = SLICE_TOKENS // 4
_UNLISTED = limitation("Changes with no text that the model was shown only as a count")


@dataclass(frozen=True, kw_only=True)
class Assignment:
    """A slice that a session must review. `text` joins the session's first prompt.

    `number` counts from 1 among the plan's records, of which the carried ones come last.
    `scope` is what a read with no selection covers.
    """

    number: int
    costs: Costs
    scope: list[int]
    text: str
    share: Share
    session: str = field(default_factory=new_session_id)


class Plan:
    """The slices of a review, and what each session is given. It builds on the saved review as far as that is safe.

    `saved.slices` has the records that stand, and an empty one for each of the `assignments`, which its session
    replaces. Those `to_run` are within `--max-sessions`. `total` counts the slices of this version, resumed ones too.
    `skipped` are the chunks that the saved review answers for, and `gaps` are what the plan itself leaves out.
    """

    def __init__(self, earlier: EarlierFindings, options: StageOptions, model: ModelChoice, briefing: Briefing) -> None:
        self._capture = capture = earlier.version.diffs.capture
        self._briefing = briefing
        self.scope = scope = earlier.scope
        textless_room = int(briefing.basis * _TEXTLESS_SHARE)
        findings_room = int(briefing.basis * _EARLIER_FINDINGS_SHARE)
        # The most that any one session can be told besides: all the changes with no text, and all the findings.
        most_told = list_textless(scope.manifest, "", textless_room).text + earlier.shares([[]], findings_room)[0].text
        attention = max(SLICE_TOKENS - briefing.tokens - estimate_tokens(most_told), _LEAST_READING_TOKENS)
        slicer = Slicer(capture, min(briefing.reading_room, attention), model.prompt_limit)

        settings = self._settings(options, model)
        files = [FileRecord.of(change) for change in capture.manifest.changes]
        self.why_not_skipped = reuse.why_nothing_is_skipped(earlier.review, settings, files)
        standing, slices = _divided(None if self.why_not_skipped else earlier.review.saved, files, earlier, slicer)
        # In this order a resumed session is told what it would have been told at first.
        slices.sort(key=list)
        records = standing + [SliceRecord(required=list(costs)) for costs in slices]
        records.sort(key=lambda record: (record.origin == "carried", record.required))
        self.saved = SavedReview(capture.token, settings, files, records)
        self.skipped = sorted(skipped_chunks(scope.required, standing))
        self._carried = {chunk for record in standing if record.origin == "carried" for chunk in record.delivered}
        self.total = sum(record.origin != "carried" for record in records)

        first_overview = self._overview(records[0].required if self.total else [])
        textless = list_textless(scope.manifest, first_overview, textless_room)
        shares = earlier.shares([list(costs) for costs in slices], findings_room)
        numbers = [number for number, record in enumerate(records, 1) if record.origin == "planned"]
        self.assignments = list(map(partial(self._assignment, textless.text), numbers, slices, shares))
        self.to_run = self.assignments[: options.max_sessions]

        self.gaps = earlier.not_given(shares) + _UNLISTED.about(textless.unlisted)
        if len(slices) > options.max_sessions:
            self.gaps.append(Gap(f"--max-sessions allowed {len(self.to_run)} of the {len(slices)} slices", "Raise it"))

    def _settings(self, options: StageOptions, model: ModelChoice) -> Settings:
        manifest, briefing = self._capture.manifest, self._briefing
        return Settings(
            base=manifest.source.base,
            model=model.id,
            effort=model.effort,
            task=digest([briefing.task, *(tool.name for tool in options.tools)], LONG_DIGITS),
            conventions=digest([briefing.conventions_text], LONG_DIGITS),
            exclude=sorted({*map(show_line, options.exclude), *manifest.private_patterns}),
            sealed=options.sealed,
            include_generated=options.include_generated,
            source_access=briefing.source_access,
            include_credentials=options.include_credentials,
            only=self.scope.only,
        )

    def _overview(self, chunks: Iterable[int]) -> str:
        """Return the overview for the session that must read these chunks."""
        paths = {self._capture.owner(number).path for number in chunks}
        return overview_text(self._capture, self._briefing.basis, paths)

    def _assignment(self, textless: str, number: int, costs: Costs, share: Share) -> Assignment:
        chunks = required = list(costs)
        texts = [self._overview(required)]
        if self.total > 1:
            texts.append(prompts.slice_assignment(number, self.total, required))
        else:
            chunks = sorted(self.scope.chunks - self._carried)
            if self.scope.only:
                texts.append(prompts.only_assignment(chunks))
            if generated := {chunk for chunk in chunks if self._capture.owner(chunk).generated}:
                texts.append(prompts.generated_assignment(required, generated))
        if self._carried:
            texts.append(prompts.push_assignment(required))
        if number == 1:
            texts.append(textless)
        text = paragraphs(*texts, share.text)
        return Assignment(number=number, costs=costs, scope=chunks, text=text, share=share)


def _divided(
    saved: SavedReview | None, files: list[FileRecord], earlier: EarlierFindings, slicer: Slicer
) -> tuple[list[SliceRecord], list[Costs]]:
    """Return the records of the saved review that stand, and the slices that are to be read."""
    scope = earlier.scope
    if not earlier.needs_a_model:
        return [], []
    if saved and saved.files == files and not earlier.to_give:
        return _resumed(saved, slicer)
    read_again = earlier.required_reading()
    carried = reuse.carried(saved, files, scope.required, read_again) if saved else []
    to_read = scope.required.difference(*(record.delivered for record in carried)) | read_again
    return carried, slicer.slices(sorted(to_read))


def _resumed(saved: SavedReview, slicer: Slicer) -> tuple[list[SliceRecord], list[Costs]]:
    """Return the saved slices again. One is divided further only if the window has become too small for it."""
    standing = []
    slices = []
    for record in saved.slices:
        if slice_gaps(record):
            slices += slicer.slices(record.required)
        else:
            standing.append(record if record.origin == "carried" else replace(record, origin="resumed"))
    return standing, slices
