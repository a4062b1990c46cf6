"""The changes that are measured. In each repository it is the last commit."""

from functools import cached_property

from tests.support.repos import Repo, release_change


class Inputs:
    def __init__(self, folder):
        self.folder = folder

    @cached_property
    def click(self):
        return release_change(self.folder / "click", "click", "8.1.7", "8.2.0")

    @cached_property
    def django(self):
        return release_change(self.folder / "django", "Django", "4.2", "5.1")

    @cached_property
    def mass_rename(self):
        """Django 5.1, with every file moved and one edited."""
        repo = self.django.clone(self.folder / "rename")
        repo.git("mv", "django", "framework")
        return repo.commit({"framework/__main__.py": (repo / "framework/__main__.py").read_text() + "# moved\n"})

    @cached_property
    def small(self):
        return self._copies(1)

    @cached_property
    def large(self):
        return self._copies(10)

    def _copies(self, count):
        """Copies of 3 MiB of the Django change: all but the admin's scripts and the framework's own catalogues."""
        repo = self.django.clone(self.folder / f"copies-{count}", "--no-checkout")
        parents = []
        for side in (repo.id("HEAD~"), repo.id("HEAD")):
            repo.git("read-tree", side)
            repo.git(
                "rm",
                "-qrf",
                "--cached",
                "django/contrib/admin/static/admin/js/vendor/xregexp",
                "django/conf/locale/[a-f]*",
            )
            tree = repo.git("write-tree").decode().strip()
            copies = "".join(f"040000 tree {tree}\tcopy{number}\n" for number in range(count))
            root = repo.git("mktree", stdin=copies.encode()).strip()
            parents = ["-p", repo.git("commit-tree", *parents, "-m", "change", root).strip()]
        repo.git("update-ref", "HEAD", parents[1])
        return repo

    def made_up(self, files, lines):
        """So many added files of so many lines, all different."""
        repo = Repo(self.folder / f"made-up-{files}-{lines}")
        stream = ["commit refs/heads/main\ncommitter T <t@example.com> 0 +0000\ndata 0\n"]
        for file in range(files):
            text = "".join(f"    value_{file}_{line} = compute(first, second, {line})\n" for line in range(lines))
            stream.append(f"M 100644 inline folder{file % 100}/file{file}.py\ndata {len(text)}\n{text}\n")
        repo.git("fast-import", "--quiet", stdin="".join(stream).encode())
        return repo
