"""The command-line options that choose a change, such as `--base` and `--staged`, and the printing of results."""

import os
import sys
from collections.abc import Callable
from dataclasses import fields, replace
from functools import wraps
from typing import Any

import click

from evidence_server import platforms
from evidence_server.capturing.options import SourceOptions as SourceOptions
from evidence_server.cli.main import tell
from evidence_server.cli.paths import PATH_AS_TEXT
from evidence_server.escapes import show_line
from evidence_server.limits import LIMITS
from evidence_server.manifest import Manifest
from evidence_server.patterns.exclusions import Exclusions
from evidence_server.storing.evidence import Evidence, open_evidence

store_option = click.option(
    "--store",
    metavar="DIR",
    type=PATH_AS_TEXT,
    help="Where captures are kept. [default: EVIDENCE_STORE, else your data folder]",
)
page_bytes_option = click.option(
    "--page-bytes",
    metavar="N",
    type=click.IntRange(LIMITS.min_page_bytes, LIMITS.max_page_bytes),
    default=LIMITS.min_page_bytes,
    help="The largest reply. Every known client delivers the default, and smallest, size whole.",
)
_OPTIONS = (
    click.option("--uncommitted", is_flag=True, help="The working tree: staged, unstaged and untracked. [default]"),
    click.option("--branch", is_flag=True, help="Your commits and the working tree, against the default branch."),
    click.option("--staged", is_flag=True, help="The staged changes."),
    click.option("--commit", metavar="REV", help="One commit, against its first parent."),
    click.option(
        "--base",
        metavar="REV",
        help="The commits since the merge base with REV. With --uncommitted or --staged, those changes too.",
    ),
    click.option("--head", metavar="REV", help="The other end for --base. [default: HEAD]"),
    click.option("--patch", metavar="FILE|-", type=PATH_AS_TEXT, help="A unified diff; needs no repository."),
    click.option("--manifest", metavar="TOKEN", help="A stored capture."),
    click.option("--repo", metavar="DIR", type=PATH_AS_TEXT, help="The repository. [default: the current folder]"),
    click.option("--exclude", metavar="GLOB", multiple=True, help="List these paths without text. Repeatable."),
    click.option("--include-credentials", is_flag=True, help="Show secret values, .env files and their like too."),
    click.option("--context", metavar="N", type=int, help="Unchanged lines around each change. [default: 3]"),
    store_option,
)


def manifest_of(options: SourceOptions) -> tuple[str, Manifest]:
    """The change's token and manifest, captured now unless `--manifest` names it. Warnings go to stderr."""
    if options.manifest is not None:
        evidence = evidence_of(options)
        return evidence.token, evidence.manifest
    from evidence_server.capturing.capture import capture_manifest  # a server starts sooner without it

    if options.patch == "-":
        if sys.stdin is None:
            raise click.UsageError("--patch - needs a standard input, and it is closed")
        options = replace(options, patch=sys.stdin.buffer)
    return capture_manifest(options, warn)


def evidence_of(options: SourceOptions, *, hiding_source: bool = False) -> Evidence:
    """The verified evidence, captured first unless `--manifest` names it.

    A finished capture cannot change, so other source options beside `--manifest` are a usage error.
    A stage sets `hiding_source`: it takes `--exclude` there, to keep paths from its source tools.
    That too is a usage error if the capture holds their text.
    """
    if options.manifest is None:
        token, _ = manifest_of(options)
        return open_evidence(token, store=options.store, include_credentials=options.include_credentials)
    values = (options.commit, options.base, options.head, options.patch, options.context)
    flags = (options.staged, options.uncommitted, options.branch)
    chooses_a_change = any(flags) or any(value is not None for value in values)
    if chooses_a_change or (options.exclude and not hiding_source):
        allowed = f"--store, --repo{', --exclude' if hiding_source else ''} and --include-credentials"
        raise click.UsageError(f"--manifest names a finished capture, so it takes only {allowed}")
    evidence = open_evidence(options.manifest, store=options.store, include_credentials=options.include_credentials)
    Exclusions(options.exclude).refuse_held_text(evidence.manifest)
    return evidence


def warn(message: str) -> None:
    """Say on stderr what may not be as the user meant."""
    tell(f"warning: {show_line(message)}")


def with_source(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add the source options to a command, which gets them as its first argument."""

    @wraps(command)
    def run(**given: Any) -> Any:
        options = {field.name: given.pop(field.name) for field in fields(SourceOptions)}
        return command(SourceOptions(**options), **given)

    for option in reversed(_OPTIONS):
        run = option(run)
    return run


def emit(text: str) -> None:
    """Print a result on stdout, in UTF-8 whatever the locale. Only a terminal gets colours."""
    if os.environ.get("NO_COLOR") or not platforms.is_terminal(sys.stdout):
        text = click.unstyle(text)
    click.echo(text.encode())
