"""The `--exclude` patterns."""

import pytest

from evidence_server.patterns.exclusions import Exclusions
from tests.support import run

PATHS = [
    ".env",
    "api/.env",
    "build",
    "build/a",
    "src/build/a",
    "tools/build",
    "src/test_a.py",
    "src/test_b/c.py",
    "a/[id].tsx",
]


@pytest.mark.parametrize(
    ("pattern", "matched"),
    [
        (".env", [".env", "api/.env"]),
        ("/.env", [".env"]),
        ("./.env", [".env"]),
        ("build", ["build", "build/a", "src/build/a", "tools/build"]),
        ("build/", ["build", "build/a", "src/build/a"]),
        ("build/a", ["build/a"]),
        ("test_*.py", ["src/test_a.py"]),
        ("src/*.py", ["src/test_a.py", "src/test_b/c.py"]),
        ("[id].tsx", ["a/[id].tsx"]),
        ("env", []),
        ("", []),
        ("/", []),
    ],
)
def test_a_pattern_without_a_slash_matches_at_any_depth(pattern, matched):
    assert [path for path in PATHS if path in Exclusions(pattern)] == matched


def test_patterns_are_recorded_in_one_order_and_as_paths_are_listed():
    assert Exclusions(["b\n", "caf\udce9", "a", "a"]).patterns == ["a", "b\\x0a", "caf\\xe9"]


@pytest.mark.parametrize("pattern", ["{root}/api/secrets", "{root}/api/secrets/*", "./secrets", "secrets/key"])
def test_a_path_as_the_shell_completes_it_is_refused_with_the_pattern_that_works(repo, pattern):
    repo.commit({"api/app": "one\n"}).write({"api/secrets/key": "hidden\n"})
    refused = run("read", "--exclude", pattern.format(root=repo), cwd=repo / "api", status=2)
    assert "hidden" not in run("read", "--exclude", refused.err.split()[-1], cwd=repo / "api").out
    run("read", "--exclude", "secrets", cwd=repo / "api")
