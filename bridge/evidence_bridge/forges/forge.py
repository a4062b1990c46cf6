"""The interface that each forge implements for one pull or merge request."""

from dataclasses import dataclass
from typing import Protocol

from evidence_bridge.forges.api import Api
from evidence_bridge.reports.content import Item

# How every comment of ours opens. No forge shows it.
MARKER = "<!-- evidence-review:"


@dataclass(frozen=True)
class Comment:
    """A comment on a request, by anyone.

    `path` is its own in the API. `user` is how the API names its author, and is empty for a deleted account.
    `thread` is set if the comment opens one that can be resolved.
    """

    path: str
    body: str
    user: str
    login: str
    thread: str | None = None


class Forge(Protocol):
    """One pull or merge request on a forge. Each method raises `ForgeError` if it fails."""

    api: Api
    max_chars: int
    job_head: str | None  # the commit of this request that started the CI job, if one did

    def head(self) -> str:
        """Return the id of the request's newest commit."""

    def own_user(self) -> str:
        """Return the `Comment.user` of the comments that this token writes."""

    def comments(self) -> list[Comment]:
        """Return every comment on the request."""

    def can_write(self, user: str) -> bool:
        """Whether this user may push to the repository."""

    def fence(self, item: Item) -> str:
        """Return the word that marks a code fence as this finding's suggestion."""

    def add_summary(self, body: str) -> None: ...

    def add_on_line(self, item: Item, head: str, body: str) -> None: ...

    def edit(self, comment: Comment, body: str) -> None: ...

    def resolve(self, comment: Comment, resolved: bool) -> None:
        """Resolve or reopen its thread, if the forge can."""
