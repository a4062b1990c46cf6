"""`draft` and `review`."""

import asyncio
import signal
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from evidence_bridge.reports import markdown, terminal
from evidence_bridge.reports.plan import show_plan
from evidence_bridge.reports.sarif import sarif
from evidence_bridge.reports.verdict import Verdict
from evidence_bridge.stages.coverage import limitations
from evidence_bridge.stages.outputs import SEVERITIES, Publication, Review, Severity
from evidence_bridge.stages.planning import overview
from evidence_bridge.stages.result import StageResult
from evidence_bridge.stages.stage import Stage, StageOptions
from evidence_bridge.turns.environment import provider
from evidence_bridge.turns.models import ModelChoice, choose_model
from evidence_bridge.turns.runtime import load_sdk, started
from evidence_bridge.turns.turn import cancelled, cause_of, outcome_of
from evidence_server.cli.main import EXIT_CANCELLED, EXIT_ERROR, EXIT_GATE, launching
from evidence_server.cli.sources import SourceOptions, emit, with_source
from evidence_server.errors import EvidenceError
from evidence_server.escapes import json_text, show_line
from evidence_server.limits import LIMITS
from evidence_server.storing.evidence import Evidence

_DRAFT_FORMATS = {"text": terminal.publication, "commit": terminal.commit_message, "markdown": markdown.publication}
_REVIEW_FORMATS: dict[str, Callable[[Verdict], str]] = {
    "text": terminal.review,
    "markdown": markdown.review,
    "sarif": sarif,
    "github": markdown.github,
}
_DEFAULTS = StageOptions()
_SECONDS = click.FloatRange(0, 10**7, min_open=True)


def _read_instructions(_context: click.Context, _option: click.Parameter, path: Path | None) -> str | None:
    if path is None:
        return None
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(LIMITS.instructions_chars + 1)
    except (OSError, UnicodeError) as error:
        raise click.BadParameter(f"cannot read it as UTF-8 text: {error}") from error
    if not text.strip() or len(text) > LIMITS.instructions_chars:
        raise click.BadParameter(f"it must hold 1 to {LIMITS.instructions_chars} characters")
    return text.strip()


def _stage_options(formats: list[str]) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    options = (
        click.option("--format", "form", type=click.Choice([*formats, "json"]), default="text", show_default=True),
        click.option("--model", metavar="ID", help="See `evidence models`. [default: COPILOT_MODEL]"),
        click.option("--effort", metavar="LEVEL", help="The reasoning effort."),
        click.option("--max-prompt-tokens", metavar="N", type=click.IntRange(1), help="The model's prompt limit."),
        click.option(
            "--instructions", metavar="FILE", type=Path, callback=_read_instructions, help="Replaces the task."
        ),
        click.option(
            "--timeout", metavar="S", type=_SECONDS, default=_DEFAULTS.timeout, show_default=True, help="The deadline."
        ),
        click.option(
            "--idle-timeout",
            metavar="S",
            type=_SECONDS,
            default=_DEFAULTS.idle_timeout,
            show_default=True,
            help="The longest silence from the model.",
        ),
        click.option("--sealed", is_flag=True, help="Give the model the evidence alone, and no source files."),
        click.option("--events", metavar="FILE", type=Path, help="The event log. [default: beside the store]"),
    )

    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


@click.command(epilog="Example: evidence draft --staged --format commit | git commit -F -")
@_stage_options(list(_DRAFT_FORMATS))
@with_source
def draft(source: SourceOptions, form: str, **given: Any) -> int:
    """Have Copilot draft commit and pull-request text."""
    result, evidence = _run(source, given, reviewing=False)
    if form == "json":
        emit(json_text(result.model_dump(), 2))
    elif isinstance(result.output, Publication):
        emit(_DRAFT_FORMATS[form](result.output))
    if evidence and not result.error:
        for gap in limitations(evidence.manifest, result.coverage):
            click.echo(gap, err=True)
    return _finish(result)


