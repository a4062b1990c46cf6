"""`serve`: open one capture, then hand standard input and output to the MCP server.

Standard output carries the protocol alone, so warnings go to stderr.
"""

import os
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from evidence_server.cli.main import EXIT_CANCELLED, exit_on_os_error, launching
from evidence_server.cli.paths import PATH
from evidence_server.cli.sources import SourceOptions, evidence_of, page_bytes_option, warn, with_source
from evidence_server.eventlog import Event, EventLog
from evidence_server.serving.events import Launch
from evidence_server.serving.freshness import Freshness
from evidence_server.storing.evidence import Evidence
from evidence_server.tools.evidence.table import Tools


@click.command(epilog="Example: evidence serve --base main --events calls.jsonl")
@page_bytes_option
@click.option("--events", metavar="FILE", type=PATH, help="Append each call and failure here, as JSON Lines.")
@with_source
def serve(source: SourceOptions, page_bytes: int, events: Path | None) -> None:
    """Serve one capture's tools to an MCP client over stdio."""
    if source.patch == "-":
        raise click.UsageError("the client speaks on standard input, so give --patch a file")
    if sys.stdin is None:
        raise click.UsageError("the client speaks on standard input, and it is closed")
    with launching():
        evidence = evidence_of(source)
        tools = Tools(evidence, page_bytes=page_bytes)
        tools.view.snapshot = source.manifest is None
        freshness = _freshness(source, evidence, events)

        import anyio

        from evidence_server.serving import server

    with _recorder(events) as record:
        if record:
            record(Launch(manifest=evidence.token, page_bytes=page_bytes))
        # A thread blocked on standard input would outlive an ordinary exit, so an interrupt or a failed stream
        # ends the process at once. Nothing is buffered.
        signal.signal(signal.SIGINT, lambda *_: os._exit(EXIT_CANCELLED))
        try:
            anyio.run(server.serve, tools, freshness, record)
        except* OSError as failures:
            exit_on_os_error(failures.exceptions[0])


def _freshness(options: SourceOptions, evidence: Evidence, events: Path | None) -> Freshness | None:
    """The check of the capture's source, or None if that source cannot move."""
    if options.manifest is not None or options.patch is not None:
        return None
    # Imported on use: serving a stored capture needs nothing that runs git.
    from evidence_server.capturing.watching import Watcher, can_move

    if not can_move(options):
        return None
    return Freshness(Watcher(options, evidence, events).has_moved, warn)


@contextmanager
def _recorder(path: Path | None) -> Iterator[Callable[[Event], None] | None]:
    """A function that logs an event, or None without a path. If the log fails it warns once, and serving goes on."""
    if path is None:
        yield None
        return
    warned = False

    def record(event: Event) -> None:
        nonlocal warned
        log.write(event)
        if log.failure and not warned:
            warned = True
            warn(f"the event log {path} is incomplete: {log.failure}")

    with EventLog(path) as log:
        yield record


COMMANDS = {"serve": serve}
