"""`serve`."""

import os
import signal
from contextlib import nullcontext
from pathlib import Path

import click

from evidence_server.answering.tools import Tools
from evidence_server.cli.main import EXIT_CANCELLED, launching
from evidence_server.cli.sources import SourceOptions, page_bytes_option, with_source
from evidence_server.escapes import show_line
from evidence_server.eventlog import Event, EventLog
from evidence_server.serving.events import Launch


@click.command(epilog="Example: evidence serve --base main --events calls.jsonl")
@page_bytes_option
@click.option("--events", metavar="FILE", type=Path, help="Append each call and failure here, as JSON Lines.")
@with_source
def serve(source: SourceOptions, page_bytes: int, events: Path | None) -> None:
    """Serve one capture's tools to an MCP client over stdio."""
    if source.patch == "-":
        raise click.UsageError("the client speaks on standard input, so give --patch a file")
    with launching():
        tools = Tools(source.open(), page_bytes=page_bytes)
        tools.view.snapshot = source.manifest is None

        import anyio

        from evidence_server.serving import server

    with EventLog(events) if events else nullcontext() as log:
        warned = False

        def record(event: Event) -> None:
            nonlocal warned
            if log and not warned:
                log.write(event)
                if warned := bool(log.failure):
                    click.echo(show_line(f"warning: the event log {events} is incomplete: {log.failure}"), err=True)

        record(Launch(manifest=tools.view.evidence.token, page_bytes=page_bytes))
        # A thread blocked on standard input would outlive an ordinary interrupt. Nothing is buffered.
        signal.signal(signal.SIGINT, lambda *_: os._exit(EXIT_CANCELLED))
        anyio.run(server.serve, tools, record if log else None)


COMMANDS = {"serve": serve}
