"""One side of a swap between two systems: `make FOLDER` on each, then `open THEIRS OURS` on each."""

import json
import os
import sys
from pathlib import Path

from tests.support import run
from tests.support.model import ModelServer, reader, reviewed
from tests.support.repos import GIT_ENV, Repo

FINDING = {"path": "gr\u00fc\u00dfe/app.py", "line": 1, "severity": "high", "body": "It divides by zero."}


def make(folder):
    repo = Repo(folder / "repo").commit({"old.txt": "kept\n" * 9, "logo.png": b"\0old"})
    repo.commit({"old.txt": None, "new.txt": "kept\n" * 9, FINDING["path"]: "1 / 0\r\n", "logo.png": b"\0new"})
    model = ModelServer()
    model.plays(reader(reviewed(FINDING)))
    options = ["--commit", "HEAD", "--store", folder / "store", "--result", folder / "result.json"]
    run("review", *options, cwd=repo, env=model.env)
    model.close()


def shown(folder):
    token = json.loads((folder / "result.json").read_bytes())["manifest"]
    store = ["--store", folder / "store"]
    report = run("report", folder / "result.json", *store, "--format", "sarif", "--fail-on", "high", status=3).out
    return token, run("read", "--manifest", token, *store).out, json.loads(report)["runs"][0]["results"]


def main(action, *folders):
    os.environ.update(GIT_ENV)
    first, *others = (Path(folder).resolve() for folder in folders)
    if action == "make":
        make(first)
        return
    theirs, ours = shown(first), shown(*others)
    assert theirs == ours, (theirs, ours)
    print(f"{sys.platform} opens the other system's capture and result, with the same token: {ours[0][:12]}")


if __name__ == "__main__":
    main(*sys.argv[1:])
