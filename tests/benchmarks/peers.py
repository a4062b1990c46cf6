"""What an agent pays to see a change: with us, a shell, mcp-server-git and diffchunk."""

import json
import subprocess

from evidence_bridge.tools.window import estimate_tokens
from tests.benchmarks.measure import Server, interleaved, timed
from tests.support import EVIDENCE, PEERS
from tests.support.replies import accounted, page_count

_COUNT = """const {countTokens} = require("gpt-tokenizer/encoding/o200k_base");
const texts = JSON.parse(require("fs").readFileSync(0, "utf8"));
console.log(texts.reduce((sum, text) => sum + countTokens(text, {allowedSpecial: "all"}), 0));"""


def tokens(texts):
    return int(
        subprocess.check_output(["node", "-e", _COUNT], input=json.dumps(texts), text=True, cwd=PEERS / "tokenizer")
    )


def size(texts):
    return sum(len(text.encode()) for text in texts)


def ours(repo):
    with Server(EVIDENCE, "serve", "--repo", repo, "--commit", "HEAD") as server:
        overview, first = server.call("evidence_list"), server.call("evidence_read")
        return overview, [first, *(server.call("evidence_read", page=n) for n in range(2, page_count(first) + 1))]


def shell(repo):
    overview, patch = (
        repo.git("diff", *flag, "HEAD~", "HEAD").decode(errors="replace") for flag in (["--numstat"], [])
    )
    return overview, [patch]


def mcp_server_git(repo):
    with Server(next(PEERS.glob("mcp-server-git==*/bin/mcp-server-git"))) as server:
        return None, [server.call("git_diff", repo_path=str(repo), target="HEAD~")]


def diffchunk(repo):
    file = {"absolute_file_path": f"{repo}.patch"}
    repo.git("diff", f"--output={repo}.patch", "HEAD~", "HEAD")
    with Server(next(PEERS.glob("diffchunk==*/bin/diffchunk-mcp"))) as server:
        count = json.loads(server.call("load_diff", **file, skip_trivial=False, skip_generated=False))["chunks"]
        overview = server.call("list_chunks", **file)
        return overview, [server.call("get_chunk", **file, chunk_number=n) for n in range(1, count + 1)]


def measure(inputs, table):
    contenders = {"evidence": ours, "git diff": shell, "mcp-server-git": mcp_server_git, "diffchunk": diffchunk}
    table.start("Change", "Tool", "Overview tokens", "Calls", "Largest reply, bytes", "Tokens", "Time", "Ours / this")
    seen = {}
    for change, repo in (("click", inputs.click), ("Django", inputs.django), ("mass rename", inputs.mass_rename)):
        times = interleaved(3, *(lambda see=see, repo=repo: timed(lambda: see(repo)) for see in contenders.values()))
        for (name, see), seconds in zip(contenders.items(), times, strict=True):
            overview, replies = seen[change, name] = see(repo)
            counts = (
                tokens([overview]) if overview else None,
                len(replies),
                max(size([r]) for r in replies),
                tokens(replies),
            )
            cells = ["none" if count is None else f"{count:,}" for count in counts]
            table.row(change, name, *cells, f"{seconds:.2f} s", f"{times[0] / seconds:.2f}")
        paths, folders, rest = accounted(seen[change, "evidence"][0])
        assert len(paths) + sum(folders.values()) + rest == seen[change, "git diff"][0].count("\n")
    pages, patch = seen["Django", "evidence"][1], seen["Django", "git diff"][1]
    table.start_ratios()
    table.ratio("Bytes to read Django, against `git diff`", size(pages), size(patch), 1.15, "")
    table.ratio("Tokens for that", tokens(pages), tokens(patch), None, "")
    table.ratio("Calls for that, against the patch's size over 8,000", len(pages), size(patch) / 8000, 1.4, "")
    table.ratio("The planner's estimate of those tokens", sum(map(estimate_tokens, pages)), tokens(pages), None, "")
    overviews = [overview for (_, name), (overview, _) in seen.items() if name == "evidence"]
    table.ceiling("Overview of each of the three changes", max(map(page_count, overviews)), 1, "call")
