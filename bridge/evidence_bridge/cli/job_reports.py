"""What a CI system shows of a review beside its comments: a job's summary, annotations, SARIF and Code Quality."""

import os
import secrets
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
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


class JobReports:
    """The places for reports that this job's variables name.

    Workflow commands go to stderr unless `commands_on_stdout`, so that they spoil no format for programs.
    """

    def __init__(self, *, commands_on_stdout: bool) -> None:
        self._on_stdout = commands_on_stdout

    @contextmanager
    def plain_log(self) -> Iterator[None]:
        """Keep the runner from obeying what is printed meanwhile, which holds text from the change and the model."""
        token = secrets.token_hex()
        self._command(f"::stop-commands::{token}")
        try:
            yield
        finally:
            self._command(f"::{token}::")

    def write(self, result: StageResult, evidence: Evidence | None, *, annotate: bool) -> None:
        """Write each report for which the job has a place."""
        text_of = partial(report, result, evidence=evidence)
        if annotate:
            self._command(text_of("annotations"))
        if summary := os.environ.get("GITHUB_STEP_SUMMARY"):
            _append(summary, comment_text.body(Content(result, evidence), "", _SUMMARY_CHARS))
        if outputs := os.environ.get("GITHUB_OUTPUT"):
            folder = Path(tempfile.mkdtemp(prefix="evidence-", dir=os.environ.get("RUNNER_TEMP")))
            for output, form in (("result", "json"), ("sarif", "sarif")):
                _append(folder / f"review.{form}", text_of(form))
                _append(outputs, f"{output}={folder / f'review.{form}'}")
        if checkout := os.environ.get("CI_PROJECT_DIR"):
            # GitLab uploads only from the checkout, where the change may have put a link by this name.
            Path(checkout, _CODE_QUALITY).unlink(missing_ok=True)
            _append(Path(checkout, _CODE_QUALITY), text_of("gitlab"))

    def _command(self, text: str) -> None:
        is_in_actions = "GITHUB_ACTIONS" in os.environ or "GITHUB_OUTPUT" in os.environ
        if is_in_actions:
            click.echo(text, err=not self._on_stdout)


def _append(path: str | Path, text: str) -> None:
    with open(path, "ab") as file:
        file.write(f"{text}\n".encode())
