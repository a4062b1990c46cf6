"""What a review should say of its repository: that the model could not see it, or that it has moved on."""

from evidence_bridge.results.gaps import Gap, limitation
from evidence_bridge.stages.runner import Stage
from evidence_server import EvidenceError
from evidence_server.host import is_current

_NO_SOURCE = "The model had no source tools or conventions, and saw only the diff"
_CAPTURE_AGAIN = "Capture it again."


def repository_limitations(stage: Stage) -> list[Gap]:
    """Return the limitations as of now. This may compare the whole checkout."""
    captured = stage.capture.manifest.source
    repo = stage.options.repo
    if captured.kind == "patch":
        return []
    if stage.source is None and not stage.options.sealed:
        if repo is None:
            return [limitation(f"{_NO_SOURCE}, since no repository was given", "Name it with --repo.")]
        cause = "the given folder is no repository, or lacks the capture's commits"
        return [limitation(f"{_NO_SOURCE}, since {cause}", "Name the right one with --repo.")]
    if repo is None or captured.head:
        return []
    work = "The staged work" if captured.kind == "staged" else "The working tree"
    try:
        if is_current(stage.capture, repo, own_log=stage.log_path):
            return []
    except EvidenceError as error:
        return [limitation(f"{work} could not be compared with the capture, and may have moved on: {error.message}")]
    return [limitation(f"{work} has changed since the capture, and the later edits were not reviewed", _CAPTURE_AGAIN)]
