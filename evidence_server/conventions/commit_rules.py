"""Finding what says how commit messages must look: Copilot's instructions, and commitlint's and commitizen's settings.

These are only ever read, even those that are programs.
"""

import json
import re
from collections.abc import Callable

_SCRIPTS = ("js", "cjs", "mjs", "ts", "cts", "mts")
OWN_FILES = (
    ".github/copilot-commit-instructions.md",
    ".github/git-commit-instructions.md",
    ".commitlintrc",
    *(f".commitlintrc.{suffix}" for suffix in ("json", "yaml", "yml", *_SCRIPTS)),
    *(f"commitlint.config.{suffix}" for suffix in _SCRIPTS),
    *(f"{dot}cz.{suffix}" for dot in (".", "") for suffix in ("toml", "json", "yaml")),
    ".czrc",
    ".cz-config.js",
)
# From such a table's header to the header of one that is not commitizen's.
_COMMITIZEN_TABLES = re.compile(r"^\[tool\.commitizen\b.*?(?=^\[+(?!\[|tool\.commitizen\b)|\Z)", re.M | re.S)


def _in_package_json(text: str) -> str:
    try:
        package = json.loads(text)
        found = {"commitlint": package.get("commitlint"), "commitizen": package.get("config", {}).get("commitizen")}
    except (ValueError, AttributeError, RecursionError):
        return ""  # neither tool could read it either
    settings = {tool: value for tool, value in found.items() if value}
    return json.dumps(settings) if settings else ""


def _in_pyproject(text: str) -> str:
    return "".join(_COMMITIZEN_TABLES.findall(text)).strip()


# Each with what takes the settings from its text.
SHARED_FILES: dict[str, Callable[[str], str]] = {"package.json": _in_package_json, "pyproject.toml": _in_pyproject}
