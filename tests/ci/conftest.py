import pytest

from tests.bridge.conftest import model, runtimes  # noqa: F401
from tests.ci.runner import PullRequest
from tests.support.forges import GitHub
from tests.support.repos import numbered


@pytest.fixture
def branch(repo):
    """It edits line 10 of app.py and adds notes.txt. Main has since moved, so in the test merge that line is 12."""
    repo.commit({"app.py": numbered("app")})
    repo.git("branch", "feature")
    repo.commit({"app.py": "import os\nimport sys\n" + numbered("app")})
    repo.git("checkout", "-q", "feature")
    repo.commit({"app.py": numbered("app").replace("app 10\n", "total = price * count\n"), "notes.txt": "a note\n"})
    return repo


@pytest.fixture
def pull_request(branch, tmp_path):
    with GitHub(branch) as forge:
        yield PullRequest(forge, tmp_path / "actions")


@pytest.fixture
def changed(repo):
    """staged.txt has a staged edit, and the other two files have unstaged ones."""
    repo.commit(dict.fromkeys(("staged.txt", "named.txt", "other.txt"), "old\n"), message="First")
    repo.write({"staged.txt": "staged edit\n", "named.txt": "named edit\n", "other.txt": "other edit\n"})
    repo.git("add", "staged.txt")
    return repo
