"""Globs over changed paths, for `--exclude` and the tools' `path`.

`*` matches any text, slashes included; `**/` matches zero or more folders; `?` and `[...]` match
one character. Every star but the last commits to its first fit, so no pattern backtracks far.
"""

import fnmatch
import re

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
