"""Telling a model's reasoning from what it says.

Reasoning runs from an opening tag, or from the start of a message that has only the closing one, to the closing
tag or the end. But a change may be about those very tags, so a model may only be talking about one. Where the two
cannot be told apart, the text is doubtful: a finding in it counts, and an answer does not. Neither mistake can then
give a false all-clear.
"""

import re
from collections.abc import Sequence
from enum import Enum, auto

from evidence_bridge.stages.scanning import Found, Piece, Tag, Words

_QUOTES = ("`", '"', "'", "“", "*")
_MID_SENTENCE = re.compile(r"(?:[\w,:;] +|[(/])\Z")
_SENTENCE_GOES_ON = re.compile(r" +[a-z(]|[,;:)/]|\.(?!\.)")


class Voice(Enum):
    """What a piece of a message is part of."""

    SAID = auto()
    DOUBTFUL = auto()
    REASONING = auto()


def voices(pieces: Sequence[Piece]) -> list[Voice]:
    """The voice of each piece of one message."""
    tags = {index: piece for index, piece in enumerate(pieces) if isinstance(piece, Tag) and not _is_quoted(piece)}
    endings = _endings(tags)
    first_tag = min(tags, default=0)
    start = _start(pieces)
    result: list[Voice] = []
    for index, tag in tags.items():
        if index < len(result) or _is_talked_about(tag):
            continue
        if tag.closing:
            # Only the first tag of a message can close reasoning that had no opening.
            voice = _voice(certain=index == first_tag and _is_used(tag) and not _trails_an_answer(pieces, index))
            result += [voice] * (index + 1 - len(result))
            continue
        result += [Voice.SAID] * (index - len(result))
        opens_message = index == start
        if index in endings:
            is_closed_for_sure = not _is_talked_about(tags[endings[index]])
            voice = _voice(certain=_is_used(tag) or (opens_message and is_closed_for_sure))
            result += [voice] * (endings[index] + 1 - index)
        else:
            voice = _voice(certain=opens_message and not _SENTENCE_GOES_ON.match(tag.after))
            result += [voice] * (len(pieces) - index)
    return result + [Voice.SAID] * (len(pieces) - len(result))


def _endings(tags: dict[int, Tag]) -> dict[int, int]:
    """For each opening tag, the next closing one. One that is talked about serves only if no other follows."""
    endings = {}
    following = None
    for index, tag in reversed(tags.items()):
        if tag.closing and (following is None or not _is_talked_about(tag)):
            following = index
        elif not tag.closing and following is not None:
            endings[index] = following
    return endings


def _voice(certain: bool) -> Voice:
    return Voice.REASONING if certain else Voice.DOUBTFUL


def _is_quoted(tag: Tag) -> bool:
    return tag.before.endswith(_QUOTES) and tag.after.startswith((tag.before[-1], "”"))


def _is_talked_about(tag: Tag) -> bool:
    return bool(_MID_SENTENCE.search(tag.before) and _SENTENCE_GOES_ON.match(tag.after))


def _is_used(tag: Tag) -> bool:
    if tag.enclosed or _MID_SENTENCE.search(tag.before):
        return False
    return not _SENTENCE_GOES_ON.match(tag.after)


def _trails_an_answer(pieces: Sequence[Piece], closing: int) -> bool:
    """Whether a message opens with an object, as reasoning hardly does, and has none after its closing tag."""
    opens_with_object = isinstance(pieces[_start(pieces)], Found)
    return opens_with_object and not any(isinstance(piece, Found) for piece in pieces[closing:])


def _start(pieces: Sequence[Piece]) -> int:
    """The index of the first piece that is not blank."""
    for index, piece in enumerate(pieces):
        if not isinstance(piece, Words) or piece.text.strip("\ufeff \t\r\n["):
            return index
    return 0
