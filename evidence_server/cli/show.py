"""The `show` command, which lists a whole capture for a person."""

import click

from evidence_server.cli.sources import SourceOptions, emit, evidence_of, with_source
from evidence_server.escapes import show_line
from evidence_server.manifest import MANIFEST_FILE, PATCH_FILE, Change
from evidence_server.storing.evidence import Evidence
from evidence_server.tools.descriptions import describe_source, short_path, totals
from evidence_server.tools.evidence.overview import file_row

_COLOURS = {"added": "green", "deleted": "red", "modified": "yellow", "renamed": "cyan", "type-changed": "magenta"}


@click.command(epilog="Example: evidence show --staged")
@click.option("--json", "as_json", is_flag=True, help="Print manifest.json as stored, with no secret labelled.")
@with_source
def show(source: SourceOptions, as_json: bool) -> None:
    """Show a whole capture, and where its two files are."""
    evidence = evidence_of(source)
    if as_json:
        click.echo(evidence.manifest_json(), nl=False)
        return
    lines = _summary(evidence)
    if evidence.manifest.changes:
        lines.append("")
        lines += [_row(evidence, change) for change in evidence.manifest.changes]
    emit("\n".join(lines))


def _summary(evidence: Evidence) -> list[str]:
    manifest = evidence.manifest
    facts = [
        ("token", evidence.token),
        ("source", describe_source(manifest.source, evidence.secrets)),
        *(("commit", subject) for subject in evidence.subjects),
        ("total", totals(manifest.changes)),
        ("patch", show_line(str(evidence.folder / PATCH_FILE))),
        ("manifest", show_line(str(evidence.folder / MANIFEST_FILE))),
        *(("notice", notice) for notice in manifest.notices),
    ]
    return [f"{click.style(name.ljust(8), bold=True)} {text}" for name, text in facts]


def _row(evidence: Evidence, change: Change) -> str:
    """The row that `evidence_list` shows, but with a coloured status and the whole path."""
    listed = file_row(evidence, change).text
    details = listed.removeprefix(f"{change.status} {short_path(change.path)}")
    status = click.style(change.status.ljust(8), fg=_COLOURS[change.status])
    return f"{status} {change.path}{details}"
