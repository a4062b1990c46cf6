"""The repository behind the source tools of a host's own session or turn. It hides what a stage's would."""

import os
from pathlib import Path

from evidence_bridge.credentials import Credentials
from evidence_server import EvidenceError, Reply, Tools
from evidence_server.host import Source

Folder = str | os.PathLike[str]


def open_host_source(tools: Tools | None, repo: Folder) -> Source:
    """Return the repository as the tools' capture pins it. Raises `EvidenceError` if it cannot be shown."""
    if tools is None:
        raise EvidenceError("invalid_arguments", "repo needs evidence, whose capture says which revision to show")
    evidence = tools.view.evidence
    evidence = evidence.hiding(Credentials.of_process().added_to(evidence.secrets))
    source = Source.open(evidence, Path(repo), (), include_credentials=not evidence.secrets.are_hidden)
    if source is None:
        raise EvidenceError("source_unavailable", f"{repo} is no repository with this capture's commits, if it has any")
    return source


class SourcePerCall:
    """A source that is open only while it answers a call. Making one raises as `open_host_source` does.

    No event is sure to tell us that a host's own session has ended, so between calls we hold no process or folder.
    """

    def __init__(self, tools: Tools, repo: Folder) -> None:
        self._tools = tools
        self._repo = Path(repo).absolute()
        open_host_source(tools, repo).close()

    def call(self, name: str, arguments: object) -> Reply:
        """Answer one call of a source tool. A failure is a reply too."""
        try:
            with open_host_source(self._tools, self._repo) as source:
                return source.call(name, arguments)
        except EvidenceError as error:
            return Reply(str(error), error.code)
