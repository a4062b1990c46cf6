"""Which changed paths an instructions file applies to, by the `applyTo` of its YAML front matter.

These globs are GitHub's, not those of `--exclude`: `*` stays within one name, `**` crosses folders, and
`{a,b}` is either. Every star but the last commits to its first fit, so no pattern backtracks far.
"""

import fnmatch
import re

import bracex
import yaml

# Far more than anyone writes by hand; a few nested braces could otherwise spell millions.
APPLY_TO_GLOBS = 200

_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?)^---[ \t]*$", re.S | re.M)
# People often leave out the quotes, and editors accept that, though YAML takes the star for an alias.
_UNQUOTED = re.compile(r"^(applyTo:[ \t]+|[ \t]*-[ \t]+)(\*[^'\n]*?)(?:[ \t]+#.*)?$", re.M)
_STARS_OR_ONE = re.compile(r"(?P<star>\*+)|(?P<one>\?|\[!?\]?[^\]]*\])|.", re.S)


def applies_to(text: str, paths: list[str]) -> int:
    """How many of `paths` a file with this text applies to. Raises `ValueError` with the reason if that is unknown."""
    globs = _globs(text)
    if not globs:
        return 0
    pattern = re.compile("|".join(map(_translate, globs)))
    return sum(1 for path in paths if pattern.match(f"{path}/"))


def _globs(text: str) -> list[str]:
    front_matter = _FRONT_MATTER.match(text)
    if not front_matter:
        return []
    try:
        # This loader makes only strings, lists and mappings.
        fields = yaml.load(_UNQUOTED.sub(r"\1'\2'", front_matter[1]), yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError):
        raise ValueError("its front matter is not valid YAML") from None
    value = fields.get("applyTo", []) if isinstance(fields, dict) else []
    items = value if isinstance(value, list) else [value]
    if not all(isinstance(item, str) for item in items):
        raise ValueError("its applyTo is not a list of globs")
    try:
        # One more pair of braces splits at just those commas that lie outside the others.
        globs = bracex.expand("{" + re.sub(r"\s*,\s*", ",", ",".join(items)) + ",}", limit=APPLY_TO_GLOBS)
    except (bracex.ExpansionLimitException, RecursionError):
        raise ValueError(f"its applyTo has more than {APPLY_TO_GLOBS} globs") from None
    return [glob.strip() for glob in globs if glob.strip()]


def _translate(glob: str) -> str:
    """A pattern for a path with a slash added. A glob that ends in a slash takes the folder's files."""
    if glob.endswith("/"):
        glob += "**"
    parts = [""]
    for name in glob.removeprefix("./").lstrip("/").split("/"):
        if name == "**":
            parts.append("(?:[^/]+/)*?")
        else:
            parts[-1] += _translate_name(name)
    return _first_fits(parts) + r"\Z"


def _translate_name(name: str) -> str:
    parts = [""]
    for token in _STARS_OR_ONE.finditer(name):
        if token["star"]:
            parts.append("[^/]*?")
        elif token["one"]:
            parts[-1] += "(?!/)" + fnmatch.translate(token[0])[:-2]  # without its end anchor
        else:
            parts[-1] += re.escape(token[0])
    return _first_fits(parts) + "/"


def _first_fits(parts: list[str]) -> str:
    return "".join(f"(?>{part})" for part in parts[:-1]) + parts[-1]
