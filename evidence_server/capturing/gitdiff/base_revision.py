"""Asking the base revision which files are generated, while git is busy with the diff.

Nothing here reads the new side or the checkout, so a change cannot vouch for itself.
"""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial

from evidence_server.capturing.diff import FileDiff, notices_naming
from evidence_server.capturing.labels.first_lines import old_start, split_start, through_mark
from evidence_server.capturing.labels.generator_marks import FIRST_BYTES, rules_out_mark
from evidence_server.capturing.labels.rules import BaseFile, is_regular_file
from evidence_server.escapes import raw_path, show_path
from evidence_server.git import fetch_commands
from evidence_server.git.objects import ReadAhead
from evidence_server.git.sandbox import Sandbox
from evidence_server.limits import MIB
from evidence_server.manifest import Source

# Enough for the most paths, each with two marked lines of its own. Equal headers, such as a licence, are
# kept once. Past this a file's mark goes unnoticed, and the file is read like a hand-written one.
KEPT_HEADER_BYTES = 16 * MIB


class BaseRevision:
    """Looks up what the base revision says of each changed file.

    Call `ask_attributes` once, then `ask_header` for each file as it arrives, and last `tell`.

    Other threads read git's answers, so that neither git nor the caller waits for the other.
    Closing `running` stops whatever still runs.
    """

    def __init__(self, sandbox: Sandbox, source: Source, running: ExitStack) -> None:
        assert source.base is not None
        self._source = source
        self._sandbox = sandbox
        self._tree_read = running.enter_context(sandbox.read_base_tree(source.base))
        self._thread = running.enter_context(ThreadPoolExecutor(max_workers=1))
        self._blobs = running.enter_context(closing(ReadAhead(sandbox.objects, FIRST_BYTES)))
        self._headers = {b"": b""}
        self._room = KEPT_HEADER_BYTES

    def ask_attributes(self, paths: Sequence[bytes]) -> None:
        """Start the look-up, given the old and new paths of every file."""
        self._declared = self._thread.submit(self._read_attributes, paths)

    def ask_header(self, file: FileDiff) -> None:
        """Have the file's first lines read, unless its patch shows that no mark can excuse it."""
        change = file.change
        if not change.old_id or not is_regular_file(change.old_mode) or not any(file.cut()):
            return
        if not rules_out_mark(change.path, split_start(old_start(file.sections[0]))):
            self._blobs.ask(change.old_id, partial(self._keep, file))

    def tell(self, files: Sequence[FileDiff]) -> list[str]:
        """Wait for the answers, set each file's `base`, and return notices. A missing answer is `capture_failed`."""
        self._blobs.wait()
        declared, lost = self._declared.result()
        for file in files:
            change = file.change
            file.base = replace(
                file.base,
                exists=change.status != "added",
                old_path_declared=declared.get(raw_path(change.old_path or change.path)),
                path_declared=declared.get(raw_path(change.path)),
            )
        fetch = fetch_commands.fetch_attributes("git", self._source, self._sandbox.repository.empty_id("tree"))
        words = (
            f"no file counts as generated under attributes of the base that this clone lacks (to fetch them: `{fetch}`)"
        )
        return notices_naming(words, map(show_path, lost))

    def _read_attributes(self, paths: Sequence[bytes]) -> tuple[dict[bytes, bool], list[bytes]]:
        """What is declared of the paths, and the attributes files above them that could not be read."""
        for _ in self._tree_read:
            pass
        declared = self._sandbox.declared_generated(paths)
        lost = []
        for file in self._sandbox.missing_base_attributes():
            folder = file.removesuffix(b".gitattributes")
            if beneath := [path for path in paths if path.startswith(folder)]:
                # It may have said that a file which looks generated is not.
                declared |= dict.fromkeys(beneath, False)
                lost.append(file)
        return declared, lost

    def _keep(self, file: FileDiff, start: bytes) -> None:
        header = through_mark(file.change.path, start)
        if header not in self._headers and len(header) <= self._room:
            self._headers[header] = header
            self._room -= len(header)
        file.base = BaseFile(header=self._headers.get(header, b""))
