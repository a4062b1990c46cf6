"""What a review costs: placing many findings, and reviewing again after a push. The model is scripted."""

import json
import os
import subprocess
from contextlib import closing

from tests.benchmarks.measure import interleaved, process
from tests.support import EVIDENCE
from tests.support.model import ModelServer, reader, reviewed

_MEGABYTE_FOLDERS = [
    f"django/{name}" for name in ("db", "core", "forms", "utils", "test", "views", "template", "contrib/admin/*.py")
]


def measure(inputs, table):
    with closing(ModelServer()) as model:
        table.start_ratios()
        _placing(inputs, table, model)
        _after_a_push(inputs, table, model)
        table.start("A clean review of", "Sessions", "Complete", "Why not")
        for name in ("click", "django", "moto", "mass_rename"):
            result = _review(model, getattr(inputs, name), "--commit", "HEAD")
            output = result["output"]
            why = "" if output["complete"] else output["limitations"][0]
            table.row(name, len(result["saved"]["slices"]), "yes" if output["complete"] else "no", why)


def _review(model, repo, *options):
    model.plays(reader(reviewed()))
    command = [EVIDENCE, "review", "--format", "json", "--jobs", "4", *map(str, options)]
    return json.loads(subprocess.check_output(command, cwd=repo, env=os.environ | model.env))


def _placing(inputs, table, model):
    repo = inputs.made_up(1, 60_000)

    def with_findings(count):
        findings = [
            {"body": "Wrong.", "path": "folder0/file0.py", "line": line + 3, "quote": f"value_0_{line} = compute"}
            for line in range(0, 60_000, 60_000 // count)
        ]
        model.plays(reader(reviewed(*findings)))
        options = ("--commit", "HEAD", "--max-sessions", 1)
        return process(EVIDENCE, "review", *options, cwd=repo, env=os.environ | model.env).seconds

    many, one = interleaved(7, lambda: with_findings(400), lambda: with_findings(1))
    table.ratio("A review with 400 findings on a 60,000-line file, against one finding", many, one, 1.25)


def _after_a_push(inputs, table, model):
    repo = inputs.django.clone(inputs.folder / "pushes")
    newer = repo.id("HEAD")
    repo.git("checkout", "-q", "-b", "feature", "HEAD~")
    base = repo.id("HEAD")
    repo.git("checkout", newer, "--", *_MEGABYTE_FOLDERS)
    size = len(repo.commit().git("diff", base, "HEAD"))
    saved = inputs.folder / "saved.json"
    options = ("--base", base, "--result", saved, "--since", saved)
    first = _review(model, repo, *options)
    edited = "django/db/models/query.py"
    repo.commit({edited: (repo / edited).read_text() + "# edited\n"})
    second = _review(model, repo, *options)
    assert first["output"]["complete"], first["output"]["limitations"]
    assert second["output"]["complete"], second["output"]["limitations"]
    name = f"after a one-file edit to a change of {size / 1e6:.1f} MB, against the first review"
    table.ratio(f"Input tokens {name}", second["usage"]["input_tokens"], first["usage"]["input_tokens"], 0.1, "")
    table.ratio("Model calls for that", second["usage"]["calls"], first["usage"]["calls"], None, "")
