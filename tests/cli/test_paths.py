"""`~` is the user's home in every option and argument that takes a path."""

from pathlib import Path

import click

from evidence_server.cli.main import evidence
from tests.support import run
from tests.support.repos import Repo, addition


def path_parameters():
    context = click.Context(evidence)
    for name in evidence.list_commands(context):
        for parameter in evidence.get_command(context, name).params:
            if {"FILE", "DIR"} & set((parameter.metavar or parameter.name.upper()).strip("[]").split("|")):
                yield f"{name} {parameter.name}", parameter


def test_every_path_parameter_of_every_command_expands_the_home_folder():
    converted = {name: parameter.type.convert("~/file", parameter, None) for name, parameter in path_parameters()}
    assert {"serve events", "review result", "report file", "prune store"} <= converted.keys()
    assert [name for name, path in converted.items() if Path(path) != Path.home() / "file"] == []


def test_a_repository_a_patch_and_a_store_in_the_home_folder(tmp_path):
    Repo(Path.home() / "work").write({"notes.txt": "note\n"})
    (Path.home() / "x.patch").write_bytes(addition(b"patched.txt", b"text\n"))
    assert "notes.txt" in run("list", "--repo", "~/work", "--store=~/store", cwd=tmp_path).out
    assert "patched.txt" in run("list", "--patch", "~/x.patch", cwd=tmp_path).out
    assert len(list((Path.home() / "store").iterdir())) == 1
