"""The requests and tokens of a review, beside release 0.3.0. Each has a scripted model that obeys its prompt."""

import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from statistics import median

from tests.support import PEERS
from tests.support.model import ModelServer, Step, finish
from tests.support.repos import Repo, numbered

_MAIN = "from evidence_server.cli.main import main; main()"
_ONE_FILE_CHANGES = 100
# Ours names the pages that its prompt lacks. The release counts them, and may name those that are needed.
_NAMED = re.compile(r"evidence_read has \d+ pages?\. (?:Ask for|You need only) pages? ([\d,-]*\d)")
_ALL = re.compile(r"evidence_read has (\d+) (?:page\.$|pages: ask for them all)", re.M)


def _obeys(request):
    """Read the pages that the prompt asks for, in one step, and finish."""
    pages = []
    if named := _NAMED.search(request.prompts[0]):
        for run in named[1].split(","):
            first, _, last = run.partition("-")
            pages += range(int(first), int(last or first) + 1)
    elif every := _ALL.search(request.prompts[0]):
        pages = range(1, int(every[1]) + 1)
    if request.results or not pages:
        return Step(calls=[finish()])
    return Step(calls=[("evidence_read", {"page": page}) for page in pages])


def _requests(variables, repo, commit):
    """All that the model was sent in a complete review."""
    with closing(ModelServer()) as model:
        model.plays(_obeys)
        command = [sys.executable, "-P", "-c", _MAIN, "review", "--commit", commit, "--require-complete", "--jobs", "4"]
        subprocess.run(command, cwd=repo, env=os.environ | model.env | variables, check=True, stdout=subprocess.DEVNULL)
        return model.requests


def _both(repo, commit="HEAD"):
    """Ours, and the release's."""
    release = {"PYTHONPATH": str(PEERS / "release-0.3.0")}
    return _requests({}, repo, commit), _requests(release, repo, commit)


def _tokens(requests):
    return sum(request.tokens for request in requests)


def _tool_bytes(request):
    return len(json.dumps(request.body["tools"], separators=(",", ":")))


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
    table.count("Requests for a one-line change", len(ours), len(theirs), 1)
    table.count("Bytes of the tools' definitions in each", _tool_bytes(ours[0]), _tool_bytes(theirs[0]), 5000)
    ours, theirs = _both(repo.commit({"more.py": numbered("value = compute(first, second) +", 1340)}))
    table.count("Requests for a 50 KB change", len(ours), len(theirs), 1)

    repo, commits = _one_file_changes(inputs)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        pairs = list(pool.map(lambda commit: _both(repo, commit), commits))
    medians = [median(map(_tokens, side)) for side in zip(*pairs, strict=True)]
    table.ratio(f"Input tokens, median of {len(commits)} one-file changes of Django", *medians, 0.5, "")
    table.ratio("Input tokens, Django 4.2 to 5.1", *map(_tokens, _both(inputs.django)), 1, "")
