"""The requests and tokens of a review, beside release 0.2.0. Each has a scripted model that obeys its prompt."""

import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from statistics import median

from tests.support import PEERS
from tests.support.model import ModelServer, Step, finish, reader, reviewed, use
from tests.support.repos import Repo, numbered

_MAIN = "from evidence_server.cli.main import main; main()"
_ONE_FILE_CHANGES = 100
_PAGES = re.compile(r"evidence_read has (\d+) pages?(?:\. You need only pages? ([\d, -]+))?")


def _obeys(request):
    """Read the pages that the prompt names, in one step, and finish."""
    told = _PAGES.search("\n".join(request.prompts))
    if request.results or not told:
        return Step(calls=[finish()])
    pages = []
    for run in (told[2] or f"1-{told[1]}").split(","):
        first, _, last = run.strip().partition("-")
        pages += range(int(first), int(last or first) + 1)
    return Step(calls=[("evidence_read", {"page": page}) for page in pages])


def _obeys_the_release(request):
    """Read page 1, then the rest in one step, make the `unread` check that its prompt orders, and answer."""
    if request.results and " | list" in request.results[-1].partition("\n")[0]:
        return reviewed()
    return reader(use("evidence_list", unread=True))(request)


def _requests(step, variables, repo, commit):
    """All that the model was sent in a complete review."""
    with closing(ModelServer()) as model:
        model.plays(step)
        command = [sys.executable, "-P", "-c", _MAIN, "review", "--commit", commit, "--require-complete", "--jobs", "4"]
        subprocess.run(command, cwd=repo, env=os.environ | model.env | variables, check=True, stdout=subprocess.DEVNULL)
        return model.requests


def _both(repo, commit="HEAD"):
    """Ours, and the release's."""
    release = {"PYTHONPATH": str(PEERS / "release")}
    return _requests(_obeys, {}, repo, commit), _requests(_obeys_the_release, release, repo, commit)


def _tokens(requests):
    return sum(request.tokens for request in requests)


def _fixed_bytes(request):
    parts = (request.body["messages"], request.body["tools"])
    return sum(len(json.dumps(part, separators=(",", ":"), ensure_ascii=False).encode()) for part in parts)


def _one_file_changes(inputs):
    """A clone of Django 4.2 with a commit for each of some Python files that 5.1 edits, taken at even steps."""
    repo = inputs.django.clone(inputs.folder / "one-file")
    newer = repo.id("HEAD")
    edited = repo.git("diff", "--name-only", "--diff-filter=M", "HEAD~", "HEAD", "--", "*.py").decode().split()
    repo.git("checkout", "-q", "--detach", "HEAD~")
    commits = []
    for index in range(_ONE_FILE_CHANGES):
        repo.git("checkout", newer, "--", edited[index * len(edited) // _ONE_FILE_CHANGES])
        repo.git("commit", "-qm", "change")
        commits.append(repo.id("HEAD"))
    return repo, commits


def measure(inputs, table):
    table.start_ratios()
    repo = Repo(inputs.folder / "steps").commit({"app.py": numbered("app")})
    ours, theirs = _both(repo.commit({"app.py": numbered("app").replace("app 10", "total = 1")}))
    table.count("Requests for a one-line change", len(ours), len(theirs), 2)
    table.count("Bytes of messages and tools in the first", _fixed_bytes(ours[0]), _fixed_bytes(theirs[0]), 9000)
    ours, theirs = _both(repo.commit({"more.py": numbered("value = compute(first, second) +", 1340)}))
    table.count("Requests for a 50 KB change", len(ours), len(theirs), 2)

    repo, commits = _one_file_changes(inputs)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        pairs = list(pool.map(lambda commit: _both(repo, commit), commits))
    medians = [median(map(_tokens, side)) for side in zip(*pairs, strict=True)]
    table.ratio(f"Input tokens, median of {len(commits)} one-file changes of Django", *medians, 0.7, "")
    table.ratio("Input tokens, Django 4.2 to 5.1", *map(_tokens, _both(inputs.django)), 0.55, "")
