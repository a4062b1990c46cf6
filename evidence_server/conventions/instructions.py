"""The repository's instructions for an agent, and its pull-request template.

They come from the base commit, so a change cannot rewrite the rules that it is judged by. A file that
applies but cannot be used is still named, with the reason.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Literal

from evidence_server.conventions.walking import Node, Unusable, Walker
from evidence_server.credentials import holds_key
from evidence_server.errors import EvidenceError
from evidence_server.escapes import show_text
from evidence_server.git.objects import Objects
from evidence_server.limits import KIB, MIB, mib
from evidence_server.tools.source.hiding import HIDDEN, Hidden
from evidence_server.tools.source.texts import NoText

# About 65,000 tokens: more than the tenth of a prompt that conventions may take, for nearly every model.
CONVENTION_BYTES = 256 * KIB
# Bounds the memory that thousands of such files would take.
ALL_CONVENTIONS_BYTES = 16 * MIB

_AGENT_FILES = ("AGENTS.md", "CLAUDE.md")
_TEMPLATE = re.compile(r"pull_request_template(\.md|\.markdown|\.txt)?", re.I)


@dataclass(frozen=True)
class Convention:
    """One file. `text` is escaped, and is None if the file cannot be used; then `reason` says why."""

    path: str
    text: str | None
    reason: str | None = None
    kind: Literal["instructions", "template"] = "instructions"


@dataclass(frozen=True)
class _Scoped:
    """Instructions for some of the changed paths: how many they cover, and to how many they are the nearest."""

    convention: Convention
    nearest: int
    covered: int


def find_conventions(objects: Objects, base: str, hidden: Hidden, changed: list[str], draft: bool) -> list[Convention]:
    """The files that apply to the `changed` paths: general ones first, then the nearest to most paths."""
    try:
        return _Finder(Walker(objects, base, hidden), hidden, changed).find(draft)
    except EvidenceError as error:
        # With a folder missing, as in a clone without trees, nobody can say which files there are.
        return [Convention(".", None, error.message)]


class _Finder:
    def __init__(self, walker: Walker, hidden: Hidden, changed: list[str]) -> None:
        self._walker = walker
        self._hidden = hidden
        self._changed = changed
        self._room = ALL_CONVENTIONS_BYTES
        self._targets: dict[str, str] = {}  # the file that each path which was read leads to

    def find(self, draft: bool) -> list[Convention]:
        found = []
        github = self._folder_in(self._walker.root, ".github")
        if github and self._walker.child(github, "copilot-instructions.md"):
            found.append(self._read(".github/copilot-instructions.md"))
        if path := self._agent_file(self._walker.root):
            found.append(self._read(path))
        if draft:
            found += [replace(template, kind="template") for template in self._templates()]
        scoped = list(self._nested_agent_files())
        if github and self._walker.child(github, "instructions"):
            scoped += self._instructions_files(".github/instructions")
        scoped.sort(key=lambda each: (-each.nearest, -each.covered, each.convention.path))
        found += [each.convention for each in scoped]
        return self._without_repeats(found)

    def _without_repeats(self, found: list[Convention]) -> list[Convention]:
        """Several names often link to one file, which is then given once, under the first."""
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
            node = self._walker.resolve(path)
            data = self._walker.read(node, CONVENTION_BYTES)
        except Unusable as reason:
            return Convention(path, None, str(reason))
        if b"\0" in data:
            return Convention(path, None, "not UTF-8 text")
        if self._hidden.credentials and holds_key(data):
            return Convention(path, None, NoText.PRIVATE_KEY.value)
        self._room -= len(data)
        self._targets[path] = node.path
        text = data.decode("utf-8-sig", "surrogateescape").replace("\r\n", "\n")
        return Convention(path, show_text(text))

    def _folder_in(self, parent: Node, name: str) -> Node | None:
        """The folder that a name is, or links to."""
        child = self._walker.child(parent, name)
        if child is None:
            return None
        try:
            node = self._walker.resolve(child.path)
        except Unusable:
            return None
        return node if node.is_folder else None

    def _agent_file(self, folder: Node) -> str | None:
        for name in _AGENT_FILES:
            node = self._walker.child(folder, name)
            if node and not node.is_folder:
                return node.path
        return None

    def _nested_agent_files(self) -> Iterator[_Scoped]:
        """Those in the folders above the changed paths, the root apart."""
        folders = Counter(path.rpartition("/")[0] for path in self._changed)
        above = self._agent_files_above(folders)
        nearest: Counter[str] = Counter()
        covered: Counter[str] = Counter()
        for folder, count in folders.items():
            for path in above[folder]:
                covered[path] += count
            if above[folder]:
                nearest[above[folder][-1]] += count
        for path, count in covered.items():
            yield _Scoped(self._read(path), nearest[path], count)

    def _agent_files_above(self, folders: Iterable[str]) -> dict[str, list[str]]:
        """For each folder, the files in and above it, outermost first. Every folder is visited once."""
        by_depth: dict[int, set[str]] = defaultdict(set)
        for folder in folders:
            while folder and folder not in by_depth[folder.count("/")]:
                by_depth[folder.count("/")].add(folder)
                folder = folder.rpartition("/")[0]
        above: dict[str, list[str]] = {"": []}
        parents = {"": self._walker.root}
        for depth in sorted(by_depth):
            nodes = {}
            for folder in by_depth[depth]:
                parent, _, name = folder.rpartition("/")
                above[folder] = above[parent]
                if parent in parents and (node := self._walker.child(parents[parent], name)):
                    nodes[folder] = node
            self._walker.load(nodes.values())
            for folder, node in nodes.items():
                if path := self._agent_file(node):
                    above[folder] = [*above[folder], path]
            parents = nodes
        return above

    def _instructions_files(self, folder: str) -> Iterator[_Scoped]:
        """Those whose `applyTo` fits. One that cannot be read may fit, so it is named, last."""
        try:
            paths = list(self._markdown_files(folder))
        except Unusable as reason:
            yield _Scoped(Convention(folder, None, str(reason)), 0, 0)
            return
        for path in paths:
            from evidence_server.conventions.applying import applies_to  # most repositories need no YAML parser

            convention = self._read(path)
            if convention.text is None:
                yield _Scoped(convention, 0, 0)
                continue
            try:
                if count := applies_to(convention.text, self._changed):
                    yield _Scoped(convention, count, count)
            except ValueError as reason:
                yield _Scoped(Convention(path, None, str(reason)), 0, 0)

    def _markdown_files(self, folder: str) -> Iterator[str]:
        """At any depth. Links to folders are not followed below the first, so the walk cannot loop."""
        waiting = [(folder, self._walker.resolve(folder))]
        while waiting:
            path, node = waiting.pop()
            for name in self._walker.names(node):
                child = self._walker.child(node, name)
                if child and child.is_folder:
                    waiting.append((f"{path}/{name}", child))
                elif name.lower().endswith(".md"):
                    yield f"{path}/{name}"

    def _templates(self) -> list[Convention]:
        """The one that GitHub fills in; else the only one in a folder of templates."""
        choices: list[str] = []
        for place in (".github", "", "docs"):
            folder = self._folder_in(self._walker.root, place) if place else self._walker.root
            if folder is None:
                continue
            for name in filter(_TEMPLATE.fullmatch, self._walker.names(folder)):
                path = f"{place}/{name}".lstrip("/")
                if not self._folder_in(folder, name):
                    return [self._read(path)]
                choices += sorted(self._markdown_files(path))
        if len(choices) == 1:
            return [self._read(choices[0])]
        return [Convention(path, None, "one of several templates, none of them the default") for path in choices]
