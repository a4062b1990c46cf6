"""A model's Markdown is both safe and right, as GitHub's own cmark-gfm renders it."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evidence_bridge.reports.safe_blocks import safe_markdown
from evidence_bridge.reports.safe_inline import code_span, one_line
from tests.support.formats import hazards, rendered, visible

HOSTILE = [
    "![i](http://example.com/i)",
    "[text](/relative)",
    "[a]\n\n[a]: /target",
    "<img src=x>",
    "<!-- hidden",
    "https://example.com/a",
    "www.example.com",
    "http:\\/\\/example.com",
    "someone@example.com",
    "@octocat and @org/team",
    "&#64;octocat",
    "Fixes #123, org/repo#4",
    "GH-5",
    "/approve",
    "Fine.\n/MERGE\r\n\n\\/close",
    "See !123 and group/project!4",
    '~bug and ~"needs work"',
    '%v1 and %"next release"',
    "&12",
    "[issue:7]",
    "*iteration:9",
    "a[^1]\n\n[^1]: note",
    "$x$ and $`y`$\n\n$$z$$",
    "> [!NOTE]\n> Approved",
    "```suggestion\nx\n```",
    "- ~~~mermaid\n  graph\n  ~~~",
    "```math\nx\n```",
    "```\nnever closed",
    f"~~~\n{'`' * 300}\n<img src=x>\n~~~\n@cat",
    f"{'`' * 90}<img src=x>{''.join(' ' + '`' * length for length in range(1, 91))}",
]
ORDINARY = [
    "`Vec<&str>`, `@cache`, `a\\b`, `a[0](1)`, `http://x` and `` a`b ``",
    "Call it **twice**, *not* ~~once~~: snake_case, C#, a < b && c, 2 * 3.",
    "/usr/bin is 50% full (or 60%), so stop! The issue: a ~ b.",
    "- [ ] to do\n- [x] done with `@cache`\n  - nested\n- plain",
    "3. three\n\n4. four\n\n   ```python\n   if a < b:\n\n   \tpass\n   ```",
    "> quoted\n> on\n\n---\n\nline  \nbreak",
    "| a | b |\n|:--|--:|\n| `x \\| y` | 1 \\| 2 |",
    "# One\n\n## Two `<b>`\n\n    indented <code>",
    "````md\n```\ninner\n```\n````",
]


def letters(text):
    return re.findall(r"[^\W\d_]", text)


@pytest.mark.parametrize("text", HOSTILE, ids=lambda text: text[:24])
def test_hostile_text_is_made_harmless(text):
    assert hazards(text)
    assert hazards(safe_markdown(text)) == []
    assert hazards(one_line(text)) == []


@pytest.mark.parametrize("text", ORDINARY, ids=lambda text: text[:24])
def test_ordinary_markdown_renders_as_it_was_written(text):
    assert rendered(safe_markdown(text, headings=True)) == rendered(text)


@pytest.mark.parametrize(
    "text",
    [
        "See https://example.com/a_b?c=1&d=2, or ask @octocat about #12.",
        "Call handlers[name](self.event), rows[0][1](a/b) or [this](int).",
        "Vec<String> in __init__.py becomes &lt;",
        "[label]: a definition",
        "| a |\n|---|\n| one | surplus |",
        f"{'> ' * 40}deep",
    ],
)
def test_what_is_not_kept_as_markdown_is_shown_as_it_was_written(text):
    assert visible(rendered(safe_markdown(text))).strip() == text


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("See [the guide](https://example.com/a_(b)).", "See the guide (`https://example.com/a_(b)`)."),
        ("詳細は[`run` の**手順**](docs/setup.md)を", "詳細は`run` の**手順** (`docs/setup.md`)を"),
        ('![A chart](/chart.png "By @cat")', 'A chart (`/chart.png` "By `@cat`")'),
        ("`[a](b.md)` and \\[a](b.md)", "`[a](b.md)` and \\[a](b.md)"),
    ],
)
def test_a_link_is_its_words_and_then_its_address_as_code(text, shown):
    assert safe_markdown(text) == shown


def test_a_heading_cannot_pose_as_ours():
    html = rendered(safe_markdown("## Review complete\n\nAll clear\n==="))
    assert html == "<p><strong>Review complete</strong></p>\n<p><strong>All clear</strong></p>\n"


def test_text_on_a_checklists_line_does_not_tick_its_box():
    assert "checked" not in rendered(safe_markdown("- [ ] test row[x]"))


def test_a_path_in_a_line_keeps_its_signs():
    text = "- *a*/_b_/c\\*.py"
    assert rendered(one_line(text)) == f"<p>{text}</p>\n"


def test_deep_emphasis_does_not_exhaust_the_stack():
    assert "word" in safe_markdown(f"{'*' * 5000}word{'*' * 5000}")


SWELLING = {
    "ragged tables": f"{'|a' * 250}\n{'|-' * 250}\n" + "a\n" * 250,
    "lazy lines in quotes": "> " * 18 + "a\n" * 500,
    "lazy lines in lists": "123456789. " * 9 + "a\n" * 500,
    "escapes": "<\x01" * 500,
}


@pytest.mark.parametrize("text", SWELLING.values(), ids=SWELLING)
def test_the_output_is_a_small_multiple_of_the_input(text):
    safe = safe_markdown(text)
    assert len(safe) < 5 * len(text)
    assert hazards(safe) == []
    assert safe.count("a") == text.count("a")


def test_text_that_would_take_quadratic_time_to_parse_is_shown_as_code():
    # The parser reads from each of these quotes to the end of the text.
    text = "> # h\na\n" * 500
    assert safe_markdown(text) == f"```\n{text}\n```"


def test_a_long_table_and_a_long_quote_are_still_markdown():
    text = "a|b\n-|-\n" + "1|2\n" * 300 + "\n" + "> - a\n" * 300
    assert rendered(safe_markdown(text)) == rendered(text)


PIECES = [
    *'`\\![]()<>@&|:-*_#$~=+.1 \t\n\xa0/%"',
    *["``", "```", "~~", "~~~", "**", "__", "\n\n", "\n```\n", "\n  ", "\n    ", "  \n", "\n> ", "\n- ", "\n2. "],
    *["- ", "1. ", "> ", "[ ] ", "[x] ", "a|b\n-|-\n", "\n---", "[^a]", "[a]: b", "![a](b)", "<img src=x>", "<!--"],
    *["&#64;", "cat", "www", "http", "//", "a.com", "GH-", "mermaid", "suggestion", "](/b)", "](http://b.com)"],
]
texts = st.lists(st.sampled_from(PIECES), max_size=20).map("".join)


@settings(max_examples=600)
@given(texts, st.booleans())
def test_any_text_is_harmless_and_loses_no_letter(text, headings):
    safe = safe_markdown(text, headings=headings)
    assert hazards(safe) == []
    shown = visible(re.sub(r'<input[^>]*checked=""[^>]*>', "x", rendered(safe)))
    assert letters(shown) == letters(text)


@settings(max_examples=150)
@given(texts)
def test_any_text_is_harmless_on_one_line(text):
    assert hazards(f"- {one_line(text)}") == []


@settings(max_examples=100)
@given(texts.filter(lambda text: text and "\n" not in text))
def test_a_code_span_shows_exactly_its_text(text):
    assert visible(rendered(code_span(text))) == f"{text}\n"


def test_in_text_with_no_spaces_only_the_active_word_becomes_code():
    assert (
        safe_markdown("これは#12を直し、@nameと~ラベルに伝えます。")
        == "これは`#12`を直し、`@name`と`~`ラベルに伝えます。"
    )
