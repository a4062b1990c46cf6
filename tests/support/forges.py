"""Loopback stand-ins for one pull request on GitHub and one merge request on GitLab, from their documented rules.

The request is the branch `feature` of a real repository, against `main`. Neither stand-in forwards anything.
"""

import json
import re
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from urllib.parse import parse_qs, urlsplit

TOKEN = "token-of-the-job-0123456789"
READ_ONLY = "read-only"


@dataclass
class Note:
    """`kind` is `issues` (at the top level), `pulls` (on a line) or `reviews`."""

    id: int
    kind: str
    user: str | None
    body: str
    place: dict = field(default_factory=dict)
    resolved: bool = False
    internal: bool = False


class Answer(Exception):
    def __init__(self, status, body="refused", headers=None):
        self.status, self.body, self.headers = status, body, headers or {}


class Forge:
    """`before` and `after` may be set to a function of a call's method and path, which may raise `Answer`."""

    def __init__(self, repo):
        self.repo = repo
        self.notes = []
        self.calls = []
        self.linked_url = None  # the address that `Link` names, as behind a proxy
        self.too_large = set()  # paths whose diff is not shown
        self.before = self.after = lambda method, path: None
        self._ids = count(1)
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.forge = self
        self.url = f"http://127.0.0.1:{self._http.server_port}{self.prefix}"

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._http.shutdown()
        self._http.server_close()

    def say(self, user, body, kind="issues", **place):
        self.notes.append(Note(next(self._ids), kind, user, body, place))
        return self.notes[-1]

    @property
    def summaries(self):
        return [note for note in self.notes if note.user == self.bot and note.kind == "issues"]

    @property
    def summary(self):
        (only,) = self.summaries
        return only.body

    @property
    def on_lines(self):
        return [note for note in self.notes if note.user == self.bot and note.kind == "pulls"]

    @property
    def writes(self):
        return [(method, path) for method, path in self.calls if method != "GET" and "graphql" not in path]

    def hunks(self, path):
        """Each hunk's lines as (old, new), with None for a side that lacks the line."""
        hunks = []
        diff = "" if path in self.too_large else self.repo.git("diff", "-M", "main...feature").decode()
        for section in diff.split("diff --git ")[1:]:
            if not section.partition("\n")[0].endswith(f" b/{path}"):
                continue
            for old, new, text in re.findall(r"^@@ -(\d+)\S* \+(\d+).*\n((?:[-+ ].*\n?)*)", section, re.M):
                olds, news = count(int(old)), count(int(new))
                signs = [line[0] for line in text.splitlines()]
                hunks.append([(None if s == "+" else next(olds), None if s == "-" else next(news)) for s in signs])
        return hunks

    def page(self, entries, path, query):
        size = min(int(query.get("per_page", [self.page_size])[0]), 100)
        number = int(query.get("page", [1])[0])
        link = f'<{self.linked_url or self.url}{path}?per_page={size}&page={number + 1}>; rel="next"'
        headers = {"Link": link} if number * size < len(entries) else {}
        raise Answer(200, entries[(number - 1) * size : number * size], headers)

    def note(self, number):
        return next(note for note in self.notes if note.id == int(number))


class GitHub(Forge):
    """At the address that GitHub Enterprise has."""

    name, prefix, bot, page_size = "github", "/api/v3", "github-actions[bot]", 30
    access = {"writer": "write", "admin": "admin"}  # noqa: RUF012
    may_resolve = True

    @property
    def pull(self):
        ends = {"head": {"sha": self.repo.id("feature")}, "base": {"sha": self.repo.id("main"), "ref": "main"}}
        return {"number": 7, "title": "Add a total", "body": None} | ends

    @property
    def env(self):
        event = self.repo.path.parent / "event.json"
        event.write_text(json.dumps({"pull_request": {"number": 7}}))
        place = {"GITHUB_API_URL": self.url, "GITHUB_REPOSITORY": "octo/app", "GITHUB_EVENT_PATH": str(event)}
        return place | {"GH_TOKEN": TOKEN}

    def answer(self, method, path, query, headers, fields):
        token = headers.get("Authorization", "").removeprefix("Bearer ")
        if token not in (TOKEN, READ_ONLY):
            raise Answer(401, f"Bad credentials: {token}")
        if path == "/api/graphql":
            return self._graphql(fields["query"], fields.get("variables", {}))
        if path == "/user" or not headers.get("User-Agent") or (method != "GET" and token == READ_ONLY):
            raise Answer(403, "Resource not accessible by integration")
        if len(fields.get("body", "")) > 65_536:
            raise Answer(422, "Body is too long")
        match method, *re.sub("^/(repos/octo/app|repositories/1)/", "", path).split("/"):
            case "GET", "pulls", "7":
                return self.pull
            case "GET", "compare", ends:
                return {"merge_base_commit": {"sha": self.repo.git("merge-base", *ends.split("...")).decode().strip()}}
            case "GET", kind, "7", listed:
                wanted = "reviews" if listed == "reviews" else kind
                entries = [
                    {"id": note.id, "body": note.body, "user": note.user and {"login": note.user}}
                    for note in self.notes
                    if note.kind == wanted
                ]
                self.page(entries, f"/repositories/1/{kind}/7/{listed}", query)
            case "GET", "collaborators", user, "permission":
                return {"permission": self.access.get(user, "read")}
            case "POST", kind, "7", "comments":
                body = fields.pop("body")
                if kind == "pulls":
                    self._check_place(fields)
                return {"id": self.say(self.bot, body, kind, **fields).id}
            case "PATCH", kind, "comments", number if self.note(number).kind == kind:
                self.note(number).body = fields["body"]
                return {}
        raise Answer(404)

    def _graphql(self, query, variables):
        if "viewer" in query:
            return {"data": {"viewer": {"login": self.bot}}}
        if "reviewThreads" in query:  # one a page
            notes = [note for note in self.notes if note.kind == "pulls" and note.id > int(variables["after"] or 0)]
            nodes = [{"id": f"t{note.id}", "comments": {"nodes": [{"databaseId": note.id}]}} for note in notes[:1]]
            page = {"nodes": nodes, "pageInfo": {"hasNextPage": len(notes) > 1, "endCursor": str(notes[0].id)}}
            return {"data": {"repository": {"pullRequest": {"reviewThreads": page}}}}
        if not self.may_resolve:
            return {"data": None, "errors": [{"type": "FORBIDDEN"}]}
        self.note(variables["thread"].removeprefix("t")).resolved = "unresolveReviewThread" not in query
        return {"data": {}}

    def _check_place(self, place):
        side = ("LEFT", "RIGHT").index(place["side"])
        first = place.get("start_line", place["line"])
        shown = any({first, place["line"]} <= {line[side] for line in hunk} for hunk in self.hunks(place["path"]))
        is_range = "start_line" not in place or (first < place["line"] and place["start_side"] == place["side"])
        if not (shown and is_range and place["commit_id"] == self.repo.id("feature")):
            raise Answer(422, "line must be part of the diff")


