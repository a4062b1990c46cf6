"""Capturing, against plain git and against itself at a tenth of the size."""

import tempfile
from statistics import median

from tests.benchmarks.measure import interleaved, process
from tests.support import EVIDENCE


def measure(inputs, table):
    def capture(repo, *source):
        with tempfile.TemporaryDirectory(dir=inputs.folder) as store:  # a new one, so that it really writes
            return process(EVIDENCE, "capture", "--store", store, *(source or ("--commit", "HEAD")), cwd=repo)

    def beside_git(name, repo, target, source, revisions):
        def ours():
            return capture(repo, *source).seconds

        def git():
            return process("git", "diff", *revisions, cwd=repo).seconds

        table.ratio(f"Capture {name}, against `git diff`", *interleaved(11, ours, git), target)

    table.start_ratios()
    beside_git("Django", inputs.django, 2.5, (), ("HEAD~", "HEAD"))
    uncommitted = inputs.django.clone(inputs.folder / "uncommitted")
    uncommitted.git("reset", "-q", "--soft", "HEAD~")
    beside_git("Django from the working tree", uncommitted, 2.5, ("--repo", "."), ("HEAD",))
    beside_git("click", inputs.click, None, (), ("HEAD~", "HEAD"))
    beside_git("the mass rename", inputs.mass_rename, None, (), ("HEAD~", "HEAD"))
    beside_git("2,000 generated files", inputs.regenerated, None, (), ("HEAD~", "HEAD"))
    table.ceiling("Peak memory, capturing 30 MiB", capture(inputs.large).mib, 150, "MiB")
    for name, repos in {
        "ten times the size (100 files, 30 MiB)": (inputs.made_up(100, 6200), inputs.made_up(100, 620)),
        "ten times the files (50,000)": (inputs.made_up(50_000, 3), inputs.made_up(5000, 3)),
    }.items():
        large, small = zip(*([capture(repo) for repo in repos] for _ in range(3)), strict=True)
        seconds = [median(cost.seconds for cost in costs) for costs in (large, small)]
        table.ratio(f"Capture time at {name}", *seconds, 12)
        memory = [median(cost.mib for cost in costs) for costs in (large, small)]
        table.ratio(f"Capture memory at {name}", *memory, 12, "MiB")
