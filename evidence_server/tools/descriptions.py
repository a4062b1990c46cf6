"""The one-line descriptions of a changed file, of totals and of a source, as replies show them.

Each line starts with our own words and has a known largest size.
"""

from collections import Counter
from collections.abc import Sequence

from evidence_server.escapes import counted, shorten, size
from evidence_server.limits import LIMITS
from evidence_server.manifest import Change, Source
from evidence_server.secrets.finder import Secrets

_PATH_BYTES = 220


def short_path(path: str) -> str:
    """A path as replies show it: a very long one loses its middle."""
    return shorten(path, _PATH_BYTES)


def describe(change: Change, *middle: str) -> str:
    """Return a changed file's row, which is also its heading without the `## `.

    As a heading it takes at most `LIMITS.heading_bytes`.
    """
    line = " | ".join((f"{change.status} {short_path(change.path)} +{change.added} -{change.removed}", *middle))
    details = _details(change)
    if not details:
        return line
    room = LIMITS.heading_bytes - size(line) - len("##  | \n")
    return f"{line} | {shorten(' | '.join(details), room)}"


def _details(change: Change) -> list[str]:
    details = []
    if change.labels:
        details.append(", ".join(change.labels))
    if change.old_mode and change.new_mode and change.old_mode != change.new_mode:
        details.append(f"mode {change.old_mode} to {change.new_mode}")
    if change.reason and change.reason != "same content":
        lack = "part has no text" if change.chunks else "no text"
        # The stored reason is part of the token, so it names only the option.
        reason = "left out by --exclude or .evidenceignore" if change.left_out == "excluded" else change.reason
        details.append(f"{lack}: {reason}")
    if change.old_path:
        details.append(f"from {short_path(change.old_path)}")
    return details


def tally(words: Sequence[str | None]) -> str:
    """Return how often each word occurs, such as `2 added, 1 deleted`. None is not counted."""
    counts = Counter(filter(None, words))
    return ", ".join(f"{counts[word]} {word}" for word in sorted(counts))


def totals(changes: Sequence[Change], chunks: str | None = None) -> str:
    """One line that counts files, lines, statuses, chunks and kinds. `chunks` stands in place of their count."""
    if not changes:
        return "no changes"
    added = sum(change.added for change in changes)
    removed = sum(change.removed for change in changes)
    statuses = tally([change.status for change in changes])
    if chunks is None:
        chunks = counted(sum(len(change.chunks) for change in changes), "chunk")
    kinds = [change.left_out for change in changes]
    kinds += ["generated" for change in changes if change.generated]
    return join_fields(f"{counted(len(changes), 'file')} +{added} -{removed}", statuses, chunks, tally(kinds))


def join_fields(*fields: str) -> str:
    """The fields that are not empty, as one line."""
    return " | ".join(filter(None, fields))


def describe_source(source: Source, secrets: Secrets) -> str:
    """What was compared, in words."""
    base, head = (source.base or "")[:12], (source.head or "")[:12]
    if source.base_name:
        base += f" with {short_path(secrets.hide(source.base_name))}"
    if source.base_name or (source.commits and source.kind in ("worktree", "staged")):
        rest = "the working tree" if source.kind == "worktree" else "the staged changes"
        return f"{counted(source.commits, 'commit')} and {rest}, from merge base {base}"
    return {
        "worktree": f"the working tree (staged, unstaged and untracked) against {base}",
        "staged": f"the staged changes against {base}",
        "commit": f"commit {head} against {base}",
        "range": f"{counted(source.commits, 'commit')}, from merge base {base} to {head}",
        "patch": "a patch file",
    }[source.kind]
