"""Which changed paths an instructions file applies to, by the `applyTo` and `excludeAgent` of its YAML front matter.

These globs are GitHub's, not those of `--exclude`: `*` stays within one name, `**` crosses folders, and
`{a,b}` is either.
"""

import re
from typing import Any

import bracex
import yaml
from wcmatch import glob

# Far more than anyone writes by hand; a few nested braces could otherwise spell millions.
APPLY_TO_GLOBS = 200

_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?)^---[ \t]*$", re.S | re.M)
# People often leave out the quotes, and editors accept that, though YAML takes the star for an alias.
_UNQUOTED = re.compile(r"^(applyTo:[ \t]+|[ \t]*-[ \t]+)(\*[^'\n]*?)(?:[ \t]+#.*)?$", re.M)
_GLOB_RULES = glob.GLOBSTAR | glob.DOTGLOB | glob.FORCEUNIX


def applies_to(text: str, paths: list[str], *, review: bool = True) -> int:
    """How many of `paths` a file with this text applies to. Raises `ValueError` with the reason if that is unknown."""
    fields = _fields(text)
    if review and "code-review" in _listed(fields, "excludeAgent"):
        return 0
    # A glob that ends in a slash takes the folder's files.
    globs = [re.sub("/$", "/**", each).removeprefix("./").lstrip("/") for each in _globs(fields)]
    return len(glob.globfilter(paths, globs, flags=_GLOB_RULES))


def _fields(text: str) -> dict[str, object]:
    front_matter = _FRONT_MATTER.match(text)
    if not front_matter:
        return {}
    try:
        # This loader makes only strings, lists and mappings.
        fields = yaml.load(_UNQUOTED.sub(r"\1'\2'", front_matter[1]), yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError):
        raise ValueError("its front matter is not valid YAML") from None
    return fields if isinstance(fields, dict) else {}


def _listed(fields: dict[str, object], name: str) -> list[Any]:
    value = fields.get(name, [])
    return value if isinstance(value, list) else [value]


def _globs(fields: dict[str, object]) -> list[str]:
    items = _listed(fields, "applyTo")
    if not all(isinstance(item, str) for item in items):
        raise ValueError("its applyTo is not a list of globs")
    try:
        # One more pair of braces splits at just those commas that lie outside the others.
        globs = bracex.expand("{" + re.sub(r"\s*,\s*", ",", ",".join(items)) + ",}", limit=APPLY_TO_GLOBS)
    except (bracex.ExpansionLimitException, RecursionError):
        raise ValueError(f"its applyTo has more than {APPLY_TO_GLOBS} globs") from None
    return [each.strip() for each in globs if each.strip()]
