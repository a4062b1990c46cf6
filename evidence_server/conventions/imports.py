"""`@path` imports, by which Claude Code's and Gemini CLI's instruction files take in others."""

import re
from posixpath import dirname, join, normpath

IMPORTERS = ("CLAUDE.md", "GEMINI.md")
# As deep as those tools follow them.
IMPORT_DEPTH = 5

_CODE = re.compile(r"^[ \t]*(`{3,}|~{3,}).*?(?:^[ \t]*\1|\Z)|`[^`\n]+`", re.M | re.S)
_IMPORT = re.compile(r"(?<!\S)@(\S+)")


def imported_paths(importer: str, text: str) -> list[str]:
    """What the file's `@words` outside code would name, from the root. Many are no paths, such as `@octocat`."""
    words = (word.rstrip(".,;:)") for word in _IMPORT.findall(_CODE.sub(" ", text)))
    paths = (normpath(join(dirname(importer), word)) for word in words)
    return [path for path in paths if not path.startswith(("/", "../"))]
