"""The API calls for a pull request on GitHub or GitHub Enterprise."""

import json
import os
from pathlib import Path
from typing import Any
from urllib.parse import quote

from evidence_bridge.forges.api import Api, ForgeError, RateLimited, variable
from evidence_bridge.forges.forge import Comment
from evidence_bridge.reports.comment_text import MAX_TEXT_CHARS
from evidence_bridge.reports.content import Item
from evidence_bridge.reports.github_review import position

_PUBLIC_API = "https://api.github.com"
_JOB_USER = "github-actions[bot]"
_CURE = (
    "The token in GH_TOKEN or GITHUB_TOKEN must be valid for GITHUB_REPOSITORY, and have the permission "
    "`pull-requests: write`, which a fork's job never has"
)


class GitHub:
    """The `Forge` for a pull request, set up from the variables of GitHub Actions."""

    max_chars = MAX_TEXT_CHARS

    def __init__(self, number: int | None) -> None:
        token = variable("GH_TOKEN", "GITHUB_TOKEN")
        self._repo = f"/repos/{quote(variable('GITHUB_REPOSITORY'))}"
        event = _event_request()
        self._number = number or event.get("number")
        if not isinstance(self._number, int):
            raise ForgeError("GITHUB_EVENT_PATH names no pull request's event, so give --number N")
        self.job_head = event.get("head", {}).get("sha") if event.get("number") == self._number else None
        headers = {"Authorization": f"Bearer {token}", "Accept": "application/vnd.github+json"}
        self.api = Api(os.environ.get("GITHUB_API_URL", "").strip() or _PUBLIC_API, headers, _CURE)

    def head(self) -> str:
        return str(self.api.get(f"{self._repo}/pulls/{self._number}")["head"]["sha"])

    def own_user(self) -> str:
        try:
            return str(self.api.get("/user")["login"])
        except ForgeError as error:
            if error.status != 403 or isinstance(error, RateLimited):
                raise
        return self._app_user()

    def _app_user(self) -> str:
        """Return the login of an App's token, which only GraphQL tells. Failing that, assume a job's token."""
        url = self.api.address.copy_with(path=f"{self.api.address.path.removesuffix('/v3').rstrip('/')}/graphql")
        try:
            login = str(self.api.query(url, {"query": "{ viewer { login } }"})["data"]["viewer"]["login"])
        except (ForgeError, KeyError, TypeError):
            return _JOB_USER
        return f"{login.removesuffix('[bot]')}[bot]"

    def comments(self) -> list[Comment]:
        number = self._number
        lists = {
            f"issues/{number}/comments": "issues/comments",
            f"pulls/{number}/comments": "pulls/comments",
            f"pulls/{number}/reviews": f"pulls/{number}/reviews",
        }
        found = []
        for listed, own in lists.items():
            for entry in self.api.every(f"{self._repo}/{listed}"):
                login = (entry["user"] or {}).get("login", "")
                if entry.get("state") != "PENDING":
                    found.append(Comment(f"{self._repo}/{own}/{entry['id']}", entry["body"] or "", login, login))
        return found

    def can_write(self, user: str) -> bool:
        access = self.api.get(f"{self._repo}/collaborators/{quote(user, safe='')}/permission")
        return access["permission"] in ("admin", "write")

    def fence(self, item: Item) -> str:
        return "suggestion"

    def add_summary(self, body: str) -> None:
        self.api.write("POST", f"{self._repo}/issues/{self._number}/comments", {"body": body})

    def add_on_line(self, item: Item, head: str, body: str) -> None:
        fields = position(item) | {"commit_id": head, "body": body}
        self.api.write("POST", f"{self._repo}/pulls/{self._number}/comments", fields)

    def edit(self, comment: Comment, body: str) -> None:
        self.api.write("PATCH", comment.path, {"body": body})

    def resolve(self, comment: Comment, resolved: bool) -> None:
        """Do nothing, since GitHub's REST API cannot resolve a thread."""


def _event_request() -> dict[str, Any]:
    """Return the pull request of this job's event. It is empty if there is none."""
    try:
        return dict(json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes())["pull_request"])
    except (OSError, ValueError, KeyError, TypeError):
        return {}