class GitLab(Forge):
    """`actions` are the quick actions that it would have run."""

    name, prefix, bot, page_size = "gitlab", "/api/v4", "project_bot", 20
    users = ("project_bot", "writer", "admin", "reporter", "outsider")
    access = {"writer": 30, "admin": 50, "reporter": 20}  # noqa: RUF012
    actions = ()

    @property
    def env(self):
        return {"CI_API_V4_URL": self.url, "CI_PROJECT_ID": "5", "CI_MERGE_REQUEST_IID": "7", "GITLAB_TOKEN": TOKEN}

    def answer(self, method, path, query, headers, fields):
        token = headers.get("PRIVATE-TOKEN")
        if token not in (TOKEN, READ_ONLY):
            raise Answer(401, f"401 Unauthorized: {token}")
        if method != "GET" and token == READ_ONLY:
            raise Answer(403, "insufficient_scope")
        match method, *path.removeprefix("/projects/5").removeprefix("/merge_requests").split("/")[1:]:
            case "GET", "user":
                return {"id": self.users.index(self.bot)}
            case "GET", "7":
                about = {"title": "Add a total", "description": None, "target_branch": "main"}
                return about | {"sha": self.repo.id("feature"), "diff_refs": {"base_sha": self._commits()["base"]}}
            case "GET", "7", "versions":
                return [{f"{name}_commit_sha": commit for name, commit in self._commits().items()}]
            case "GET", "7", "discussions":
                self.page([self._thread(note) for note in self.notes], path, query)
            case "GET", "members", "all", user if self.users[int(user)] in self.access:
                return {"access_level": self.access[self.users[int(user)]]}
            case "POST", "7", "notes":
                return {"id": self.say(self.bot, self._stored(fields["body"])).id}
            case "POST", "7", "discussions":
                self._check_place(fields["position"])
                return {"id": self.say(self.bot, self._stored(fields["body"]), "pulls", **fields["position"]).id}
            case "PUT", "7", "notes", number if self.note(number).user == self.bot:
                self.note(number).body = self._stored(fields["body"])
                return {}
            case "PUT", "7", "discussions", thread if fields.keys() == {"resolved"}:
                self.note(thread.removeprefix("t")).resolved = fields["resolved"]
                return {}
        raise Answer(404)

    def _commits(self):
        base = self.repo.git("merge-base", "main", "feature").decode().strip()
        return {"base": base, "start": self.repo.id("main"), "head": self.repo.id("feature")}

    def _thread(self, note):
        author = note.user and {"id": self.users.index(note.user), "username": note.user}
        entry = {"id": note.id, "body": note.body, "author": author, "system": False, "internal": note.internal}
        return {"id": f"t{note.id}", "notes": [entry | {"resolvable": note.kind == "pulls"}]}

    def _stored(self, body):
        if len(body) > 1_000_000:
            raise Answer(400, "too long")
        body = body.replace("\r", "").rstrip()
        self.actions += tuple(re.findall(r"^/\w+", re.sub(r"(?ms)^(`{3,}).*?^\1$", "", body), re.M))
        return body

    def _check_place(self, place):
        line = (place.get("old_line"), place.get("new_line"))
        is_current = all(place[f"{name}_sha"] == commit for name, commit in self._commits().items())
        was_there = line[0] is None or self.repo.git("ls-tree", "main", place["old_path"])
        if not (is_current and was_there and any(line in hunk for hunk in self.hunks(place["new_path"]))):
            raise Answer(400, "line_code must be a valid line code")


class _Handler(BaseHTTPRequestHandler):
    def _serve(self):
        forge = self.server.forge
        url = urlsplit(self.path)
        path = url.path.removeprefix(forge.prefix)
        fields = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        forge.calls.append((self.command, path))
        try:
            forge.before(self.command, path)
            answer = Answer(200, forge.answer(self.command, path, parse_qs(url.query), self.headers, fields))
            forge.after(self.command, path)
        except Answer as other:
            answer = other
        body = json.dumps(answer.body if answer.status == 200 else {"message": answer.body}).encode()
        try:
            self.send_response(answer.status)
            for name, value in (answer.headers | {"Content-Length": len(body)}).items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(body)
        except ConnectionError:
            pass  # the test has killed the client

    do_GET = do_POST = do_PATCH = do_PUT = _serve

    def log_message(self, *_):
        pass
