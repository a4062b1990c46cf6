"""A real Gitea on loopback, from the `gitea` on PATH, with one pull request of a real repository."""

import os
import pwd
import re
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx

USERS = ("owner", "bot", "writer", "reader", "outsider")
_SETTINGS = """
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
[security]
INSTALL_LOCK = true
[cron.update_checker]
ENABLED = false
[api]
DEFAULT_PAGING_NUM = 2
MAX_RESPONSE_ITEMS = 2
[log]
LEVEL = error
"""


class Server:
    def __init__(self, url, tokens):
        self.url, self.tokens = url, tokens

    def call(self, user, method, path, **fields):
        headers = {"Authorization": f"token {self.tokens[user]}"}
        url = f"{self.url}/api/v1{path}"
        answer = httpx.request(method, url, headers=headers, json=fields or None, trust_env=False, timeout=60)
        assert answer.is_success, (answer.status_code, answer.text)
        return answer.json() if answer.content else None


@contextmanager
def running():
    """Gitea refuses to run as root, so root runs a copy as `nobody`, in a folder that this user can reach."""
    program = shutil.which("gitea")
    assert program, "gitea is not on PATH; .ci/run installs it"
    with tempfile.TemporaryDirectory() as name, socket.socket() as probe:
        folder = Path(name)
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
        probe.close()
        (folder / "app.ini").write_text(_SETTINGS.format(port=port))
        command = [shutil.copy(program, folder), "--work-path", name, "--config", f"{name}/app.ini"]
        user = pwd.getpwuid(os.getuid()) if os.getuid() else pwd.getpwnam("nobody")
        options = {"cwd": folder, "env": {"HOME": name, "USER": user.pw_name, "PATH": os.environ["PATH"]}}
        if os.getuid() == 0:
            options |= {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": []}
            for path in (folder, folder / "app.ini"):
                os.chown(path, user.pw_uid, user.pw_gid)

        def gitea(*arguments):
            done = subprocess.run([*command, *arguments], capture_output=True, text=True, **options)
            assert done.returncode == 0, done.stdout + done.stderr
            return done.stdout

        gitea("migrate")
        tokens = {}
        for login in USERS:
            scopes = "write:repository,write:issue,read:user,read:organization" if login == "bot" else "all"
            account = [f"--username={login}", f"--email={login}@example.com", "--random-password"]
            token = ["--must-change-password=false", "--access-token", f"--access-token-scopes={scopes}"]
            tokens[login] = re.search(r"\b[0-9a-f]{40}\b", gitea("admin", "user", "create", *account, *token))[0]
        with subprocess.Popen([*command, "web"], stdout=subprocess.DEVNULL, **options) as process:
            try:
                url = f"http://127.0.0.1:{port}"
                wait_until(lambda: httpx.get(f"{url}/api/healthz", trust_env=False).is_success)
                yield Server(url, tokens)
            finally:
                process.kill()


def wait_until(condition):
    deadline = time.monotonic() + 90
    while time.monotonic() < deadline:
        with suppress(httpx.TransportError):
            if condition():
                return
        time.sleep(0.1)
    raise TimeoutError


class PullRequest:
    """The branch `feature` of `repo`, against `main`. `bot` and `writer` can write, and `reader` can only read."""

    def __init__(self, server, repo, *, in_organisation=False):
        self.server, self.repo = server, repo
        self.name = "team/app" if in_organisation else "owner/app"
        if in_organisation:
            server.call("owner", "POST", "/orgs", username="team")
            server.call("owner", "POST", "/orgs/team/repos", name="app")
        else:
            server.call("owner", "POST", "/user/repos", name="app")
        for user, permission in (("bot", "write"), ("writer", "write"), ("reader", "read")):
            if not in_organisation:
                self.call("owner", "PUT", f"collaborators/{user}", permission=permission)
                continue
            units = dict.fromkeys(("repo.code", "repo.pulls", "repo.issues"), permission)
            fields = {"name": user, "permission": permission, "units_map": units, "includes_all_repositories": True}
            team = server.call("owner", "POST", "/orgs/team/teams", **fields)
            server.call("owner", "PUT", f"/teams/{team['id']}/members/{user}")
            if permission == "write":
                server.call("owner", "PUT", f"/teams/{team['id']}/members/bot")
        self._remote = server.url.replace("://", f"://owner:{server.tokens['owner']}@") + f"/{self.name}.git"
        repo.git("push", "-q", self._remote, "main", "feature")
        wait_until(lambda: not server.call("owner", "GET", f"/repos/{self.name}")["empty"])
        self.call("writer", "POST", "pulls", base="main", head="feature", title="Add a total", body="For the till.")

    @property
    def env(self):
        place = {"GITHUB_API_URL": f"{self.server.url}/api/v1", "GITHUB_REPOSITORY": self.name}
        return place | {"GITEA_ACTIONS": "true", "GITEA_TOKEN": self.server.tokens["bot"]}

    def call(self, user, method, path, **fields):
        return self.server.call(user, method, f"/repos/{self.name}/{path}", **fields)

    def push(self):
        self.repo.git("push", "-q", "--force", self._remote, "feature")
        wait_until(lambda: self.call("owner", "GET", "pulls/1")["head"]["sha"] == self.repo.id("feature"))

    def say(self, user, body):
        return self.call(user, "POST", "issues/1/comments", body=body)["id"]

    @property
    def summary(self):
        (only,) = (each for each in self.call("owner", "GET", "issues/1/comments") if each["user"]["login"] == "bot")
        return only["body"]

    @property
    def on_lines(self):
        reviews = [each for page in range(1, 6) for each in self.call("owner", "GET", f"pulls/1/reviews?page={page}")]
        return [one for each in reviews for one in self.call("owner", "GET", f"pulls/1/reviews/{each['id']}/comments")]
