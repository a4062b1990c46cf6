"""The `--exclude` patterns."""

from evidence_server.globs import Exclusions


def test_a_bare_string_is_one_pattern():
    exclusions = Exclusions("secrets/")
    assert "secrets/key" in exclusions
    assert "s" not in exclusions
