"""What a CI system shows of a review beside its comments: a job's summary, annotations, SARIF and Code Quality."""

import os
import secrets
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from evidence_bridge.reports import comment_text
from evidence_bridge.reports.content import Content
from evidence_bridge.reports.formats import report
from evidence_bridge.results.result import StageResult
from evidence_server import Evidence

# GitHub drops a job's summary of more than 1 MiB whole, and a character takes up to four bytes.
_SUMMARY_CHARS = 250_000
_CODE_QUALITY = "gl-code-quality-report.json"


@contextmanager
def plain_log(form: str) -> Iterator[None]:
    """Keep the runner from obeying what is printed meanwhile, which holds text from the change and the model."""
    token = secrets.token_hex()
    _command(f"::stop-commands::{token}", form)
    try:
        yield
    finally:
        _command(f"::{token}::", form)


def write_job_reports(result: StageResult, form: str, evidence: Evidence | None, *, annotate: bool) -> None:
    """Write each report for which this job's variables name a place. `form` is the format that stdout has."""
    if annotate:
        _command(report(result, "annotations", evidence=evidence), form)
    if summary := os.environ.get("GITHUB_STEP_SUMMARY"):
        _append(summary, comment_text.body(Content(result, evidence), "", _SUMMARY_CHARS))
    if outputs := os.environ.get("GITHUB_OUTPUT"):
        folder = Path(tempfile.mkdtemp(prefix="evidence-", dir=os.environ.get("RUNNER_TEMP")))
        for output, kind in (("result", "json"), ("sarif", "sarif")):
            _append(folder / f"review.{kind}", report(result, kind, evidence=evidence))
            _append(outputs, f"{output}={folder / f'review.{kind}'}")
    if checkout := os.environ.get("CI_PROJECT_DIR"):
        # GitLab uploads only from the checkout, where the change may have put a link by this name.
        Path(checkout, _CODE_QUALITY).unlink(missing_ok=True)
        _append(Path(checkout, _CODE_QUALITY), report(result, "gitlab", evidence=evidence))


def _command(text: str, form: str) -> None:
    """Print workflow commands in Actions. They go to stderr if stdout has a format for programs."""
    is_in_actions = "GITHUB_ACTIONS" in os.environ or "GITHUB_OUTPUT" in os.environ
    if is_in_actions:
        click.echo(text, err=form != "text")


def _append(path: str | Path, text: str) -> None:
    with open(path, "ab") as file:
        file.write(f"{text}\n".encode())
