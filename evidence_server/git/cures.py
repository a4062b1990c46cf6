"""The commands that an error offers for what a clone lacks. We never run them.

Each must work when it is pasted where we were run, in any shell, and leave the same `evidence` command able to succeed.
So a name goes into one only if no shell and no refspec gives its characters a meaning.
"""

import re
from collections.abc import Sequence

from evidence_server.manifest import Source

_PLAIN = re.compile(r"\w[\w./+-]*")
_FULL_ID = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
_SHORT_ID = re.compile(r"[0-9a-f]{7,}")


def is_plain(name: str) -> bool:
    """Whether the name can stand in a command as it is."""
    return bool(_PLAIN.fullmatch(name))


def fetch_name(name: str, remotes: Sequence[str]) -> str:
    """The arguments of `git fetch` that make a branch, tag or id known by this name. The first remote is the usual one.

    A plain `git fetch` would not do, since a single-branch clone is set to fetch only its own branch.
    """
    for remote in remotes:
        prefix = re.match(rf"(?:(?:refs/)?remotes/)?{re.escape(remote)}/", name)
        if prefix and is_plain(name):
            branch = name[prefix.end() :]
            return f"{remote} {branch}:refs/remotes/{remote}/{branch}"
    remote = remotes[0]
    if _FULL_ID.fullmatch(name):
        return f"{remote} {name}"
    if _SHORT_ID.fullmatch(name) or not is_plain(name):
        # A remote cannot be asked for these, but one of its branches will lead there.
        return f'--tags {remote} "+refs/heads/*:refs/remotes/{remote}/*"'
    if name.startswith("refs/"):
        return f"{remote} {name}:{name}"
    # Only the remote knows whether it is a branch or a tag.
    return f'{remote} "refs/*/{name}:refs/*/{name}"'


def fetch_change(git: str, source: Source, empty_tree: str) -> str:
    """Has a partial clone fetch all that a capture reads. git fetches whatever it needs to count a diff's lines."""
    new_side = "--cached" if source.kind == "staged" else source.head
    change = " ".join(filter(None, (f"{git} diff --shortstat", source.base, new_side)))
    return f"{change} && {fetch_attributes(git, source, empty_tree)}"


def fetch_attributes(git: str, source: Source, empty_tree: str) -> str:
    """Has a partial clone fetch the base's folders and `.gitattributes` files."""
    return f'{git} diff --shortstat {empty_tree} {source.base} -- ":/*.gitattributes"'
