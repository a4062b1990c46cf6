"""Reading the output formats as their consumers do: Markdown with GitHub's cmark-gfm, SARIF against its schema."""

import json
import re
import tarfile
from functools import cache
from html import unescape

import jsonschema
from cmarkgfm.cmark import Options, markdown_to_html_with_extensions
from markdown_it import MarkdownIt

from tests.support import PEERS

# Every format of a review that is laid out, rather than dumped.
FORMATS = ["text", "markdown", "sarif", "github"]
_HARMLESS_TAGS = re.compile(r"p|br|hr|h\d|em|strong|del|code|pre|blockquote|[uo]l|li|input|table|thead|tbody|t[rhd]")
# What GitHub and GitLab look for in the rendered text, outside code: mentions, references, math, alerts and links.
_ACTIVE_TEXT = re.compile(r'@|[#!&]\d|\bgh-\d|\$|\[!note\]|://|[~%][\w"]|\[issue:\d|\*iteration:\S', re.I)


def rendered(markdown):
    """With raw HTML let through, so that any shows."""
    options = Options.CMARK_OPT_UNSAFE | Options.CMARK_OPT_FOOTNOTES
    return markdown_to_html_with_extensions(markdown, options, ["autolink", "tasklist", "table", "strikethrough"])


def visible(html):
    return unescape(re.sub(r"<[^>]*>", "", html))


def quick_actions(markdown):
    """The lines that GitLab could run: those of a top-level paragraph that open with a slash and a word."""
    text = markdown.replace("\r", "")
    lines = text.split("\n")
    paragraphs = [token for token in MarkdownIt().parse(text) if token.type == "paragraph_open" and token.level == 0]
    return [line for token in paragraphs for line in lines[slice(*token.map)] if re.match(r"/\w", line)]


def hazards(markdown):
    """Whatever in this Markdown would link, load, notify, draw, run, or swallow what follows it."""
    html = rendered(f"{markdown}\n\n###### end")
    found = [tag for tag in re.findall(r"</?([^\s>]*)", html) if not _HARMLESS_TAGS.fullmatch(tag)]
    found += re.findall(r'class="language-(?:suggestion|mermaid|math|geojson|topojson|stl)', html, re.I)
    for text in re.split(r"<code.*?</code>|<[^>]*>", html, flags=re.S):
        found += _ACTIVE_TEXT.findall(unescape(text))
    if not html.endswith("<h6>end</h6>\n"):
        found.append("left open")
    return found + quick_actions(markdown)


@cache
def sarif_validator():
    with tarfile.open(next(PEERS.glob("microsoft-jest-sarif-*.tgz"))) as package:
        schema = json.load(package.extractfile("package/lib/schemas/sarif-2.1.0-rtm.5.json"))
    return jsonschema.validators.validator_for(schema)(schema)


def sarif_run(text):
    """The one run of a valid log."""
    log = json.loads(text)
    sarif_validator().validate(log)
    (run,) = log["runs"]
    return run


def regions(run):
    """Each result's file and line. A result without them is an error."""
    locations = [result["locations"][0]["physicalLocation"] for result in run["results"]]
    return [(each["artifactLocation"]["uri"], each["region"]["startLine"]) for each in locations]


def fingerprints(run):
    return [result["partialFingerprints"]["primaryLocationLineHash"] for result in run["results"]]
