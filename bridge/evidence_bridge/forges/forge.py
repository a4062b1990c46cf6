"""The interface that each forge implements for one pull or merge request, and its errors."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Protocol, cast

from evidence_bridge.credentials import Credentials
from evidence_bridge.known_forges import FORGES
from evidence_bridge.reports.content import Item
from evidence_server import EvidenceError

if TYPE_CHECKING:  # httpx is slow to import, and `evidence --help` imports every command
    from evidence_bridge.forges.api import Api

# How every comment of ours opens. No forge shows it.
MARKER = "<!-- evidence-review:"


class ForgeError(EvidenceError):
    """A failure to post, with the code `post_failed`. `status` is the forge's HTTP status, or 0 if it gave none.

    A rate limit that lasts longer than we wait is 429, whatever the forge said. `cause` is the message without `cure`.
    """

    def __init__(self, cause: str, status: int = 0, cure: str = "") -> None:
        self.cause = Credentials.of_process().hide_in_error(cause)
        self.status = status
        super().__init__("post_failed", f"{self.cause}. {cure}" if cure else self.cause)


class Unanswered(ForgeError):
    """A server error or a lost connection. What was asked may have been done all the same."""


@contextmanager
def as_documented() -> Iterator[None]:
    """Turn the errors that come of an answer in an unknown shape into `post_failed`."""
    try:
        yield
    except (AttributeError, KeyError, TypeError) as error:
        raise ForgeError(f"an answer of the forge is not as its API documents: {error!r}") from error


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

    api: "Api"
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
    from evidence_bridge.forges.api import Api

    known = FORGES[name]
    return cast(Forge, resolve_name(known.code)(Api(known), number))
