"""The `serve` command, which hands standard input and output to the MCP server.

Standard output carries the protocol alone, so warnings go to stderr.
"""

import os
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import click

from evidence_server.cli.main import EXIT_CANCELLED, exit_on_os_error, launching
from evidence_server.cli.paths import PATH
from evidence_server.cli.sources import SourceOptions, evidence_of, page_bytes_option, warn, with_source
from evidence_server.storing.eventlog import Event, EventLog
from evidence_server.tools.evidence.table import Tools


@click.command(epilog="Example: evidence serve --branch --events calls.jsonl")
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
        import anyio

        from evidence_server.serving import server
        from evidence_server.serving.launch import Launch, Served
        from evidence_server.serving.readers import Readers
        from evidence_server.serving.workspace import Workspace

        workspace = Workspace(source)
        served: Served | Callable[[], Served]
        if source.manifest is None and source.patch is None:
            from evidence_server.serving import first_capture

            source.check()
            served = partial(first_capture.captured, workspace, page_bytes, events, warn)
        else:
            served = Served(Readers(Tools(evidence_of(source), page_bytes=page_bytes).view))

    with _recorder(events) as record:
        launch = Launch(served, workspace, page_bytes, record)
        # A thread blocked on standard input would outlive an ordinary exit, so an interrupt or a failed stream
        # ends the process at once. Nothing is buffered.
        signal.signal(signal.SIGINT, lambda *_: os._exit(EXIT_CANCELLED))
        try:
            anyio.run(server.serve, launch)
        except* OSError as failures:
            launch.broke()
            exit_on_os_error(failures.exceptions[0])


@contextmanager
def _recorder(path: Path | None) -> Iterator[Callable[[Event], None]]:
    """A function that logs an event, if there is a path. If the log fails it warns once, and serving goes on."""
    if path is None:
        yield lambda event: None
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
