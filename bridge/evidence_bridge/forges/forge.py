"""The interface that each forge implements for one pull or merge request."""

from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Protocol, cast

from evidence_bridge.forges.api import Api
from evidence_bridge.known_forges import FORGES
from evidence_bridge.reports.content import Item

# How every comment of ours opens. No forge shows it.
MARKER = "<!-- evidence-review:"


@dataclass(frozen=True, kw_only=True)
class Request:
    """What a request asks: to merge the commit `head` into the branch `target`, which has the commit `base`."""

    head: str
    base: str
    target: str
    title: str
    body: str


@dataclass(frozen=True)
class Comment:
    """A comment on a request, by anyone.

    `path` is its own in the API. `user` is how the API names its author, and is empty for a deleted account.
    `thread` is set if the comment opens one that can be resolved. One that `is_internal` is not for every reader.
    """

    path: str
    body: str
    user: str
    login: str
    thread: str | None = None
    is_internal: bool = False


class Forge(Protocol):
    """One pull or merge request on a forge. Each method raises `ForgeError` if it fails.

    It is made from an `Api` and the request's number, which is None for the request of the CI job.
    """

    api: Api
    max_chars: int
    job_request: Request | None  # as it was when it started this CI job, if it did

    def request(self) -> Request:
        """Return the request as it is now."""

    def merge_base(self, request: Request) -> str:
        """Return the commit at which the request's head left its base."""

    def own_user(self) -> str:
        """Return the `Comment.user` of the comments that this token writes."""

    def comments(self) -> list[Comment]:
        """Return every comment on the request. Of each kind, the oldest come first."""

    def can_write(self, user: str) -> bool:
        """Whether this user may push to the repository."""

    def fence(self, item: Item) -> str:
        """Return the word that marks a code fence as this finding's suggestion."""

    def add_summary(self, body: str) -> None: ...

    def add_on_line(self, item: Item, head: str, body: str) -> None: ...

    def edit(self, comment: Comment, body: str) -> None: ...

    def resolve(self, comment: Comment, resolved: bool) -> None:
        """Resolve or reopen its thread, if the forge can."""


def open_forge(name: str, number: int | None) -> Forge:
    """Return a request on the forge of this name. Nothing is sent yet. Close its `api` afterwards."""
    known = FORGES[name]
    return cast(Forge, resolve_name(known.code)(Api(known), number))
