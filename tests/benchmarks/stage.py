"""A stage's own time: a whole process with a model that answers at once, against a bare SDK turn."""

import os
import sys
from contextlib import closing
from pathlib import Path

from tests.benchmarks.measure import interleaved, process
from tests.support import EVIDENCE
from tests.support.model import PUBLICATION, ModelServer, reader, reviewed, say


def measure(inputs, table):
    table.start_ratios()
    with closing(ModelServer()) as model:

        def run(step, *command, cwd=None):
            model.plays(step)
            return process(*command, env=os.environ | model.env, cwd=cwd).seconds

        bare = (sys.executable, Path(__file__).with_name("bare_turn.py"), inputs.folder / "home", model.url)
        stages = {
            "`draft` of click": (say(PUBLICATION), "draft", inputs.click, 1.5),
            "`review` of click, every page read": (reader(reviewed()), "review", inputs.click, 1.5),
            "`draft` of Django": (say(PUBLICATION), "draft", inputs.django, 1.8),
        }
        *ours, baseline = interleaved(
            15,
            *(lambda s=s, c=c, r=r: run(s, EVIDENCE, c, "--commit", "HEAD", cwd=r) for s, c, r, _ in stages.values()),
            lambda: run(say("Done."), *bare),
        )
    for (name, (*_, target)), seconds in zip(stages.items(), ours, strict=True):
        table.ratio(f"{name}, capture included, against a bare turn", seconds, baseline, target)
