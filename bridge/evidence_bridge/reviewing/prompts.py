"""What a review says to one session, besides the briefing that all of them share."""

from collections.abc import Sequence, Set

from evidence_bridge.findings.record import Finding, Record
from evidence_bridge.reviewing.attempts import Attempt
from evidence_bridge.stages.prompts import chunk_selection
from evidence_server.host import short_path, shorten, show_line

_NAMED_ATTEMPTS = 20
_ATTEMPT_BYTES = 300


def slice_assignment(number: int, total: int, chunks: list[int]) -> str:
    return (
        f"This change is reviewed in {total} slices, and yours is slice {number}: chunks {chunk_selection(chunks)}. "
        "evidence_read with no path or chunks pages through exactly those. You may search everything and read "
        "other paths by name, but report only what your own chunks do or break. Other sessions answer for the rest, "
        "so they are no limitation of yours."
    )


def generated_assignment(required: list[int], generated: Set[int]) -> str:
    """Return what a session is told of the generated files that its reads also cover."""
    needed = [number for number in required if number in generated]
    optional = "optional reading, and leaving them unread is no limitation of yours."
    if not needed:
        return f"Files labelled generated are {optional}"
    if len(needed) == len(generated):
        return "Files labelled generated are required reading too."
    return f"Of the files labelled generated, you must read chunks {chunk_selection(needed)}. The others are {optional}"


def only_assignment(chunks: list[int]) -> str:
    """Return the assignment for the one session of a review that `--only` narrows."""
    return (
        f"Only a part of this change is yours to review: chunks {chunk_selection(chunks) or 'none'}, which is what "
        "evidence_read with no path or chunks gives. You may read the rest by name, but it is no limitation of yours."
    )


def push_assignment(chunks: list[int]) -> str:
    yours = f"Yours are chunks {chunk_selection(chunks)}" if chunks else "No chunk is required reading"
    return (
        "An earlier version of this change was reviewed. Files that have not changed since are "
        f"skipped, and are no limitation of yours. {yours}, and evidence_read with no path or chunks leaves the "
        "skipped files out. You may still search and read them: report anything in them that the new text breaks."
    )


def recorded(stated: Finding, kept: Record) -> str:
    """The reply to `report_finding`."""
    path = show_line(short_path(kept.path))
    reply = f"Recorded with no line, since none of {path} fits that line and quote. Its id is {kept.id}."
    if kept.number:
        reply = f"Recorded at {path}:{kept.number}. Its id is {kept.id}."
    if kept.decision:
        reply += " A person has dismissed it."
    if stated.suggestion and not kept.suggestion:
        reply += " Its suggestion was left out: one needs a quote of its first line, and new, unmasked lines of a hunk."
    return reply


def unmended_correction(attempts: Sequence[Attempt]) -> str:
    excerpts = [f"{shorten(each.finding.body, _ATTEMPT_BYTES)} ({each.cause})" for each in attempts[:_NAMED_ATTEMPTS]]
    return f"These findings were not recorded, so report each again, with the same body: {' | '.join(excerpts)}"


def unsettled_reminder(ids: Sequence[str]) -> str:
    return (
        f"You have neither restated nor closed {', '.join(ids)}. Call close_finding for each that is fixed, "
        "and report_finding with the id and its present line for each that is not"
    )


def reminder(chunks: list[int]) -> str:
    selection = chunk_selection(chunks)
    return (
        f'You have not read chunks {selection}. Read them with evidence_read {{"chunks": "{selection}"}}, '
        "and finish in a later step. Your findings are kept"
    )
