"""The `annotations` format: workflow commands that mark a pull request's lines with no token, so also for a fork.

Each finding is one command, and so is an incomplete review. The rest is plain lines for the job's log, none of which
can be taken for a command.
"""

from collections import Counter

from evidence_bridge.reports.content import Content, Item
from evidence_server.host import counted, shorten, show_line, show_text

# By a finding's rank.
_LEVELS = ("notice", "warning", "error")
# The runner keeps so many annotations of each level, and so much of each message. The log has them all.
_MOST_OF_A_LEVEL = 10
_MESSAGE_BYTES = 4000


def annotations(content: Content) -> str:
    commands = []
    if not content.complete:
        message = "\n".join([content.headline, *content.limitations])
        commands.append(("error", _command({"title": "The review is incomplete"}, message)))
    commands += ((_LEVELS[item.rank], _finding(item)) for item in content.items)
    lines = [show_line(content.headline)]
    for level, total in Counter(level for level, _ in commands).items():
        if total > _MOST_OF_A_LEVEL:
            rest = counted(total - _MOST_OF_A_LEVEL + 1, "more finding")
            lines.append(f"::{level} title=Review::GitHub has no room for {rest} of this level. See the job's log.")
    lines += (f"::{level} {command}" for level, command in commands)
    for heading, entries in content.lists.items():
        lines += [f"{heading}:", *(show_line(f"- {entry}") for entry in entries)]
    if content.limitations:
        lines += ["Limitations:", *(show_line(f"- {text}") for text in content.limitations)]
    # The runner finds `##[`, an older form of command, anywhere in a line.
    return "\n".join([*lines, content.cost]).replace("##[", "## [")


def _finding(item: Item) -> str:
    anchor = item.place.anchor
    properties: dict[str, object] = {"file": anchor.path, "line": anchor.line}
    if item.end_line:
        properties["endLine"] = item.end_line
    properties["title"] = f"{item.rating} finding {item.id}"
    return _command(properties, item.as_text)


def _command(properties: dict[str, object], message: str) -> str:
    values = {name: _escaped(str(value)).replace(":", "%3A").replace(",", "%2C") for name, value in properties.items()}
    joined = ",".join(f"{name}={value}" for name, value in values.items())
    return f"{joined}::{_escaped(shorten(show_text(message), _MESSAGE_BYTES))}"


def _escaped(text: str) -> str:
    return text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")
