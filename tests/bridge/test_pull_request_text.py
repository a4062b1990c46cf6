"""`--format title` and `--format body`: people's words stay as they are, and a model's stay inert."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evidence_bridge.reports.pull_request import body
from evidence_bridge.results.outputs import Publication
from evidence_bridge.results.result import Verbatim
from tests.support import run
from tests.support.formats import hazards, rendered
from tests.support.model import PUBLICATION, reader, use

COMMENT = "<!--\nSay why, as in:\nFixes #1\n-->"
GUIDE = "- [ ] I read the [guide](https://example.com/guide)"
TABLE = "|Browser|Works|\n|---|:-:|"
CODE = "~~~shell\nmake test\n~~~"
TEMPLATE = f"""\
## Why <!-- briefly -->
{COMMENT}

{GUIDE}

{TABLE}

<details>
<summary>Logs</summary>
{CODE}
</details>

A stray ` tick
---
/cc @octo/reviewers
"""


def body_of(description, *references):
    output = Publication.model_validate(PUBLICATION | {"description": description})
    return body(output, Verbatim(TEMPLATE, list(references)))


def test_a_draft_fits_the_template_and_a_saved_one_gives_the_same_text(repo, model, tmp_path, store):
    repo.commit({".github/pull_request_template.md": "\ufeff" + TEMPLATE.replace("\n", "\r\n")})
    repo.git("checkout", "-qb", "fix/45-totals")
    repo.commit({"app.py": "total = 1\n"}, message="Add the total (#123)")
    ticked = TEMPLATE.replace("[ ]", "[x]")
    description = f"{ticked}\nFixes #123, closes #45 and #12. Ask @someone, or [see](https://example.org)."
    model.plays(reader(use("submit_draft", **PUBLICATION | {"title": " Add\nit\x1b ", "description": description})))
    saved = tmp_path / "draft.json"
    saved.write_bytes(run("draft", "--base", "main", "--format", "json", cwd=repo).stdout)

    elsewhere = ("--store", tmp_path / "no-store")
    assert run("report", saved, "--format", "title", *elsewhere).out == "Add it\\x1b\n"
    assert run("report", saved, "--format", "body", *elsewhere).out == (
        f"{ticked}\nFixes #123, closes #45 and `#12`. Ask `@someone`, or see (`https://example.org`).\n"
    )


@pytest.mark.long
def test_draft_prints_the_body_itself(repo, model):
    repo.commit({"pull_request_template.md": TEMPLATE}).commit({"app.py": "total = 1\n"}, message="Fixes #123")
    model.plays(reader(use("submit_draft", **PUBLICATION | {"description": f"{GUIDE}\n\nFixes #123"})))
    assert run("draft", "--commit", "HEAD", "--format", "body", cwd=repo).out == f"{GUIDE}\n\nFixes #123\n"


@pytest.mark.parametrize(
    ("description", "expected"),
    [
        (f"{GUIDE}\n  - and @more\n- [x] Mine", f"{GUIDE}\n  - and `@more`\n- [x] Mine"),
        (f"{GUIDE}\n  - and @more\n{GUIDE}", f"{GUIDE}\n  - and `@more`\n{GUIDE}"),
        (f"{TABLE}\n|<b>|`a\\|b`|\n\nDone.", f"{TABLE}\n| &lt;b> | `a\\|b` |\n\nDone."),
        (f"{COMMENT}\nBecause.", f"{COMMENT}\n\nBecause."),
        ("Because. <!-- briefly -->", "Because."),
        ("```\n---\n@name\n```", "```\n---\n@name\n```"),
        ("Fixes #1", "Fixes `#1`"),
        ("<details>\n`<img src=x>`", "<details>\n\n`<img src=x>`"),
    ],
    ids=["list", "nested", "table", "comment", "filled line", "code", "lifted from a comment", "after HTML"],
)
def test_the_models_lines_fit_between_the_templates(description, expected):
    assert body_of(description) == expected


def test_a_reference_is_live_only_as_a_word_of_its_own():
    url = "https://example.com/o/r/issues/7"
    text = body_of(f"(#7), **o/r#7** {url}. x/y#7 #77 {url}.example.org", "#7", "o/r#7", url)
    assert text == f"(#7), **o/r#7** {url}. `x/y#7` `#77` `{url}.example.org`"


_MODEL_LINES = [
    *("", "", "text", "`<img src=x>`", "<img src=x>", "--> `--><img src=x>`", "![x](//x)", "- `<img src=x>`"),
    *("```", "  ```", "~~~", "2. ```", "   <img src=x>", "  - ```", "    <img src=x>", "| `<img src=x>` | b |", "> q"),
]


@settings(max_examples=400)
@given(st.lists(st.sampled_from([*TEMPLATE.split("\n"), COMMENT, TABLE, CODE, *_MODEL_LINES]), min_size=1, max_size=8))
def test_no_order_of_the_templates_lines_lets_a_model_load_a_picture(lines):
    text = body_of("\n".join([*lines, "last"]))
    assert "<img" not in rendered(text)
    assert "left open" not in hazards(text)


def test_a_row_that_is_filled_in_stays_in_its_table():
    table = "<!-- Thanks! -->\n| Q | A |\n| --- | --- |\n| Branch? | main |\n| Bug fix? | {} |\n| License | MIT |"
    output = Publication(commitMessage="Fix", title="Fix", description=table.format("yes"))
    assert body(output, Verbatim(table.format("yes/no"))) == table.format("yes")
