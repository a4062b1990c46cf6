"""What a stage learns from history: how subjects are written here, and what the author says of the captured change.

A capture names no branch, since the same change must give the same token. So a branch is named only while it still
holds that very change, whatever is checked out.
"""

from dataclasses import dataclass, field

from evidence_server.escapes import decode, show_line, show_text
from evidence_server.git.objects import Objects
from evidence_server.git.repository import Repository
from evidence_server.limits import LIMITS
from evidence_server.manifest import Source, source_subjects
from evidence_server.secrets.finder import Secrets

# Enough to show a style, such as a prefix or a ticket number, in about 300 tokens.
RECENT_SUBJECTS = 15


@dataclass(frozen=True)
class Intent:
    """The name of the change's branch, and the whole messages of its newest commits, oldest first. All are escaped.

    `trailers` is the trailer block of the change's commit, if the change is exactly one commit.
    """

    branch: str | None = None
    messages: list[str] = field(default_factory=list)
    trailers: str = ""


def recent_subjects(objects: Objects, base: str, secrets: Secrets) -> list[str]:
    """The subjects of the last commits up to `base`, newest first, without merges. The empty tree has none."""
    return source_subjects(_log(objects, secrets, "%s", "--no-merges", f"--max-count={RECENT_SUBJECTS}", base))


def intent_of(repository: Repository, objects: Objects, source: Source, secrets: Secrets) -> Intent:
    """Return the branch and the commit messages of a captured change.

    Uncommitted work has the branch and the commits of HEAD, unless HEAD has moved since the capture.
    """
    head = source.head or repository.head()
    messages = _messages(objects, secrets, source, head)
    has_all_commits = len(messages) == min(source.commits, LIMITS.subjects)
    is_as_captured = has_all_commits if source.commits else head == source.base
    if not source.head and not is_as_captured:
        return Intent()
    branch = repository.branch_at(head)
    trailers = ""
    if source.head and source.commits == 1:
        (block,) = _log(objects, secrets, "%(trailers)", "--max-count=1", head)
        trailers = _shown(block)
    return Intent(show_line(secrets.hide(branch)) if branch else None, messages, trailers)


def _messages(objects: Objects, secrets: Secrets, source: Source, head: str) -> list[str]:
    if not source.commits:
        return []
    walk = ["--max-count=1", head]
    if source.kind != "commit":
        walk = [f"--max-count={LIMITS.subjects}", f"{source.base}..{head}"]
    messages = _log(objects, secrets, "%B", "--reverse", *walk)
    return [_shown(message) for message in messages]


def _shown(message: bytes) -> str:
    return show_text(decode(message).replace("\r\n", "\n").strip())


def _log(objects: Objects, secrets: Secrets, field: str, *walk: str) -> list[bytes]:
    """Return one field of each commit, with labels. git ends a message at a NUL, so no field holds one."""
    printed = objects.output("the history", "rev-list", "--encoding=UTF-8", f"--format=%x00{field}%x00", *walk, "--")
    return list(map(secrets.hide_bytes, printed.split(b"\0")[1::2]))
