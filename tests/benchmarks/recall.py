"""Review public commits that brought in a known defect, with the model that is set up, and show what it found.

The defects and their places are model-labelled. A finding near a known place may be about something else, and the
defect may be reported elsewhere, so read each defect beside its findings. Other options go to `evidence review`.
"""

import argparse
import json
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

from evidence_server.escapes import counted, show_line

_EVIDENCE = Path(sysconfig.get_path("scripts"), "evidence")
_NEAR_LINES = 10


def main():
    parser = argparse.ArgumentParser(prog="tests/benchmarks/recall", description=__doc__, allow_abbrev=False)
    parser.add_argument("--cases", type=Path, default=Path(__file__).with_name("known-defects.json"), metavar="FILE")
    parser.add_argument("--host", default="https://github.com", metavar="URL", help="where the repositories are")
    parser.add_argument("--yes", action="store_true", help="start after the estimate, without asking")
    given, options = parser.parse_known_args()
    try:
        cases = json.loads(given.cases.read_bytes())
    except (OSError, ValueError) as error:
        parser.error(f"cannot read the cases in {given.cases}: {error}")

    with tempfile.TemporaryDirectory() as folder:
        commands = []
        for number, case in enumerate(cases):
            clone = _clone(case, given.host, Path(folder, str(number)))
            commands.append([_EVIDENCE, "review", "--repo", clone, "--commit", case["culprit_sha"], *options])
        estimate = sum(
            json.loads(_output(*command, "--plan", "--format", "json"))["total_tokens"] for command in commands
        )
        print(f"{counted(len(cases), 'review')} will take about {estimate:,} tokens in and out,", end=" ")
        print("or several times that if the model looks round much. --token-budget N caps each.", flush=True)
        if not given.yes and not _is_confirmed():
            sys.exit("No model was called. Answer y, or give --yes.")
        results = [_review(case, command) for case, command in zip(cases, commands, strict=True)]

    near = sum(
        any(_is_near(each, case) for each in _findings(result)) for case, result in zip(cases, results, strict=True)
    )
    print(f"\n{near} of {len(cases)} have a finding within {_NEAR_LINES} lines of a known place. That can overcount.")
    print(f"In all: {_cost([result['usage'] for result in results])}")
    if lacking := sum(not _is_complete(result) for result in results):
        sys.exit(f"{lacking} of the reviews failed or were incomplete, so their misses say little of the model.")


def _output(*command):
    """Return what a command prints, or exit with its error."""
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr.strip())
    return done.stdout


def _clone(case, host, folder):
    """Fetch only the commit and its parent, so that the later fix is out of the model's reach."""
    print(f"fetching {_name(case)}", file=sys.stderr)
    _output("git", "init", "--quiet", "--bare", folder)
    _output("git", "-C", folder, "fetch", "--depth=2", "--", f"{host}/{case['repo']}", f"{case['culprit_sha']}:culprit")
    _output("git", "-C", folder, "symbolic-ref", "HEAD", "refs/heads/culprit")
    return folder


def _is_confirmed():
    print("Start? [y/N] ", end="", flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")


def _review(case, command):
    """Review one case, print the known defect beside the findings, and return the result."""
    done = subprocess.run([*command, "--format", "json"], capture_output=True, text=True)
    if not done.stdout:
        sys.exit(done.stderr.strip())
    result = json.loads(done.stdout)
    print(f"\n{_name(case)}: {_cost([result['usage']])}")
    if not _is_complete(result):
        print(f"  not complete: {show_line(result['error'] or result['output']['limitations'][0])}")
    print(f"  known, at {', '.join(case['places'])}: {case['defect']}")
    for finding in _findings(result):
        distance = "near" if _is_near(finding, case) else "elsewhere"
        place = f"{finding['path']}:{_line(finding) or 'no line'}"
        print(show_line(f"  {distance}, {finding['severity'] or 'unrated'}, at {place}: {finding['body']}"))
    if not _findings(result):
        print("  no findings")
    sys.stdout.flush()
    return result


def _name(case):
    return f"{case['repo']} {case['culprit_sha'][:10]}"


def _is_complete(result):
    return bool(result["output"] and result["output"]["complete"])


def _findings(result):
    output = result["output"]
    return output["findings"] + output["unplaced"] if output else result["partial"] or []


def _line(finding):
    return finding["line"] or finding["source_line"]


def _is_near(finding, case):
    line = _line(finding)
    places = [place.rpartition(":") for place in case["places"]]
    return bool(line) and any(path == finding["path"] and abs(line - int(at)) <= _NEAR_LINES for path, _, at in places)


def _cost(usages):
    def total(name):
        return sum(usage[name] or 0 for usage in usages)

    tokens = f"{total('input_tokens'):,} tokens in ({total('cached_tokens'):,} cached), {total('output_tokens'):,} out"
    billed = f", cost {total('cost'):g} in the runtime's units" if total("cost") else ""
    return f"{counted(total('calls'), 'request')}, {tokens}{billed}"


if __name__ == "__main__":
    main()
