"""Timing processes and MCP calls, and printing rows against their targets."""

import json
import re
import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from typing import NamedTuple

MIB = 1024 * 1024
# A child inherits its parent's peak memory, so a small process stands between us and the command.
_LAUNCHER = """import os, sys, time
quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet), 0)
print(time.perf_counter() - start, usage.ru_maxrss / 1024, os.waitstatus_to_exitcode(status))"""


class Cost(NamedTuple):
    seconds: float
    mib: float
    stderr: str


def process(*command, status=0, **options):
    """The time of a whole process, and the peak memory of it or of its largest child."""
    done = subprocess.run(
        [sys.executable, "-S", "-c", _LAUNCHER, *map(str, command)], capture_output=True, text=True, **options
    )
    seconds, mib, code = done.stdout.split()
    assert int(code) == status, done.stderr
    return Cost(float(seconds), float(mib), done.stderr)


def timed(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def interleaved(rounds, *contenders):
    """Each contender's median, after one round of warming up."""
    results = [[contender() for contender in contenders] for _ in range(rounds + 1)][1:]
    return [median(column) for column in zip(*results, strict=True)]


class Server:
    """A bare JSON-RPC client, so that no client library's time pads both sides of a ratio."""

    def __init__(self, *command, cwd=None):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        start = time.perf_counter()
        self.process = subprocess.Popen(list(map(str, command)), cwd=cwd, **pipes)
        self.ask("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo={"name": "b", "version": "0"})
        self.process.stdin.write(b'{"jsonrpc": "2.0", "method": "notifications/initialized"}\n')
        assert self.ask("tools/list")["result"]["tools"]
        self.launch = time.perf_counter() - start

    def ask(self, method, **params):
        self.process.stdin.write(
            json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).encode() + b"\n"
        )
        self.process.stdin.flush()
        while "id" not in (message := json.loads(self.process.stdout.readline())):
            pass
        return message

    def call(self, name, **arguments):
        result = self.ask("tools/call", name=name, arguments=arguments)["result"]
        assert not result.get("isError"), result
        return "".join(block["text"] for block in result["content"])

    def peak_mib(self):
        return int(re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{self.process.pid}/status").read_text())[1]) / 1024

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.communicate()


class Table:
    def __init__(self):
        self.missed = []

    def start(self, *columns):
        print()
        self.row(*columns)
        print("|---" * len(columns) + "|")

    def start_ratios(self):
        self.start("Measure", "Ours", "Baseline", "Ratio", "At most")

    def row(self, *cells):
        print("| " + " | ".join(map(str, cells)) + " |", flush=True)

    def ratio(self, name, ours, baseline, target, unit="ms"):
        scale = 1000 if unit == "ms" else 1
        shown = [f"{value * scale:,.{int(value * scale < 100)}f} {unit}".strip() for value in (ours, baseline)]
        self.row(name, *shown, f"{ours / baseline:.2f}", self.target(name, ours / baseline, target))

    def count(self, name, ours, baseline, target):
        """The target is for our own count, not for the ratio."""
        self.row(name, f"{ours:,}", f"{baseline:,}", "", self.target(name, ours, target))

    def ceiling(self, name, value, target, unit):
        self.row(name, f"{value:.0f} {unit}", "", "", self.target(name, value, target, unit))

    def target(self, name, value, target, unit=""):
        if target is not None and value > target:
            self.missed.append(name)
            return f"{target} {unit} MISSED"
        return "" if target is None else f"{target} {unit}".strip()
