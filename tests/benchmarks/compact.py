"""Compact reading: its bytes against `git diff`, and what finding the folds costs in time and memory."""

import io
import random
from statistics import median

from evidence_server import Tools, capture, open_evidence
from tests.benchmarks.measure import Server, interleaved, timed
from tests.support import EVIDENCE
from tests.support.replies import page_count
from tests.support.repos import Repo, addition


def repeated_edit(folder):
    """600 small modules, in each of which the same import changes."""

    def modules(imported):
        files = {}
        for number in range(600):
            files[f"src/package{number % 20}/module{number}.py"] = (
                f'"""Handlers for resource {number}."""\n\nimport logging\n{imported}\n\n\n'
                f"def handle_{number}(request):\n    return connect(request).get({number})\n"
            )
        return files

    repo = Repo(folder / "repeated").commit(modules("from legacy.client import connect"))
    return repo.commit(modules("from service.client import connect"))


def equal_lines(count):
    """A file of so many equal lines is deleted, and another added."""
    deletion = b"--- a/old\n+++ /dev/null\n@@ -1,%d +0,0 @@\n" % count + b"-the same\n" * count
    return open_evidence(capture(patch=io.BytesIO(deletion + addition(b"new", b"the same\n" * count))))


def bytes_to_read(repo, compact):
    with Server(EVIDENCE, "serve", "--repo", repo, "--commit", "HEAD") as server:
        pages = page_count(server.call("evidence_read", compact=compact))
        return sum(len(server.call("evidence_read", compact=compact, page=n).encode()) for n in range(1, pages + 1))


def first_page(evidence):
    def read():
        reply = Tools(evidence).call("evidence_read", {"compact": True})
        assert "moved from" in reply.text, reply.text

    return lambda: timed(read)


def measure(inputs, table):
    table.start_ratios()
    for name, repo, target in (
        ("moto 4.2.14 to 5.0.0", inputs.moto, 0.8),
        ("one edit in 600 files", repeated_edit(inputs.folder), 0.35),
    ):
        diff = len(repo.git("diff", "HEAD~", "HEAD"))
        table.ratio(f"Compact bytes for {name}, against `git diff`", bytes_to_read(repo, True), diff, target, "")
    sizes = (bytes_to_read(inputs.django, compact) for compact in (True, False))
    table.ratio("Compact bytes for Django, against a plain read", *sizes, 1, "")

    serve = (EVIDENCE, "serve", "--manifest", capture(inputs.large, commit="HEAD"))
    firsts = []
    for _ in range(5):
        with Server(*serve) as server:
            firsts.append(timed(lambda: server.call("evidence_read", compact=True)))
    table.ceiling("First compact page of 30 MiB", 1000 * median(firsts), 2000, "ms")
    with Server(*serve) as server:
        choose = random.Random(1).randint

        def reading(compact):
            pages = page_count(server.call("evidence_read", compact=compact))
            return lambda: timed(lambda: server.call("evidence_read", compact=compact, page=choose(1, pages)))

        # On average such a page covers three times the chunks, and each is hashed.
        table.ratio("A later compact page, against a plain one", *interleaved(300, reading(True), reading(False)), 1.2)
        table.ceiling("Peak memory of the server after both", server.peak_mib(), 200, "MiB")

    times = interleaved(5, first_page(equal_lines(1_000_000)), first_page(equal_lines(250_000)))
    table.ratio("First compact page of a million equal lines that moved, against 250,000", *times, 5)
