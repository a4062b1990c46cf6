"""Finding a repository's agent instructions, such as AGENTS.md, its pull-request template and its commit rules.

They come from the base commit, so a change cannot rewrite the rules that it is judged by. A file that
applies but cannot be used is still named, with the reason.
"""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from posixpath import basename, dirname, join, normpath
from typing import Literal

from evidence_server.conventions import commit_rules
from evidence_server.conventions.base_files import BaseFiles, Unusable
from evidence_server.errors import EvidenceError
from evidence_server.escapes import show_text
from evidence_server.git.objects import Objects
from evidence_server.limits import KIB, MIB, mib
from evidence_server.tools.source.hidden_paths import HIDDEN, Hidden

# About 65,000 tokens: more than the tenth of a prompt that conventions may take, for nearly every model.
CONVENTION_BYTES = 256 * KIB
# Bounds the memory that thousands of such files would take.
ALL_CONVENTIONS_BYTES = 16 * MIB

# Each is read, and then put before a model or named.
IMPORTED_FILES = 100

# A folder's first group counts, since people keep the others as copies for their other tools.
_AGENT_FILES = (("AGENTS.md",), ("CLAUDE.md", ".claude/CLAUDE.md"), ("GEMINI.md",))
# Where GitHub looks for a template, and then Azure DevOps.
_TEMPLATE_FOLDERS = (".github", "", "docs", ".azuredevops", ".vsts")
_GITLAB_TEMPLATES = ".gitlab/merge_request_templates"
_TEMPLATE = re.compile(r"pull_request_template(\.md|\.markdown|\.txt)?", re.I)
_ONE_OF_TEMPLATES = re.compile(r"pull_request_template/.*\.md", re.I)
# Claude Code's and Gemini CLI's files take in others with `@path`.
IMPORTERS = ("CLAUDE.md", "GEMINI.md")
# As deep as those tools follow them.
IMPORT_DEPTH = 5

_CODE = re.compile(r"^[ \t]*(`{3,}|~{3,}).*?(?:^[ \t]*\1|\Z)|`[^`\n]+`", re.M | re.S)
_IMPORT = re.compile(r"(?<!\S)@(\S+)")


@dataclass(frozen=True)
class Convention:
    """One file of instructions, a template, or rules for commit messages.

    `text` is escaped, and is None if the file cannot be used; then `reason` says why.
    """

    path: str
    text: str | None
    reason: str | None = None
    kind: Literal["instructions", "template", "commit rules"] = "instructions"


@dataclass(frozen=True)
class _Scoped:
    """Instructions for some of the changed paths: how many they cover, and to how many they are the nearest."""

    convention: Convention
    nearest: int
    covered: int


def find_conventions(objects: Objects, base: str, hidden: Hidden, changed: list[str], draft: bool) -> list[Convention]:
    """The files that apply to the `changed` paths: general ones first, then the nearest to most paths."""
    try:
        return _Finder(BaseFiles(objects, base, hidden), hidden, changed, draft).find()
    except EvidenceError as error:
        # With a folder missing, as in a clone without trees, nobody can say which files there are.
        return [Convention(".", None, error.message)]


