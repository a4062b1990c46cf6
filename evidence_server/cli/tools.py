"""`list`, `read` and `search`: the tool table as commands, with the same arguments and the same text."""

from typing import Any

import click

from evidence_server.answering.tools import TABLE, Tool, Tools
from evidence_server.cli.sources import SourceOptions, emit, page_bytes_option, with_source
from evidence_server.errors import EvidenceError

_HELP = {
    "list": ("Show the overview that evidence_list gives an agent.", "evidence list --commit HEAD"),
    "read": ("Show a page of the diff, as evidence_read does.", "evidence read --path '*.py' --page 1"),
    "search": ("Find literal text, as evidence_search does.", "evidence search TODO --lines added"),
}


def _command(name: str, tool: Tool) -> click.Command:
    def run(source: SourceOptions, page_bytes: int, **arguments: Any) -> None:
        reply = Tools(source.open(), page_bytes=page_bytes).call(tool.name, arguments)
        if reply.error:
            raise EvidenceError.from_text(reply.error, reply.text)
        emit(reply.text)

    schema = tool.arguments.flat_schema()
    parameters: list[click.Parameter] = []
    for field, about in schema["properties"].items():
        if field in schema.get("required", ()):
            parameters.append(click.Argument([field]))
        else:
            flag, metavar = f"--{field.replace('_', '-')}", "|".join(about.get("enum", [field.upper()]))
            is_flag = about["type"] == "boolean"
            # An option that is not given is absent, as in any other call.
            option = click.Option([flag], is_flag=is_flag, default=None, metavar=metavar, help=about["description"])
            parameters.append(option)
    summary, example = _HELP[name]
    declare = click.command(name, params=parameters, help=summary, epilog=f"Example: {example}")
    return declare(page_bytes_option(with_source(run)))


COMMANDS = {name: _command(name, TABLE[f"evidence_{name}"]) for name in _HELP}
