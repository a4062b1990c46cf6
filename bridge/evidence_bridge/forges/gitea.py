"""The API calls for a pull request on Gitea or Forgejo, where they differ from GitHub's."""

from contextlib import suppress
from typing import Any
from urllib.parse import quote

from evidence_bridge.forges.forge import Comment, ForgeError, Request
from evidence_bridge.forges.github import GitHub
from evidence_bridge.reports.content import Item
from evidence_server.host import raw_path


class Gitea(GitHub):
    """The `Forge` for a pull request, set up from the variables of its Actions, which have GitHub's names."""

    max_chars = 240_000

    def merge_base(self, request: Request) -> str:
        pull = self.api.get(self._pull)
        if (pull["head"]["sha"], pull["base"]["ref"]) != (request.head, request.target):
            raise ForgeError("Gitea tells only the merge base of the request as it is now")
        return str(pull["merge_base"])

    def own_user(self) -> str:
        return str(self.api.get("/user")["login"])

    def comments(self) -> list[Comment]:
        entries = self.api.get(f"{self._repo}/issues/{self._number}/comments")
        found = []
        for review in self.api.every(f"{self._pull}/reviews"):
            if review["state"] == "PENDING":
                continue
            found.append(self._comment(review, f"pulls/{self._number}/reviews"))
            if review["comments_count"]:
                entries += self.api.get(f"{self._pull}/reviews/{review['id']}/comments")
        return [self._comment(entry, "issues/comments") for entry in entries] + found

    def can_write(self, user: str) -> bool:
        """Whether this user may push. Only an admin's token may simply ask, so that comes last."""
        if all(each["login"] != user for each in self.api.get(f"{self._repo}/assignees")):
            return False
        # Those are the writers, and the members of any team that can read pull requests.
        teams = self._teams()
        writing = [team for team in teams if team["units_map"].get("repo.code") in ("write", "admin", "owner")]
        if writing == teams:
            return True
        for team in writing:
            with suppress(ForgeError):  # no member, or a team that is not the token's own
                return bool(self.api.get(f"/teams/{team['id']}/members/{quote(user, safe='')}"))
        return super().can_write(user)

    def _teams(self) -> list[Any]:
        try:
            return list(self.api.every(f"{self._repo}/teams"))
        except ForgeError as error:
            if error.status == 405:  # the repository is a person's
                return []
            raise

    def fence(self, item: Item) -> str:
        return ""

    def add_on_line(self, item: Item, head: str, body: str) -> None:
        side = "old_position" if item.side == "old" else "new_position"
        comment = {"path": raw_path(item.path).decode(), side: item.line, "body": body}
        self.api.write("POST", f"{self._pull}/reviews", {"event": "COMMENT", "commit_id": head, "comments": [comment]})

    def resolve(self, comment: Comment, resolved: bool) -> None:
        """Do nothing, since the API cannot resolve a thread."""
