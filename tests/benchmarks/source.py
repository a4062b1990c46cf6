"""The source tools: on Django against `git grep` and `evidence_read`, then on inputs too large for the tests."""

import random
import subprocess
import sys
from functools import partial
from pathlib import Path

from evidence_server import Tools, capture, open_evidence
from evidence_server.host.source import Source
from tests.benchmarks.limits import fill
from tests.benchmarks.measure import interleaved, process, timed
from tests.support.replies import page_count
from tests.support.repos import Repo

# A process of its own, so that its peak memory, or that of its largest git, is the calls' alone.
CALLS = """import sys
from pathlib import Path
from evidence_server import open_evidence
from evidence_server.host.source import Source
with Source.open(open_evidence(sys.argv[1]), Path(sys.argv[2]), ()) as source:
    result = str(eval(sys.argv[3]))
    assert sys.argv[4] in result, result[:500]"""


def answer(tools, name, /, **arguments):
    reply = tools.call(name, arguments)
    assert reply.error is None, reply.text
    return reply.text


def measure(inputs, table):
    table.start_ratios()
    packed = inputs.django.clone(inputs.folder / "source-packed", "--bare")
    for name, repo in (("packed", packed), ("loose", inputs.django)):
        searches(table, name, repo)
    reads_and_lists(table, packed)
    table.start("Input, with the start of Python", "Time", "Peak memory", "At most")
    large_inputs(inputs, table)


def searches(table, name, repo):
    evidence = open_evidence(capture(repo, commit="HEAD"))

    def grep(*options):
        command = ["git", "grep", "-F", "-n", *options, "HEAD"]
        return lambda: timed(lambda: subprocess.run(command, cwd=repo, stdout=subprocess.DEVNULL, check=True))

    def first_search(**arguments):
        with Source.open(evidence, repo.path, ()) as source:
            return timed(lambda: answer(source, "source_search", **arguments))

    def later_search(**arguments):
        with Source.open(evidence, repo.path, ()) as source:
            answer(source, "source_search", term="another term")
            return timed(lambda: answer(source, "source_search", **arguments))

    for title, search, arguments, options in (
        ("The first `source_search`", first_search, {"term": "get_queryset"}, ()),
        ("A later one", later_search, {"term": "get_queryset"}, ()),
        ("A later one, a letter with `ignore_case`", later_search, {"term": "E", "ignore_case": True}, ("-i",)),
    ):
        times = interleaved(15, partial(search, **arguments), grep(*options, arguments["term"]))
        table.ratio(f"{title}, {name} objects, against `git grep -F`", *times, 2 if search is first_search else 1.5)


def reads_and_lists(table, repo):
    evidence = open_evidence(capture(repo, commit="HEAD"))
    tools = Tools(evidence)
    pages = page_count(answer(tools, "evidence_read"))
    choose = random.Random(1)
    paths = repo.git("ls-tree", "-r", "--name-only", "HEAD").decode().splitlines()
    # Each is read once, so that every read waits for git.
    files = choose.sample([path for path in paths if path.endswith(".py") and "__init__" not in path], 301)
    folders = [str(Path(path).parent) for path in files]
    with Source.open(evidence, repo.path, ()) as source:
        answer(source, "source_list")
        read, listing, baseline = interleaved(
            300,
            lambda: timed(lambda: answer(source, "source_read", path=files.pop())),
            lambda: timed(lambda: answer(source, "source_list", path=folders.pop())),
            lambda: timed(lambda: answer(tools, "evidence_read", page=choose.randint(1, pages))),
        )
    table.ratio(
        "`source_read` of a file not yet read, against `evidence_read`", read * 10**6, baseline * 10**6, 3, "µs"
    )
    table.ratio("`source_list`, against `evidence_read`", listing * 10**6, baseline * 10**6, 3, "µs")

    def unused():
        with Source.open(evidence, repo.path, ()) as source:
            source.conventions(draft=False)

    (seconds,) = interleaved(15, lambda: timed(unused))
    table.ceiling("Opening the source and looking for conventions", seconds * 1000, None, "ms")


def large_inputs(inputs, table):
    def row(name, repo, token, call, expected):
        cost = process(sys.executable, "-c", CALLS, token, repo, call, expected)
        table.row(name, f"{cost.seconds:.2f} s", f"{cost.mib:.0f} MiB", table.target(name, cost.mib, 200, "MiB"))

    def with_small_change(repo):
        repo.git("read-tree", "HEAD")
        repo.write({"small": "1\n"}).git("add", "small")
        return capture(repo, staged=True)

    repo = Repo(inputs.folder / "source-lines")
    for number in range(4):
        fill(repo / f"lines{number}", b"%d\n" % number, b"e\n", 10**7)
    token = with_small_change(repo.commit())
    last_page = "source.call('source_search', {'term': 'e', 'page': 350_000})"
    row("A term on each of 20 million lines, a late page", repo, token, last_page, "20000000 matches")

    repo = Repo(inputs.folder / "source-blob")
    fill(repo / "huge", b"", b"some text\n", 5 * 10**8)
    token = with_small_change(repo.commit())
    (repo / "huge").unlink()
    calls = "source.call('source_read', {'path': 'huge'}), source.call('source_search', {'term': 'text'})"
    row("A 500 MB blob, refused and named as not searched", repo, token, calls, "1 larger than")

    repo = inputs.made_up(100_000, 10)
    token = with_small_change(repo)
    row("100,000 files: conventions", repo, token, "source.conventions(draft=True)", "[]")
    row("100,000 files: the first list", repo, token, "source.call('source_list')", "100001 files")
    search = "source.call('source_search', {'term': 'compute'})"
    row("100,000 files: the first search, a term on every line", repo, token, search, "1000000 matches")

    repo = inputs.made_up(50_000, 1)
    repo.git("read-tree", "HEAD")
    repo.write({".github/instructions/all.instructions.md": "---\napplyTo: '**/*.py'\n---\n"}).git("add", ".github")
    repo.git("commit", "-qm", "Add instructions")
    token = capture(repo)  # nothing was checked out, so every other file is deleted
    row("50,000 changed paths: conventions", repo, token, "source.conventions(draft=True)", "applyTo")