@click.command(epilog="Example: evidence review --base main --fail-on high --require-complete")
@_stage_options(list(_REVIEW_FORMATS))
@click.option("--plan", is_flag=True, help="Print the slices and their estimated tokens; call no model.")
@click.option(
    "--jobs", metavar="N", type=click.IntRange(1), default=_DEFAULTS.jobs, show_default=True, help="Sessions at a time."
)
@click.option(
    "--max-sessions",
    metavar="N",
    type=click.IntRange(1),
    default=_DEFAULTS.max_sessions,
    show_default=True,
    help="Slices past this many are reported as unread.",
)
@click.option("--include-generated", is_flag=True, help="Make generated files required reading.")
@click.option("--fail-on", type=click.Choice(SEVERITIES), help="Exit 3 on a finding of this severity or higher.")
@click.option("--require-complete", is_flag=True, help="Exit 3 if the review is incomplete.")
@with_source
def review(
    source: SourceOptions, form: str, plan: bool, fail_on: Severity | None, require_complete: bool, **given: Any
) -> int:
    """Have Copilot review a change of any size."""
    if plan:
        if fail_on or require_complete or form not in ("text", "json"):
            raise click.UsageError("--plan reviews nothing, so it takes no gate, and prints only text or json")
        stage = Stage(source.open(), StageOptions(**given), reviewing=True)
        model = asyncio.run(_model_for_plan(stage))
        planned = stage.make_plan(overview(stage.evidence, model.prompt_limit), model.prompt_limit)
        emit(show_plan(stage.evidence, planned, model, as_json=form == "json"))
        return 0
    result, evidence = _run(source, given, reviewing=True)
    if form == "json":
        emit(json_text(result.model_dump(), 2))
    elif evidence or form != "text":
        emit(_REVIEW_FORMATS[form](Verdict.of(result, evidence)))
    if form == "github" and evidence and not evidence.manifest.source.head:
        click.echo("warning: this source has no head commit, so the review is pinned to none", err=True)
    status = _finish(result)
    if isinstance(output := result.output, Review):
        worst = max((finding.rank for finding in (*output.findings, *output.unplaced)), default=-1)
        if fail_on and worst >= SEVERITIES.index(fail_on):
            click.echo(f"gate failed: there is a finding of severity {SEVERITIES[worst]}", err=True)
            status = EXIT_GATE
        if require_complete and not output.complete:
            click.echo("gate failed: the review is incomplete", err=True)
            status = EXIT_GATE
    return status


def _run(source: SourceOptions, given: dict[str, Any], *, reviewing: bool) -> tuple[StageResult, Evidence | None]:
    options = StageOptions(repo=source.checkout, exclude=source.exclude, cancel=asyncio.Event(), **given)
    try:
        with launching():
            evidence = source.open()
            if evidence.manifest.changes:
                load_sdk()
    except (EvidenceError, KeyboardInterrupt) as failure:
        error = failure if isinstance(failure, EvidenceError) else cancelled()
        if error.code == "invalid_arguments":
            raise
        return StageResult(manifest=source.manifest, outcome=outcome_of(error), error=cause_of(error)), None
    result = asyncio.run(_attended(Stage(evidence, options, reviewing=reviewing)))
    if result.output and options.repo and not (options.sealed or result.source_access):
        click.echo(
            "note: the checkout is not exactly this change's new side, so no source files were offered", err=True
        )
    return result, evidence


async def _attended(stage: Stage) -> StageResult:
    """Run a stage as a foreground job: signals cancel it, and a terminal shows its progress."""
    assert stage.options.cancel is not None
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            asyncio.get_running_loop().add_signal_handler(number, stage.options.cancel.set)
    if not sys.stderr.isatty():
        return await stage.run()
    from evidence_bridge.cli.progress import show_progress

    progress = asyncio.create_task(show_progress(stage))
    try:
        return await stage.run()
    finally:
        progress.cancel()


async def _model_for_plan(stage: Stage) -> ModelChoice:
    options = stage.options
    wanted = (options.model, options.effort, options.max_prompt_tokens)
    if not provider() and not options.max_prompt_tokens:
        try:
            async with started(stage.evidence.folder.parent) as runtime:
                return await runtime.choose(*wanted)
        except EvidenceError as error:
            if error.code == "model_unavailable":
                raise
            click.echo(f"warning: the prompt limit is estimated: {error.message}", err=True)
    return choose_model(None, *wanted)


def _finish(result: StageResult) -> int:
    if result.events.path and not result.events.whole:
        click.echo(show_line(f"warning: the event log {result.events.path} is incomplete"), err=True)
    if result.outcome == "no_changes":
        click.echo("no changes", err=True)
    if not result.error:
        return 0
    click.echo(f"error: {result.error}", err=True)
    return EXIT_CANCELLED if result.outcome == "cancelled" else EXIT_ERROR
