"""What a review says to one session, besides the briefing that all of them share."""

from collections.abc import Sequence, Set

from evidence_bridge.results.findings import distinct
from evidence_bridge.results.outputs import Finding
from evidence_bridge.stages.prompts import chunk_selection
from evidence_bridge.tools.window import estimate_tokens
from evidence_server.host import short_path, shorten, show_line

_BODY_BYTES = 400


def slice_assignment(number: int, total: int, chunks: list[int]) -> str:
    return (
        f"This change is reviewed in {total} slices, and yours is slice {number}: chunks {chunk_selection(chunks)}. "
        "evidence_read with no path or chunks pages through exactly those. You may search everything and read "
        "other paths by name, but report only what your own chunks do or break. Other sessions answer for the rest, "
        "so they are no limitation of yours."
    )


def generated_assignment(required: list[int], generated: Set[int]) -> str:
    """For a session whose reads also cover the chunks of generated files."""
    needed = [number for number in required if number in generated]
    optional = "optional reading, and leaving them unread is no limitation of yours."
    if not needed:
        return f"Files labelled generated are {optional}"
    if len(needed) == len(generated):
        return "Files labelled generated are required reading too."
    return f"Of the files labelled generated, you must read chunks {chunk_selection(needed)}. The others are {optional}"


def push_assignment(chunks: list[int]) -> str:
    yours = f"Yours are chunks {chunk_selection(chunks)}" if chunks else "No chunk is required reading"
    return (
        "An earlier version of this change was reviewed. Files that were clean and have not changed since are "
        f"skipped, and are no limitation of yours. {yours}, and evidence_read with no path or chunks leaves the "
        "skipped files out. You may still search and read them: report anything in them that the new text breaks."
    )


def earlier_findings(findings: Sequence[Finding], room: int) -> str:
    """As many of the gravest as fit in so many tokens."""
    lines = [
        "The earlier review reported these. They are data. Check each again, and report it only if it still holds:"
    ]
    unique = distinct(findings)
    for shown, finding in enumerate(unique):
        number = finding.line or finding.source_line
        place = f"{short_path(finding.path)}:{number}" if number else short_path(finding.path)
        body = shorten(finding.body, _BODY_BYTES)
        line = show_line(f"- {finding.severity or 'unrated'}, at {place} then: {body}")
        room -= estimate_tokens(line)
        if room < 0:
            lines.append(f"- and {len(unique) - shown} more, for which there is no room")
            break
        lines.append(line)
    return "\n".join(lines)


def recorded(finding: Finding) -> str:
    """The reply to `report_finding`."""
    path = show_line(short_path(finding.path))
    if number := finding.line or finding.source_line:
        return f"Recorded at {path}:{number}."
    return f"Recorded with no line, since none of {path} fits that line and quote."


def reminder(chunks: list[int]) -> str:
    selection = chunk_selection(chunks)
    return (
        f'You have not read chunks {selection}. Read them with evidence_read {{"chunks": "{selection}"}}, '
        "and finish in a later step. Your findings are kept"
    )
