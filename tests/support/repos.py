"""Real git repositories."""

import os
import shutil
import stat
import subprocess
import zipfile
from pathlib import Path

from tests.support import PEERS

GIT_ENV = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    **{f"GIT_{who}_NAME": "Test" for who in ("AUTHOR", "COMMITTER")},
    **{f"GIT_{who}_EMAIL": "test@example.com" for who in ("AUTHOR", "COMMITTER")},
    **{f"GIT_{who}_DATE": "2024-01-01T00:00:00Z" for who in ("AUTHOR", "COMMITTER")},
}


class Repo:
    def __init__(self, path, *init_options, create=True):
        self.path = Path(path)
        if create:
            self.path.mkdir(parents=True)
            self.git("init", "-q", "-b", "main", "--template=", *init_options)
            self.git("config", "gc.auto", "0")

    def __truediv__(self, name):
        return self.path / os.fsdecode(name)

    def __fspath__(self):
        return str(self.path)

    __str__ = __fspath__

    def git(self, *args, stdin=b"", check=True):
        done = subprocess.run(["git", *args], cwd=self.path, env=os.environ | GIT_ENV, input=stdin, capture_output=True)
        assert done.returncode == 0 or not check, done.stderr
        return done.stdout

    def id(self, revision):
        return self.git("rev-parse", revision).decode().strip()

    def write(self, files):
        """A value of None removes the path."""
        for name, content in files.items():
            path = self / name
            if content is None:
                shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink()
            else:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content.encode() if isinstance(content, str) else content)
        return self

    def commit(self, files=None, message="change"):
        self.write(files or {})
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", message)
        return self

    def clone(self, path, *options):
        self.git("clone", "-q", *options, f"file://{self.path}", path)
        return Repo(path, create=False)


def numbered(word, count=20):
    return "".join(f"{word} {number}\n" for number in range(1, count + 1))


def snapshot(folder):
    """Every name, mode, modification time and byte under a folder."""
    found = {}
    for path in (Path(folder), *Path(folder).rglob("*")):
        status = path.lstat()
        found[path] = status.st_mode, status.st_mtime_ns, stat.S_ISREG(status.st_mode) and path.read_bytes()
    return found


def release_change(path, name, *versions):
    """Two published wheels of a package, committed in turn without their metadata folders."""
    repo = Repo(path)
    for version in versions:
        shutil.rmtree(repo / name.lower(), ignore_errors=True)
        with zipfile.ZipFile(min(PEERS.glob(f"{name}-{version}-*.whl"))) as wheel:
            wheel.extractall(path, [member for member in wheel.namelist() if ".dist-info/" not in member])
        repo.commit(message=f"{name} {version}")
    return repo


def addition(path, body):
    """The patch that adds one file. `path` is as git would quote it, without prefix or quotes."""
    lines = body.removesuffix(b"\n").split(b"\n")
    head = b'diff --git "a/%b" "b/%b"\nnew file mode 100644\n--- /dev/null\n+++ "b/%b"\n' % (path, path, path)
    return head + b"@@ -0,0 +1,%d @@\n+" % len(lines) + b"\n+".join(lines) + b"\n"
