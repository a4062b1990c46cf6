"""The `git fetch` commands that an error suggests when a shallow or partial clone lacks something. We never run them.

Each must work when it is pasted where we were run, in any shell, and leave the same `evidence` command able to succeed.
So a name goes into one only if no shell and no refspec gives its characters a meaning.
"""

import re
from collections.abc import Sequence

from evidence_server.git.objects import OBJECT_ID
from evidence_server.manifest import Source

_PLAIN = re.compile(r"\w[\w./+-]*")
_SHORT_ID = re.compile(r"[0-9a-f]{7,}")
# What --unshallow stands for. That option itself fails once the clone is whole.
_ANY_DEPTH = 2**31 - 1


def is_plain(name: str) -> bool:
    """Whether the name can stand in a command as it is."""
    return bool(_PLAIN.fullmatch(name))


def fetch_name(name: str, remotes: Sequence[str]) -> str:
    """The arguments of `git fetch` that make a branch, tag or id known by this name. The first remote is the usual one.

    A plain `git fetch` would not do, since a single-branch clone is set to fetch only its own branch.
    """
    for remote in remotes:
        prefix = _remote_prefix(name, remote)
        if prefix and is_plain(name):
            branch = name[prefix.end() :]
            return f"{remote} {branch}:refs/remotes/{remote}/{branch}"
    remote = remotes[0]
    if OBJECT_ID.fullmatch(name):
        return f"{remote} {name}"
    if _SHORT_ID.fullmatch(name) or not is_plain(name):
        # A remote cannot be asked for these, but one of its branches will lead there.
        return f'--tags {remote} "+refs/heads/*:refs/remotes/{remote}/*"'
    if name.startswith("refs/"):
        return f"{remote} {name}:{name}"
    # Only the remote knows whether it is a branch or a tag.
    return f'{remote} "refs/*/{name}:refs/*/{name}"'


def fetch_history(git: str, revisions: Sequence[str], remotes: Sequence[str]) -> str:
    """Return a command that deepens a shallow clone, from the usual remote and any that a revision names."""
    # FETCH_HEAD would otherwise come to name another commit, and the change could be empty.
    keep = "--no-write-fetch-head " if any("FETCH_HEAD" in revision for revision in revisions) else ""
    commands = [f"{git} fetch --unshallow {keep}{remotes[0]}"]
    for remote in remotes[1:]:
        if any(_remote_prefix(revision, remote) for revision in revisions):
            commands.append(f"{git} fetch --depth={_ANY_DEPTH} {keep}{remote}")
    return " && ".join(commands)


def _remote_prefix(name: str, remote: str) -> re.Match[str] | None:
    return re.match(rf"(?:(?:refs/)?remotes/)?{re.escape(remote)}/", name)


def fetch_change(git: str, source: Source, base_tip: str | None, empty_tree: str) -> str:
    """Return a command by which a partial clone fetches all that a capture reads.

    git fetches whatever it needs to count a diff's lines.
    """
    new_side = "--cached" if source.kind == "staged" else source.head
    change = " ".join(filter(None, (f"{git} diff --shortstat", source.base, new_side)))
    commands = [change, fetch_attributes(git, source.base, empty_tree)]
    if base_tip not in (None, source.base):
        commands.append(f"{git} diff --shortstat {empty_tree} {base_tip} -- :/.evidenceignore")
    return " && ".join(commands)


def fetch_attributes(git: str, base: str | None, empty_tree: str) -> str:
    """Return a command by which a partial clone fetches the base's folders and `.gitattributes` files."""
    return f'{git} diff --shortstat {empty_tree} {base} -- ":/*.gitattributes"'
