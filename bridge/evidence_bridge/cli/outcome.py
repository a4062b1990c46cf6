"""Printing a result, and turning it into an exit status. The gates only read what the review concluded."""

import os
from dataclasses import dataclass

import click

from evidence_bridge.credentials import Credentials
from evidence_bridge.reports.formats import is_draft, render
from evidence_bridge.results.gaps import unseen
from evidence_bridge.results.outputs import SEVERITIES, Review, Severity
from evidence_bridge.results.result import StageResult, all_findings
from evidence_server import Evidence
from evidence_server.cli.main import EXIT_ERROR, EXIT_GATE
from evidence_server.cli.sources import emit
from evidence_server.host import escapes


@dataclass(frozen=True)
class Gates:
    """What a review must pass. False if nothing."""

    fail_on: Severity | None = None
    require_complete: bool = False

    def __bool__(self) -> bool:
        return bool(self.fail_on) or self.require_complete


def tell(text: str) -> None:
    """A line for the operator, on stderr."""
    click.echo(escapes.show_line(Credentials(os.environ).hide(text)), err=True)


def print_result(result: StageResult, form: str, evidence: Evidence | None) -> None:
    """The result on stdout, and on stderr whatever its format has no place for."""
    rendered = render(result, form, evidence)
    if rendered.text:
        emit(rendered.text)
    for warning in rendered.warnings:
        tell(f"warning: {warning}")
    if is_draft(result, form) and not result.error:
        _tell_what_a_draft_missed(result, evidence)
    for file in result.conventions.left_out:
        tell(f"note: the conventions in {file.path} were left out: {file.reason}")
    if result.events.path and not result.events.whole:
        tell(f"warning: the event log {result.events.path} is incomplete")
    if result.outcome == "no_changes":
        tell("no changes")


def _tell_what_a_draft_missed(result: StageResult, evidence: Evidence | None) -> None:
    for limitation in unseen(result.coverage, evidence.manifest if evidence else None, result.notices):
        tell(limitation)
    if result.output and evidence is None:
        tell("note: without the capture, any binary, excluded or withheld paths cannot be listed")


def exit_status(result: StageResult, gates: Gates) -> int:
    """0 only for a stage that finished and passes the gates. Says why not on stderr."""
    if result.error:
        tell(f"error: {result.error}")
        return EXIT_ERROR
    if not isinstance(result.output, Review):
        return 0
    status = 0
    worst = max((finding.rank for finding in all_findings(result)), default=-1)
    if gates.fail_on and worst >= SEVERITIES.index(gates.fail_on):
        tell(f"gate failed: there is a finding of severity {SEVERITIES[worst]}")
        status = EXIT_GATE
    if gates.require_complete and not result.output.complete:
        tell("gate failed: the review is incomplete")
        status = EXIT_GATE
    return status
