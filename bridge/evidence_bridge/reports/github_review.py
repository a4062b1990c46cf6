"""The `github` format: the request body of GitHub's create-a-review call.

The call is all or nothing: one comment outside GitHub's diff, one text too long or too many comments, and nothing is
posted. So a finding is a comment only where that is sure to be taken, and every other finding is in the body.
"""

from copy import copy

from evidence_bridge.reports import comment_text
from evidence_bridge.reports.content import Content, Item
from evidence_bridge.results.records import Locations
from evidence_server.host import counted, json_text, raw_path

# GitHub refuses large reviews, at a size that it does not publish. This many is what reviewdog sends at most.
MAX_COMMENTS = 30
_TEST_MERGE = (
    "the reviewed commit is the merge that GitHub makes to test a pull request, so its id and line numbers are not the "
    "pull request's. The review is pinned to no commit, and every finding is in its body. To get comments on lines, "
    "give actions/checkout `ref: ${{ github.event.pull_request.head.sha }}`, or pass that commit as `--head`"
)


def github(content: Content) -> str:
    """Return the call's JSON. Each finding is in exactly one comment, or in the body."""
    call: dict[str, object] = {}
    if content.locations and content.locations.head_is_test_merge:
        threads = []
        opening = f"**Warning:** {_TEST_MERGE}."
    else:
        threads = _threads(content)
        opening = f"See the comments for {counted(sum(map(len, threads)), 'finding')}." if threads else ""
        if content.locations and content.locations.head:
            call["commit_id"] = content.locations.head

    commented = {id(item) for thread in threads for item in thread}
    rest = copy(content)
    rest.items = [item for item in content.items if id(item) not in commented]
    call["event"] = "COMMENT"
    call["body"] = comment_text.body(rest, opening)
    call["comments"] = [position(thread[0]) | {"body": comment_text.comment(thread)} for thread in threads]
    return json_text(call, 2)


def warning(locations: Locations | None) -> str | None:
    """Return why the review is pinned to no commit, if it is not."""
    if locations and locations.head_is_test_merge:
        return _TEST_MERGE
    if locations and not locations.head:
        return "this result has no head commit, so the review is pinned to none"
    return None


def _threads(content: Content) -> list[list[Item]]:
    """Group the findings by comment. Those on one line share one, and the lines with the gravest come first."""
    by_line: dict[object, list[Item]] = {}
    for item in content.items:
        if comment_text.fits_a_line(item) and not item.repeated:
            by_line.setdefault(tuple(position(item).values()), []).append(item)
    return list(by_line.values())[:MAX_COMMENTS]


def position(item: Item) -> dict[str, object]:
    """Return where GitHub is to put a finding's comment. A suggestion replaces all the lines that it is on."""
    side = "LEFT" if item.side == "old" else "RIGHT"
    place: dict[str, object] = {"path": raw_path(item.path).decode(), "line": item.line, "side": side}
    if item.offered and item.end_line:
        place |= {"line": item.end_line, "start_line": item.line, "start_side": side}
    return place
