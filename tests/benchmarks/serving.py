"""The server at 30 MiB, against a server that does nothing and against the least that a search must do."""

import random
import re
import sys
import time
from pathlib import Path

from blake3 import blake3

from evidence_server import capture, open_evidence
from evidence_server.serving.freshness import CHECK_INTERVAL_SECONDS
from tests.benchmarks.measure import MIB, Server, interleaved, timed
from tests.support import EVIDENCE
from tests.support.replies import accounted, page_count

IDLE = (sys.executable, Path(__file__).with_name("idle_server.py"))
ABSENT = "no_such_name_anywhere"


def launch(*command):
    with Server(*command) as server:
        return server.launch


def first_search(command, arguments):
    """In a new server, since one remembers its counts, and after one search for something else."""
    with Server(*command) as server:
        server.call("evidence_search", term="another term")
        return timed(lambda: server.call("evidence_search", **arguments))


def measure(inputs, table):
    tokens = [capture(repo, commit="HEAD") for repo in (inputs.large, inputs.small)]
    large, small = ((EVIDENCE, "serve", "--manifest", token) for token in tokens)
    patch = open_evidence(tokens[0]).folder / "changes.patch"
    assert 29 * MIB < patch.stat().st_size < 32 * MIB, patch.stat().st_size / MIB
    table.start_ratios()
    uncaptured = (EVIDENCE, "serve", "--repo", inputs.large, "--commit", "HEAD")
    git, stored, idle = interleaved(21, lambda: launch(*uncaptured), lambda: launch(*large), lambda: launch(*IDLE))
    table.ratio("Launch to first `tools/list` on a repository, against the idle server", git, idle, 1.1)
    table.ratio("The same on a stored capture, which it first verifies", stored, idle, 1.2)
    with Server(*large) as big, Server(*small) as little, Server(*IDLE) as idle:
        choose = random.Random(1).randint

        def listing(server, **arguments):
            return lambda: timed(lambda: server.call("evidence_list", **arguments))

        def reading(server):
            pages = page_count(server.call("evidence_read"))
            return lambda: timed(lambda: server.call("evidence_read", page=choose(1, pages)))

        for name, make in (("List", listing), ("Read", reading)):
            ours, tenth, nothing = interleaved(
                300, make(big), make(little), lambda: timed(lambda: idle.call("nothing"))
            )
            table.ratio(f"{name}, against the idle tool", ours, nothing, 3)
            table.ratio(f"{name}, against 3 MiB", ours, tenth, 1.5)

        def floor():
            data = patch.read_bytes()
            blake3(data).digest()
            data.find(ABSENT.encode())

        for name, arguments, target in (
            ("no match", {"term": ABSENT}, 2),
            ("no match, `ignore_case`", {"term": ABSENT, "ignore_case": True}, 10),
            ("{} matching lines", {"term": "in"}, 10),
            ("{} matching lines, `ignore_case`", {"term": "IN", "ignore_case": True}, 10),
            ("one letter in {} lines, `ignore_case`", {"term": "E", "ignore_case": True}, None),
        ):
            total = int(re.search(r"(\d+) matches", big.call("evidence_search", **arguments))[1])
            assert total > 100_000 if "{}" in name else total == 0
            times = interleaved(7, lambda a=arguments: first_search(large, a), lambda: timed(floor))
            table.ratio(f"Search, {name.format(f'{total:,}')}, against the floor", *times, target)
        table.ceiling("Peak memory of the server after all that", big.peak_mib(), 150, "MiB")
        paths, folders, rest = accounted(overview := big.call("evidence_list"))
        assert len(paths) + sum(folders.values()) + rest == len(open_evidence(tokens[0]).manifest.changes)
        table.ceiling("Overview of 30 MiB", page_count(overview), 1, "call")
    measure_freshness(inputs, table)


def measure_freshness(inputs, table):
    """The Django change as uncommitted work, whose server checks that the working tree has not moved on."""
    repo = inputs.django.clone(inputs.folder / "watched")
    repo.git("reset", "-q", "HEAD~")
    stored = (EVIDENCE, "serve", "--manifest", capture(repo))
    with Server(EVIDENCE, "serve", "--repo", repo) as watching, Server(*stored) as plain:

        def listing(server):
            return timed(lambda: server.call("evidence_list"))

        def listing_after_a_pause():
            time.sleep(CHECK_INTERVAL_SECONDS)
            return listing(watching)

        table.ceiling("The first call on uncommitted Django, which captures it", listing(watching) * 1000, None, "ms")
        (checking,) = interleaved(5, listing_after_a_pause)
        table.ceiling("A later call that checks its freshness", checking * 1000, 500, "ms")
        times = interleaved(300, lambda: listing(watching), lambda: listing(plain))
        table.ratio("List between checks, against a stored capture", *times, 1.2)
        assert watching.call("evidence_list").split("\n")[-1] == plain.call("evidence_list").split("\n")[-1]
