"""No recipe installs this project by name. We own that name on no index, so a stranger could register it."""

import re

import pytest

from tests.support import ROOT

_INSTALL = re.compile(
    r"\b(?:pip3? install|pipx (?:install|run)|uvx|uv (?:add|tool (?:install|run))|additional_dependencies:)"
    r"(?: (?:-c|--constraints?|--python) \S+| -\S*)* (?P<source>\S+)"
)
_CLONE_OR_ADDRESS = re.compile(r"[./$]|git\+https://\S+/evidence-server\b")


def installed_by_name(code):
    """What these commands, or lists of arguments, would look up in an index."""
    words = " ".join(re.findall(r"""[^\s"',\[\]\\]+""", code))
    return [found["source"] for found in _INSTALL.finditer(words) if not _CLONE_OR_ADDRESS.match(found["source"])]


@pytest.mark.parametrize("page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda page: page.stem)
def test_the_manual_installs_from_a_clone_or_our_address(page):
    code = " ".join(found[2] for found in re.finditer(r"(`+)(.+?)\1", page.read_text(), re.S))
    assert installed_by_name(code) == []


def test_the_hook_installs_only_its_own_clone():
    assert installed_by_name((ROOT / ".pre-commit-hooks.yaml").read_text()) == []


@pytest.mark.parametrize(
    "recipe",
    [
        'uvx ["evidence-server", "serve"]',
        "uvx --from evidence-server evidence",
        "python -m pip install -q -c ./constraints.txt \\\n  evidence-server",
        "additional_dependencies:\n  - evidence-server",
    ],
)
def test_a_recipe_that_asks_an_index_is_noticed(recipe):
    assert installed_by_name(recipe) == ["evidence-server"]
