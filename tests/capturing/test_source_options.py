"""The source options as a command gets them."""

import click
import pytest
from click.testing import CliRunner

from evidence_server import capture
from evidence_server.cli.sources import evidence_of, with_source
from tests.support import run


@click.command()
@with_source
def stage(source):
    click.echo(evidence_of(source, hiding_source=True).token)


def test_a_stage_takes_exclude_beside_a_stored_capture(edited):
    token = capture(edited)
    assert CliRunner().invoke(stage, ["--manifest", token, "--exclude", "util.py"]).output == f"{token}\n"


@pytest.mark.parametrize("option", ["--staged", "--uncommitted", "--base=HEAD", "--context=0"])
def test_a_stage_takes_no_other_source_option_beside_it(edited, option):
    result = CliRunner().invoke(stage, ["--manifest", capture(edited), option])
    assert result.exit_code == 2
    assert "takes only --store, --repo, --exclude and --include-credentials" in result.output


def test_other_commands_refuse_exclude_beside_a_stored_capture(edited):
    done = run("list", "--manifest", capture(edited), "--exclude", "src/", status=2)
    assert "takes only --store, --repo and --include-credentials" in done.err
