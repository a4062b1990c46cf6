"""Folding pictures, fonts, sounds and videos that are written as base64 within a line.

A run is replaced by its kind and size, and the rest of its line stays. Nobody then sees it, so all of this must hold:

- Four or more of its first bytes are those of a known format. With fewer, a path such as `//usr//` passes for a
  sound. SVG is not one, since it can hold scripts.
- It stands as data: in quotes, or in a data URI. Elsewhere base64's letters, `+` and `/` can also spell a command or
  an expression, such as `iVBOR...+eval` before a bracket.
- What it decodes to holds nothing that looks like code, and is not mostly words.
"""

import binascii
import re
from collections.abc import Iterator

from evidence_server.secrets.spans import long_runs, run_marks
from evidence_server.tools.evidence.compact.folds import Fold
from evidence_server.tools.evidence.compact.passages import Passage, Span

_SMALLEST_RUN_BYTES = 1000
# Compressed data has so many printable bytes in a row about once in 7 MB.
_SHORTEST_TEXT_BYTES = 16

_KINDS = {
    "PNG image": rb"\x89PNG\r\n\x1a\n",
    "JPEG image": rb"\xff\xd8\xff[\xdb\xe0-\xef\xfe]",
    "GIF image": rb"GIF8[79]a",
    "WebP image": rb"RIFF....WEBP",
    "AVIF image": rb"\0...ftypavi[fs]",
    "HEIF image": rb"\0...ftyp(?:hei[cx]|mif1)",
    "BMP image": rb"BM....\0\0\0\0",
    "TIFF image": rb"II\*\0|MM\0\*",
    "ICO image": rb"\0\0\x01\0[^\0]\0",
    "WOFF font": rb"wOF[F2]",
    "TrueType font": rb"\0\x01\0\0\0|ttcf\0",
    "OpenType font": rb"OTTO\0",
    "WAV sound": rb"RIFF....WAVE",
    "MP3 sound": rb"ID3[\x02-\x04]",
    "FLAC sound": rb"fLaC",
    "M4A sound": rb"\0...ftypM4A ",
    "Ogg sound or video": rb"OggS\0",
    "MP4 video": rb"\0...ftyp",
    "WebM video": rb"\x1a\x45\xdf\xa3",
    "AVI video": rb"RIFF....AVI ",
}
_CODE = re.compile(
    rb"""[a-z_]{3}\([^()]*[()]       # a call
       | <script | <\?php | \#!/ | \$\([a-z]{2} | \|\ ?(?:ba|z)?sh\b
       | \b(?:import|curl|wget|powershell|sudo|chmod|rm)\ """,
    re.VERBOSE | re.IGNORECASE,
)
_PADDING = re.compile(rb"={0,2}")
_QUOTES = (b'"', b"'", b"`")
_DATA_URI = re.compile(rb"data:(?:[\w.+-]+/[\w.+-]+)?(?:;[\w-]+=[\w.+-]+)*;base64,\Z")
_DATA_URI_BYTES = 200
_URI_ENDS = (*_QUOTES, b"\\", b")", b">", b"&", b" ", b"\n", b"\r\n")


_BASE64 = run_marks(rb"[A-Za-z0-9+/]")
_PRINTABLE = run_marks(rb"[ -~\t\r\n]")


def find_media(passage: Passage) -> Iterator[Fold]:
    """A fold for each chunk of each run. The passage must hold whole lines."""
    text = passage.text
    previous_stop = 0
    for run in long_runs(text, _BASE64, _SMALLEST_RUN_BYTES):
        start = run.start
        if text[start - 1] == ord("\n"):
            start += 1  # an added line's marker is in the alphabet too
        stop = _PADDING.match(text, run.stop).end()  # type: ignore[union-attr]  # it matches anywhere
        if not _stands_as_data(text, start, stop):
            continue
        kind = _kind(memoryview(text)[start : run.stop])
        if kind is None:
            continue
        # Found only for the first run of a line, which therefore counts once.
        line_start = text.rfind(b"\n", previous_stop, start) + 1
        changed = line_start > 0 and text[line_start] in b"-+"
        previous_stop = stop
        label = f"base64 {kind}, {(run.stop - start) * 3 // 4} bytes"
        first, *rest = Span(passage, start, stop).portions()
        yield first.fold(f"[{label}]")._replace(lines=int(changed), inline=True)
        for portion in rest:
            yield portion.fold(f"[rest of {label}]", continued=True)._replace(inline=True)


def _stands_as_data(text: bytes, start: int, stop: int) -> bool:
    if _DATA_URI.search(text, max(start - _DATA_URI_BYTES, 0), start):
        return text.startswith(_URI_ENDS, stop)
    quote = text[start - 1 : start]
    # A notebook ends the string with `\n`, and a string within a string has its quotes escaped.
    return quote in _QUOTES and text.startswith((quote, b"\\n" + quote, b"\\" + quote), stop)


def _kind(run: memoryview) -> str | None:
    """The kind of media that a run without its padding holds, if that is all it holds."""
    head = binascii.a2b_base64(run[:16])
    kind = next((kind for kind, signature in _KINDS.items() if re.match(signature, head, re.DOTALL)), None)
    # A last group of one character is no base64.
    if kind is None or len(run) % 4 == 1:
        return None
    data = binascii.a2b_base64(run[: len(run) - len(run) % 4])
    words = 0
    for place in long_runs(data, _PRINTABLE, _SHORTEST_TEXT_BYTES):
        text = data[place.start : place.stop]
        if _CODE.search(text):
            return None
        if b" " in text.strip():
            words += len(text)
    return kind if words <= len(data) // 2 else None
