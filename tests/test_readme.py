"""The output that the README shows is what the commands print for its example change."""

import re
from contextlib import closing

import pytest

from tests.support import ROOT, run
from tests.support.model import ModelServer, reader, reviewed

CART = '''"""Totals for a shopping cart."""


def total(items, discount=0):
    amount = sum(item.price * item.count for item in items)
    return amount - discount
'''
FINDING = {
    "body": "With any discount the customer pays more: it is now added to the amount.",
    "path": "shop/cart.py",
    "line": 6,
    "quote": "return round(amount + discount, 2)",
    "severity": "high",
}


@pytest.mark.parametrize(
    ("command", "status"), [("list", 0), ("review --remember --fail-on high", 3)], ids=["list", "review"]
)
def test_the_readme_shows_real_output(repo, command, status):
    repo.commit({"shop/cart.py": CART, "shop/logo.png": b"\0old", "uv.lock": "version = 1\n"})
    cart = CART.replace("return amount - discount", FINDING["quote"])
    repo.write({"shop/cart.py": cart, "shop/logo.png": b"\0new", "uv.lock": "version = 2\n"})
    with closing(ModelServer()) as model:
        model.plays(reader(reviewed(FINDING, summary="Rounds the total, but gets the sign of the discount wrong.")))
        env = model.env | {"COLUMNS": "100", "LINES": "100"}
        done = run(*command.split(), cwd=repo, env=env, status=status)
    sessions = re.findall(r"^```console\n\$ evidence (.*)\n((?:.*\n)*?)```", (ROOT / "README.md").read_text(), re.M)
    # The count of input tokens moves with every word of the prompt.
    shown, printed = (re.sub(r"\d+ tokens in", "", text) for text in (dict(sessions)[command], done.out + done.err))
    assert shown == printed
