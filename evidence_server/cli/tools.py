"""The `list`, `read` and `search` commands, which take the same arguments and print the same text as the tools."""

from typing import Any

import click

from evidence_server.cli.sources import SourceOptions, emit, evidence_of, page_bytes_option, with_source
from evidence_server.errors import EvidenceError
from evidence_server.tools.evidence.table import TABLE, Tools


def _option(field: str, about: dict[str, Any]) -> click.Option:
    """The option for one field of a tool's schema. The tool validates its value, as for any other caller."""
    return click.Option(
        [f"--{field.replace('_', '-')}"],
        is_flag=about["type"] == "boolean",
        default=None,  # which means absent
        metavar="|".join(about.get("enum", [field.upper()])),
        help=about["description"],
    )


def _command(name: str, summary: str, example: str) -> click.Command:
    tool = TABLE[f"evidence_{name}"]

    def run(source: SourceOptions, page_bytes: int, **arguments: Any) -> None:
        reply = Tools(evidence_of(source), page_bytes=page_bytes).call(tool.name, arguments)
        if reply.error:
            raise EvidenceError.from_text(reply.error, reply.text)
        emit(reply.text)

    schema = tool.arguments.flat_schema()
    parameters: list[click.Parameter] = []
    for field, about in schema["properties"].items():
        if field in schema.get("required", ()):
            parameters.append(click.Argument([field]))
        else:
            parameters.append(_option(field, about))
    declare = click.command(name, params=parameters, help=summary, epilog=f"Example: {example}")
    return declare(page_bytes_option(with_source(run)))


list_ = _command("list", "Show the overview that evidence_list gives an agent.", "evidence list --commit HEAD")
read = _command("read", "Show a page of the diff, as evidence_read does.", "evidence read --path '*.py' --page 1")
search = _command("search", "Find literal text, as evidence_search does.", "evidence search TODO --lines added")