class _Finder:
    """One search of the base commit for the conventions that apply to a change."""

    def __init__(self, files: BaseFiles, hidden: Hidden, changed: list[str], draft: bool) -> None:
        self._files = files
        self._hidden = hidden
        self._changed = changed
        self._draft = draft
        self._room = ALL_CONVENTIONS_BYTES
        self._targets: dict[str, str] = {}  # the file that each path which was read leads to

    def find(self) -> list[Convention]:
        found = []
        if self._files.has(".github/copilot-instructions.md"):
            found.append(self._read(".github/copilot-instructions.md"))
        found += map(self._read, self._agent_files(""))
        if self._draft:
            found += [replace(template, kind="template") for template in self._templates()]
            found += [replace(rules, kind="commit rules") for rules in self._commit_rules()]
        scoped = [*self._nested_agent_files(), *self._instructions_files(".github/instructions")]
        scoped.sort(key=lambda each: (-each.nearest, -each.covered, each.convention.path))
        found += [each.convention for each in scoped]
        return self._without_repeats(self._with_imports(found))

    def _with_imports(self, found: list[Convention]) -> list[Convention]:
        """Each file, followed by those that it imports. None is read twice, so a circle ends."""
        seen = {convention.path for convention in found}
        most = len(seen) + IMPORTED_FILES

        def expanded(convention: Convention, depth: int) -> Iterator[Convention]:
            yield convention
            for path in _imported_paths(convention.path, convention.text or ""):
                if path in seen or not self._files.has_file(path):
                    continue
                seen.add(path)
                if depth == IMPORT_DEPTH or len(seen) > most:
                    limits = f"{IMPORT_DEPTH} levels or {IMPORTED_FILES} files"
                    yield Convention(path, None, f"imports go no further than {limits}")
                else:
                    yield from expanded(self._read(path), depth + 1)

        whole: list[Convention] = []
        for convention in found:
            whole += expanded(convention, 0) if basename(convention.path) in IMPORTERS else [convention]
        return whole

    def _without_repeats(self, found: list[Convention]) -> list[Convention]:
        """Drop each convention that leads to the same file as an earlier one, since several names often link to one."""
        first: dict[str, Convention] = {}
        for convention in found:
            first.setdefault(self._targets.get(convention.path, convention.path), convention)
        return list(first.values())

    def _read(self, path: str) -> Convention:
        if path in self._hidden:
            return Convention(path, None, HIDDEN)
        if self._room < 0:
            return Convention(path, None, f"too large: other conventions already take {mib(ALL_CONVENTIONS_BYTES)}")
        try:
            target = self._files.resolve(path)
            data = self._files.read(target, CONVENTION_BYTES)
        except Unusable as reason:
            return Convention(path, None, str(reason))
        if b"\0" in data:
            return Convention(path, None, "not UTF-8 text")
        self._room -= len(data)
        self._targets[path] = target
        text = data.decode("utf-8-sig", "surrogateescape").replace("\r\n", "\n")
        return Convention(path, show_text(text))

    def _agent_files(self, folder: str) -> list[str]:
        for names in _AGENT_FILES:
            paths = (f"{folder}/{name}".lstrip("/") for name in names)
            if present := [path for path in paths if path in self._files.entries]:
                return present
        return []

    def _nested_agent_files(self) -> Iterator[_Scoped]:
        """Yield the agent files in the folders above the changed paths, the root apart."""
        nearest: Counter[str] = Counter()
        covered: Counter[str] = Counter()
        agent_files = cache(self._agent_files)
        for folder, count in Counter(map(dirname, self._changed)).items():
            above = []
            while folder:
                for path in agent_files(folder):
                    above.append(path)
                    covered[path] += count
                folder = dirname(folder)
            if above:
                nearest[above[0]] += count
        for path, count in covered.items():
            yield _Scoped(self._read(path), nearest[path], count)

    def _instructions_files(self, folder: str) -> Iterator[_Scoped]:
        """Yield the instructions files in the folder whose `applyTo` fits a changed path.

        One that cannot be read may fit, so it is named, last.
        """
        try:
            names = self._files.names_in(folder)
        except Unusable as reason:
            yield _Scoped(Convention(folder, None, str(reason)), 0, 0)
            return
        for path in (f"{folder}/{name}" for name in names if name.lower().endswith(".instructions.md")):
            from evidence_server.conventions.apply_to import applies_to  # most repositories need no YAML parser

            convention = self._read(path)
            if convention.text is None:
                yield _Scoped(convention, 0, 0)
                continue
            try:
                if count := applies_to(convention.text, self._changed, review=not self._draft):
                    yield _Scoped(convention, count, count)
            except ValueError as reason:
                yield _Scoped(Convention(path, None, str(reason)), 0, 0)

    def _templates(self) -> list[Convention]:
        """Return the pull-request template that a forge fills in, else the only one in a folder of templates."""
        choices: list[str] = []
        for place in _TEMPLATE_FOLDERS:
            with suppress(Unusable):  # a broken link is no place
                for name in self._files.names_in(place):
                    path = f"{place}/{name}".lstrip("/")
                    if _TEMPLATE.fullmatch(name):
                        return [self._read(path)]
                    if _ONE_OF_TEMPLATES.fullmatch(name):
                        choices.append(path)
        with suppress(Unusable):
            for name in self._files.names_in(_GITLAB_TEMPLATES):
                if name.lower() == "default.md":
                    return [self._read(f"{_GITLAB_TEMPLATES}/{name}")]
                if name.lower().endswith(".md"):
                    choices.append(f"{_GITLAB_TEMPLATES}/{name}")
        if len(choices) == 1:
            return [self._read(choices[0])]
        return [Convention(path, None, "one of several templates, none of them the default") for path in choices]

    def _commit_rules(self) -> Iterator[Convention]:
        """The rules for commit messages, as text. Of a file that tools share, only the part about commits."""
        for path in commit_rules.OWN_FILES:
            if self._files.has_file(path):
                yield self._read(path)
        for path, own_part in commit_rules.SHARED_FILES.items():
            text = self._read(path).text if path in self._files.entries else None
            if text and (part := own_part(text)):
                yield Convention(path, part)


def _imported_paths(importer: str, text: str) -> list[str]:
    """What the file's `@words` outside code would name, from the root. Many are no paths, such as `@octocat`."""
    words = (word.rstrip(".,;:)") for word in _IMPORT.findall(_CODE.sub(" ", text)))
    paths = (normpath(join(dirname(importer), word)) for word in words)
    return [path for path in paths if not path.startswith(("/", "../"))]
