"""How a change is described in a reply. Each line starts with our own words and has a known largest size."""

import difflib
from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence

from evidence_server.escapes import counted, shorten, size
from evidence_server.limits import LIMITS
from evidence_server.manifest import Change, Source

_PATH_BYTES = 220


def short_path(path: str) -> str:
    return shorten(path, _PATH_BYTES)


def nearest_paths(name: str, paths: Sequence[str], first: Sequence[str] = ()) -> str:
    """`Nearest: a, b. ` for a name that is not among the sorted `paths`, or nothing. `first` leads the list."""
    base = name.rpartition("/")[2].lower()
    alike = [path for path in paths if base in path.lower()][:30]
    place = bisect_left(paths, name)
    neighbours = paths[max(place - 15, 0) : place + 15]
    # difflib is slow, so it ranks only these few.
    candidates = {short_path(path) for path in (*alike, *neighbours)}
    nearest = [*map(short_path, first), *difflib.get_close_matches(short_path(name), candidates, 4, 0)]
    if not nearest:
        return ""
    return f"Nearest: {', '.join(dict.fromkeys(nearest))}. "


def describe(change: Change, *middle: str) -> str:
    """A row, or a heading without its `## `."""
    line = " | ".join((f"{change.status} {short_path(change.path)} +{change.added} -{change.removed}", *middle))
    details = [", ".join(change.labels)] if change.labels else []
    if change.old_mode and change.new_mode and change.old_mode != change.new_mode:
        details.append(f"mode {change.old_mode} to {change.new_mode}")
    if change.reason and change.reason != "same content":
        details.append(f"{'part has ' if change.chunks else ''}no text: {change.reason}")
    if change.old_path:
        details.append(f"from {short_path(change.old_path)}")
    if not details:
        return line
    return f"{line} | {shorten(' | '.join(details), LIMITS.heading_bytes - size(line) - len('##  | ') - 1)}"


def line_counts(changes: Sequence[Change]) -> str:
    return f"+{sum(change.added for change in changes)} -{sum(change.removed for change in changes)}"


def tally(words: Sequence[str | None]) -> str:
    return ", ".join(f"{count} {word}" for word, count in sorted(Counter(filter(None, words)).items()))


def kinds(changes: Sequence[Change]) -> str:
    """How many are generated, binary, excluded and so on."""
    return tally([*(c.left_out for c in changes), *("generated" for c in changes if c.generated)])


def totals(changes: Sequence[Change]) -> str:
    if not changes:
        return "no changes"
    chunks = sum(len(change.chunks) for change in changes)
    parts = [f"{counted(len(changes), 'file')} {line_counts(changes)}", tally([c.status for c in changes])]
    return " | ".join(filter(None, (*parts, counted(chunks, "chunk"), kinds(changes))))


def describe_source(source: Source) -> str:
    base, head = (source.base or "")[:12], (source.head or "")[:12]
    return {
        "worktree": f"the working tree (staged, unstaged and untracked) against {base}",
        "staged": f"the staged changes against {base}",
        "commit": f"commit {head} against {base}",
        "range": f"{counted(source.commits, 'commit')}, from merge base {base} to {head}",
        "patch": "a patch file",
    }[source.kind]
