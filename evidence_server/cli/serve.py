"""The `serve` command, which hands standard input and output to the MCP server.

Standard output carries the protocol alone, so warnings go to stderr.
"""

import os
import signal
import sys
from contextlib import nullcontext
from pathlib import Path

import click

from evidence_server.cli.main import EXIT_CANCELLED, exit_on_os_error, launching
from evidence_server.cli.paths import PATH
from evidence_server.cli.sources import SourceOptions, evidence_of, page_bytes_option, warn, with_source
from evidence_server.storing.eventlog import EventLog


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
        from evidence_server.serving.launch import Launch

        evidence = None
        if source.manifest is None and source.patch is None:
            source.check()
        else:
            evidence = evidence_of(source)

    with EventLog(events) if events else nullcontext() as log:
        launch = Launch(source, evidence, page_bytes, log, warn)
        # A thread blocked on standard input would outlive an ordinary exit, so an interrupt or a failed stream
        # ends the process at once. Nothing is buffered.
        signal.signal(signal.SIGINT, lambda *_: os._exit(EXIT_CANCELLED))
        try:
            anyio.run(server.serve, launch)
        except* OSError as failures:
            launch.broke()
            exit_on_os_error(failures.exceptions[0])
