"""Inputs too large for the tests: each must be refused, or listed, within 5 seconds and 200 MiB."""

import subprocess
import time

from evidence_server import capture
from tests.benchmarks.measure import Server, process, timed
from tests.support import EVIDENCE
from tests.support.replies import accounted
from tests.support.repos import Repo


def fill(path, start, line, size):
    with path.open("wb") as file:
        file.write(start)
        for _ in range(size // 10**7):
            file.write(line * (10**7 // len(line)))


def measure(inputs, table):
    def row(name, seconds, mib):
        limits = f"{table.target(name, seconds, 5, 's')}, {table.target(name, mib, 200, 'MiB')}"
        table.row(name, f"{seconds:.2f} s", f"{mib:.0f} MiB", limits)

    def command(name, *arguments, refused=True, **options):
        cost = process(EVIDENCE, "capture", *arguments, status=int(refused), **options)
        assert ("too_large" in cost.stderr) == refused, cost.stderr
        row(name, cost.seconds, cost.mib)

    table.start("Input", "Time", "Peak memory", "At most")
    patch, header = inputs.folder / "huge.patch", b"--- /dev/null\n+++ b/huge\n@@ -0,0 +1,%d @@\n"
    fill(patch, header % (10**9 // 4), b"+xy\n", 10**9)
    command("A 1 GB patch file, refused", "--patch", patch)
    with subprocess.Popen(["cat", patch], stdout=subprocess.PIPE) as pipe:
        command("The same through a pipe", "--patch", "-", stdin=pipe.stdout)
    fill(patch, header % (10**8 // 4), b"+xy\n", 10**8)
    command("A 100 MB patch of short lines, refused", "--patch", patch)
    patch.unlink()

    repo = Repo(inputs.folder / "huge").commit({"small": "1\n"})
    fill(repo / "huge", b"", b"some text\n", 2 * 10**9)
    command("A 2 GB untracked text file, refused", cwd=repo)
    with (repo / "huge").open("r+b") as file:
        file.write(b"\0")
    command("A 2 GB binary file, listed", cwd=repo, refused=False)
    (repo / "huge").unlink()

    with Server(EVIDENCE, "serve", "--repo", repo.write({"small": "2\n"})) as server:
        term, start = "x" * 10**8, time.perf_counter()
        assert "error" in server.ask("tools/call", name="evidence_search", arguments={"term": term})
        row("A 100 MB request, refused while serving goes on", time.perf_counter() - start, server.peak_mib())
        assert "1+2" in server.call("evidence_read")

    with Server(EVIDENCE, "serve", "--manifest", capture(inputs.made_up(50_000, 2), commit="HEAD")) as server:
        hostile = {"path": "*e" * 100 + "!"}
        seconds = timed(lambda: server.ask("tools/call", name="evidence_list", arguments=hostile))
        seconds += timed(lambda: server.call("evidence_list"))
        paths, folders, rest = accounted(server.call("evidence_list"))
        assert len(paths) + sum(folders.values()) + rest == 50_000
        table.row(
            "50,000 paths: a hostile glob, then the first overview",
            f"{seconds:.2f} s",
            f"{server.peak_mib():.0f} MiB",
            "",
        )
