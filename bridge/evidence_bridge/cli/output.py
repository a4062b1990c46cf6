"""Prints a result on stdout, and notes and warnings on stderr."""

from collections.abc import Callable, Iterable
from os import PathLike
from pathlib import Path
from typing import Any

import click

from evidence_bridge.credentials import Credentials
from evidence_bridge.reports import github_review
from evidence_bridge.reports.content import Content, cost_line
from evidence_bridge.reports.formats import is_draft, render
from evidence_bridge.reports.patch import patches_of
from evidence_bridge.results.gaps import MASKED, UNREAD, UNREAD_GENERATED, capture_gaps, labelled_values, notice_gaps
from evidence_bridge.results.outputs import Publication
from evidence_bridge.results.places import Diffs
from evidence_bridge.results.result import StageResult
from evidence_bridge.results.unseen import unseen_gaps, unseen_in_capture
from evidence_bridge.results.upgrade import located
from evidence_server import Evidence, EvidenceError
from evidence_server.cli.sources import emit
from evidence_server.host import Checkout, describe_source, platforms, show_line


def format_option(formats: Iterable[str]) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    choice = click.Choice([*dict.fromkeys(formats), "json"])
    return click.option("--format", "form", type=choice, default="text", show_default=True)


def tell(text: str) -> None:
    """Write a line for the operator on stderr, escaped and without any of our own keys."""
    click.echo(show_line(Credentials.of_process().hide(text)), err=True)


def print_result(
    result: StageResult,
    form: str,
    evidence: Evidence | None,
    repo: str | PathLike[str] | None = None,
    *,
    can_choose_change: bool = True,
) -> None:
    """Print the result on stdout, and on stderr whatever its format has no place for. A patch is for `repo`."""
    if form == "patch" and not is_draft(result, "text"):
        _print_patch(result, evidence, Checkout.root_of(Path(repo or ".")))
    elif text := render(result, form, evidence):
        emit(text)
    if form == "github" and (warning := github_review.warning(located(result, evidence).locations)):
        tell(f"warning: {warning}")
    if isinstance(result.output, Publication):
        _tell_what_a_draft_missed(result, evidence)
    if form == "gitlab":
        tell(cost_line(result.usage))
    for file in result.conventions.left_out:
        tell(f"note: the conventions in {file.path} were left out: {file.reason}")
    if result.events.path and not result.events.whole:
        tell(f"warning: the event log {result.events.path} is incomplete")
    if result.outcome == "no_changes":
        tell(_no_changes(result, evidence, can_choose_change))


def _tell_what_a_draft_missed(result: StageResult, evidence: Evidence | None) -> None:
    unread = result.coverage.unread
    gaps = UNREAD.about(entry.path for entry in unread if not entry.generated)
    gaps += UNREAD_GENERATED.about(entry.path for entry in unread if entry.generated)
    gaps += MASKED.about(entry.path for entry in result.coverage.masked)
    if evidence:
        manifest = evidence.manifest
        gaps += unseen_gaps(unseen_in_capture(manifest)) + capture_gaps(manifest)
        gaps += labelled_values(Diffs(evidence).labelled_lines(manifest.changes))
    else:
        gaps += notice_gaps(result.notices)
    for gap in gaps:
        tell(gap.text)
    if evidence is None:
        tell("note: without the capture, any binary, excluded or withheld paths cannot be listed")


def _print_patch(result: StageResult, evidence: Evidence | None, root: Path) -> None:
    content = Content(result, evidence)
    if evidence is None and any(item.suggestion for item in content.items):
        raise EvidenceError("evidence_missing", "a patch needs the review's capture. Give --store, or review again")
    tell(content.headline)
    patches = patches_of(content.items, content.diffs, root, tell)
    if patches:
        emit("".join(patches.values()).removesuffix("\n"))
    if not all(path.is_relative_to(Path.cwd().resolve()) for path in patches):
        tell(f"warning: git skips files outside the current folder, so use: git -C {platforms.quoted(str(root))} apply")


def _no_changes(result: StageResult, evidence: Evidence | None, can_choose_change: bool) -> str:
    if evidence is None or result.stage != "review":
        return "no changes"
    source = evidence.manifest.source
    text = f"no changes in {describe_source(source, evidence.secrets)}"
    if evidence.manifest.changes:
        return f"{text} match --only {', '.join(result.coverage.only)}"
    if source.kind in ("worktree", "staged") and not (source.commits or source.base_name):
        return f"{text}. For a branch's commits give --branch, or for the last one --commit HEAD"
    if source.kind == "range" and can_choose_change:
        return f"{text}. For work that is not committed add --uncommitted, or for one commit give --commit REV"
    return text
