"""Where findings lie, for a result that does not say: one from before `locations` was recorded.

With the capture, the places are worked out as a review would have. Without it they are guessed from the findings, and
no guess claims to be in GitHub's diff.
"""

from dataclasses import replace

from evidence_bridge.results.outputs import Finding
from evidence_bridge.results.records import Anchor, Locations, Place
from evidence_bridge.results.result import StageResult, all_findings
from evidence_bridge.reviewing.placing import Placer
from evidence_server import EvidenceError

# Readers of SARIF drop a result with no file, so when no changed path is known we name one that most repositories have.
_LAST_RESORT = Anchor("README.md", 1)


def locations_of(result: StageResult, placer: Placer | None) -> Locations | None:
    """The result's own locations, else those that its capture gives, else None."""
    if result.locations or placer is None:
        return result.locations
    try:
        return placer.locations([_place_as_it_stands(finding, placer) for finding in all_findings(result)])
    except EvidenceError:
        return None  # the capture was damaged or pruned after it was opened


def _place_as_it_stands(finding: Finding, placer: Placer) -> Place:
    # The finding was placed once already. Without its quote it cannot move again.
    _, place = placer.place(finding.model_copy(update={"quote": None}))
    return replace(place, path=finding.path, side=finding.side, line=finding.line, source_line=finding.source_line)


def general_anchor(result: StageResult, locations: Locations | None) -> Anchor:
    """A line for what has none of its own, as likely as can be to lie in the diff."""
    if locations and locations.anchor:
        return locations.anchor
    for finding in all_findings(result):
        if finding.line and finding.side != "old":
            return Anchor(finding.path, finding.line)
    if result.coverage.unread:
        return Anchor(result.coverage.unread[0].path, 1)
    return _LAST_RESORT


def guessed_place(finding: Finding, fallback: Anchor) -> Place:
    """A place from the finding alone: its line on the new side, else line 1 of its file, else `fallback`."""
    line = finding.source_line
    if finding.line and finding.side != "old":
        line = finding.line
    # The path of a finding with no line is the model's word, and may be no path in a repository.
    is_relative_path = not {"", ".", ".."}.intersection(finding.path.split("/"))
    return Place(
        path=finding.path,
        side=finding.side,
        line=finding.line,
        source_line=finding.source_line,
        text_hash=None,
        in_github_diff=False,
        anchor=Anchor(finding.path, line or 1) if is_relative_path else fallback,
    )
