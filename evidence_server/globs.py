"""Globs over changed paths, for `--exclude` and the tools' `path`.

`*` matches any text, slashes included; `**/` matches zero or more folders; `?` and `[...]` match
one character. Every star but the last commits to its first fit, so no pattern backtracks far.
"""

import fnmatch
import re
from collections.abc import Iterable

from evidence_server.errors import EvidenceError
from evidence_server.limits import LIMITS

_TOKEN = re.compile(r"(?P<folders>(?<![^/])\*\*/)|(?P<star>\*+)|(?P<one>\?|\[!?\]?[^\]]*\])|.", re.S)


def compile_glob(glob: str) -> re.Pattern[str]:
    """A pattern whose `match` takes the paths that fit, and those in a folder that fits."""
    if len(glob) > LIMITS.glob_chars:
        raise EvidenceError("invalid_arguments", f"a glob takes at most {LIMITS.glob_chars} characters")
    # Each star starts a new part, which runs to the next star.
    parts = [""]
    for token in _TOKEN.finditer(glob):
        if token["folders"]:
            parts.append("(?:.*?/)??")
        elif token["star"]:
            parts.append(".*?")
        elif token["one"]:
            parts[-1] += fnmatch.translate(token[0])[:-2]  # without its end anchor
        else:
            parts[-1] += re.escape(token[0])
    *earlier, last = parts
    committed = "".join(f"(?>{part})" for part in earlier)  # an atomic group is never tried a second way
    return re.compile(committed + last + r"(?:/|\Z)", re.S)


class Exclusions:
    """The `--exclude` patterns: each is a path, a folder or a glob, from the repository's root."""

    def __init__(self, patterns: str | Iterable[str]) -> None:
        if isinstance(patterns, str):
            patterns = [patterns]  # one pattern, not one for each letter
        names = [pattern.removeprefix("./").strip("/") for pattern in patterns]
        self._globs = [compile_glob(name) for name in names]
        self._folders = tuple(f"{name}/" for name in names)

    def __bool__(self) -> bool:
        return bool(self._globs)

    def __contains__(self, path: str) -> bool:
        # Taken literally first, so that a name such as `[id].tsx` excludes itself.
        if f"{path}/".startswith(self._folders):
            return True
        return any(glob.match(path) for glob in self._globs)
