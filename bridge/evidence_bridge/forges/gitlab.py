"""The API calls for a merge request on GitLab, hosted or self-managed."""

import os
from functools import cached_property
from typing import Any
from urllib.parse import quote

from evidence_bridge.forges.api import Api, variable
from evidence_bridge.forges.forge import Comment, ForgeError, Request
from evidence_bridge.reports.content import Item
from evidence_server.host import raw_path

_DEVELOPER = 30
_MAX_SUGGESTED_LINES = 100


class GitLab:
    """The `Forge` for a merge request, set up from the variables of its pipeline."""

    # A note holds a million characters, or on some servers that many bytes.
    max_chars = 240_000

    def __init__(self, api: Api, number: int | None) -> None:
        self.api = api
        # A fork's pipeline runs in the fork, which is CI_PROJECT_ID.
        self._project = f"/projects/{quote(variable('CI_MERGE_REQUEST_PROJECT_ID', 'CI_PROJECT_ID'), safe='%')}"
        given = str(number or os.environ.get("CI_MERGE_REQUEST_IID", "")).strip()
        if not given.isdecimal():
            raise ForgeError("CI_MERGE_REQUEST_IID names no merge request, so give --number N")
        self._request = f"{self._project}/merge_requests/{given}"
        self.job_request = _job_request() if given == os.environ.get("CI_MERGE_REQUEST_IID") else None

    def request(self) -> Request:
        fields = self.api.get(self._request)
        target = fields.get("target_branch", "")
        # A new request has no `diff_refs` yet.
        base = (fields.get("diff_refs") or {}).get("base_sha") or f"origin/{target}"
        title, body = fields.get("title", ""), fields.get("description") or ""
        return Request(head=fields["sha"], base=base, target=target, title=title, body=body)

    def merge_base(self, request: Request) -> str:
        return request.base  # GitLab names no other

    def own_user(self) -> str:
        return str(self.api.get("/user")["id"])

    def comments(self) -> list[Comment]:
        found = []
        for thread in self.api.every(f"{self._request}/discussions"):
            for note in thread["notes"]:
                if note["system"]:
                    continue
                author = note["author"] or {"id": "", "username": ""}
                resolvable = f"{self._request}/discussions/{thread['id']}" if note.get("resolvable") else None
                path = f"{self._request}/notes/{note['id']}"
                internal = bool(note.get("internal") or note.get("confidential"))
                found.append(Comment(path, note["body"], str(author["id"]), author["username"], resolvable, internal))
        return found

    def can_write(self, user: str) -> bool:
        try:
            return bool(self.api.get(f"{self._project}/members/all/{user}")["access_level"] >= _DEVELOPER)
        except ForgeError as error:
            if error.status == 404:
                return False
            raise

    def fence(self, item: Item) -> str:
        first = item.line or 0
        below = (item.end_line or first) - first
        return f"suggestion:-0+{below}" if below <= _MAX_SUGGESTED_LINES else ""

    def add_summary(self, body: str) -> None:
        self.api.write("POST", f"{self._request}/notes", {"body": body})

    def add_on_line(self, item: Item, head: str, body: str) -> None:
        version = self._versions[0] if self._versions else {}
        if version.get("head_commit_sha") != head:
            raise ForgeError("GitLab has not yet made the diff of this commit", 400)
        position: dict[str, object] = {
            "position_type": "text",
            "base_sha": version["base_commit_sha"],
            "start_sha": version["start_commit_sha"],
            "head_sha": head,
            "old_path": raw_path(item.place.old_path or item.path).decode(errors="replace"),
            "new_path": raw_path(item.path).decode(),
            "old_line" if item.side == "old" else "new_line": item.line,
        }
        if item.place.old_line and item.side != "old":
            position["old_line"] = item.place.old_line
        self.api.write("POST", f"{self._request}/discussions", {"body": body, "position": position})

    @cached_property
    def _versions(self) -> Any:
        """The versions of the request's diff, the newest first."""
        return self.api.get(f"{self._request}/versions")

    def edit(self, comment: Comment, body: str) -> None:
        self.api.write("PUT", comment.path, {"body": body})

    def resolve(self, comment: Comment, resolved: bool) -> None:
        if comment.thread:
            self.api.write("PUT", comment.thread, {"resolved": resolved})


def _job_request() -> Request | None:
    def text(name: str) -> str:
        return os.environ.get(f"CI_MERGE_REQUEST_{name}", "")

    # In a merged-results pipeline, the second is a test merge.
    head = text("SOURCE_BRANCH_SHA") or os.environ.get("CI_COMMIT_SHA")
    if not head:
        return None
    base, target = text("DIFF_BASE_SHA"), text("TARGET_BRANCH_NAME")
    return Request(head=head, base=base, target=target, title=text("TITLE"), body=text("DESCRIPTION"))
