"""The API calls for a pull request on GitHub or GitHub Enterprise."""

import json
import os
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import quote

from evidence_bridge.forges.api import Api, variable
from evidence_bridge.forges.forge import Comment, ForgeError, Request
from evidence_bridge.reports.comment_text import MAX_TEXT_CHARS
from evidence_bridge.reports.content import Item
from evidence_bridge.reports.github_review import position

_JOB_USER = "github-actions[bot]"
_THREADS = """query($owner: String!, $name: String!, $number: Int!, $after: String) {
  repository(owner: $owner, name: $name) { pullRequest(number: $number) { reviewThreads(first: 100, after: $after) {
    nodes { id comments(first: 1) { nodes { databaseId } } } pageInfo { hasNextPage endCursor } } } } }"""
_MAX_PAGES_OF_THREADS = 20
# GraphQL answers a refusal with 200, and with null in place of the data.
_NO_DATA = (ForgeError, LookupError, TypeError)


class GitHub:
    """The `Forge` for a pull request, set up from the variables of GitHub Actions."""

    max_chars = MAX_TEXT_CHARS

    def __init__(self, api: Api, number: int | None) -> None:
        self.api = api
        self._repository = variable("GITHUB_REPOSITORY")
        self._repo = f"/repos/{quote(self._repository)}"
        event = _event_request()
        self._number = number or event.get("number")
        if not isinstance(self._number, int):
            raise ForgeError("GITHUB_EVENT_PATH names no pull request's event, so give --number N")
        self._pull = f"{self._repo}/pulls/{self._number}"
        self.job_request = _request(event) if event.get("number") == self._number and "head" in event else None

    def request(self) -> Request:
        return _request(self.api.get(self._pull))

    def merge_base(self, request: Request) -> str:
        return str(self.api.get(f"{self._repo}/compare/{request.base}...{request.head}")["merge_base_commit"]["sha"])

    def own_user(self) -> str:
        try:
            return str(self.api.get("/user")["login"])
        except ForgeError as error:
            if error.status != 403:
                raise
        # Only GraphQL tells the login of an App's token. Failing that, assume a job's token.
        with suppress(*_NO_DATA):
            return str(self._graphql("{ viewer { login } }")["viewer"]["login"]).removesuffix("[bot]") + "[bot]"
        return _JOB_USER

    def comments(self) -> list[Comment]:
        number = self._number
        lists = {
            f"issues/{number}/comments": "issues/comments",
            f"pulls/{number}/comments": "pulls/comments",
            f"pulls/{number}/reviews": f"pulls/{number}/reviews",
        }
        found: list[Comment] = []
        for listed, own in lists.items():
            entries = self.api.every(f"{self._repo}/{listed}")
            found += (self._comment(entry, own) for entry in entries if entry.get("state") != "PENDING")
        return found

    def _comment(self, entry: dict[str, Any], kind: str) -> Comment:
        login = (entry["user"] or {}).get("login", "")
        return Comment(f"{self._repo}/{kind}/{entry['id']}", entry["body"] or "", login, login)

    def can_write(self, user: str) -> bool:
        access = self.api.get(f"{self._repo}/collaborators/{quote(user, safe='')}/permission")
        return access["permission"] in ("owner", "admin", "write")

    def fence(self, item: Item) -> str:
        return "suggestion"

    def add_summary(self, body: str) -> None:
        self.api.write("POST", f"{self._repo}/issues/{self._number}/comments", {"body": body})

    def add_on_line(self, item: Item, head: str, body: str) -> None:
        self.api.write("POST", f"{self._pull}/comments", position(item) | {"commit_id": head, "body": body})

    def edit(self, comment: Comment, body: str) -> None:
        self.api.write("PATCH", comment.path, {"body": body})

    def resolve(self, comment: Comment, resolved: bool) -> None:
        """Resolve or reopen its thread if the token may, which can take `contents: write`."""
        call = "resolveReviewThread" if resolved else "unresolveReviewThread"
        with suppress(*_NO_DATA):
            mutation = f"mutation($thread: ID!) {{ {call}(input: {{threadId: $thread}}) {{ thread {{ id }} }} }}"
            self._graphql(mutation, thread=self._threads[comment.path])

    @cached_property
    def _threads(self) -> dict[str, str]:
        """The id of each thread that the token can see, by the path of its first comment."""
        owner, _, name = self._repository.partition("/")
        threads = {}
        after = None
        with suppress(*_NO_DATA):
            for _page in range(_MAX_PAGES_OF_THREADS):
                data = self._graphql(_THREADS, owner=owner, name=name, number=self._number, after=after)
                page = data["repository"]["pullRequest"]["reviewThreads"]
                for thread in page["nodes"]:
                    first = thread["comments"]["nodes"][0]
                    threads[f"{self._repo}/pulls/comments/{first['databaseId']}"] = thread["id"]
                if not page["pageInfo"]["hasNextPage"]:
                    break
                after = page["pageInfo"]["endCursor"]
        return threads

    def _graphql(self, query: str, **variables: object) -> Any:
        url = self.api.address.copy_with(path=f"{self.api.address.path.removesuffix('/v3').rstrip('/')}/graphql")
        return self.api.query(url, {"query": query, "variables": variables})["data"]


def _request(pull: dict[str, Any]) -> Request:
    base = pull.get("base", {})
    return Request(
        head=pull["head"]["sha"],
        base=base.get("sha", ""),
        target=base.get("ref", ""),
        title=pull.get("title") or "",
        body=pull.get("body") or "",
    )


def _event_request() -> dict[str, Any]:
    """Return the pull request of this job's event. It is empty if there is none."""
    try:
        return dict(json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes())["pull_request"])
    except (OSError, ValueError, KeyError, TypeError):
        return {}
