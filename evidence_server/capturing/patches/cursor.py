"""A place in a patch, and reading hunks from it by their counts alone."""

import re

from evidence_server.errors import EvidenceError
from evidence_server.hunks import HUNK_HEADER
from evidence_server.limits import LIMITS

UNIFIED = "Make a unified diff with `git diff` or `diff -u`"
_WORD_DIFF = re.compile(rb"\[-[^\n]{0,200}?-\]|\{\+[^\n]{0,200}?\+\}|\n~\n")
# What may follow a hunk and start with a minus: the next file, or a mail's signature or separator.
_NOT_A_HUNK_LINE = re.compile(rb"--- .*\n\+\+\+ |---?[ \t\r]*\n")
_OVERRUN = re.compile(rb"(?:[ \t\r]*\n)*+\+|-|(?:[ \t\r]*\n(?= ))*+ [ \t\r]*[^ \t\r\n]")
_BLOCK = 16 * 1024


class Cursor:
    def __init__(self, data: bytes) -> None:
        self.data = data  # ends with a line feed
        self.at = 0

    def sees(self, *prefixes: bytes) -> bool:
        return self.data.startswith(prefixes, self.at)

    def take(self) -> bytes:
        """The next line, without its end."""
        start, self.at = self.at, self.data.index(b"\n", self.at) + 1
        return self.data[start : self.at - 1].removesuffix(b"\r")

    def error(self, cause: str, at: int | None = None) -> EvidenceError:
        line = self.data.count(b"\n", 0, min(self.at if at is None else at, len(self.data) - 1)) + 1
        return EvidenceError("invalid_patch", f"line {line}: {cause}")

    def cut_short(self, what: str) -> EvidenceError:
        return self.error(f"{what}. The patch was cut short or edited; make it again")

    def skip_hunks(self, give_up: int) -> None:
        """Pass a file's hunks, or stop at the first one that starts past the position `give_up`."""
        if not self.sees(b"@@ "):
            raise self.cut_short("a hunk should follow the file's header")
        old_end = new_end = 1
        while self.sees(b"@@ "):
            if (start := self.at) > give_up:
                return
            line = self._short_line()
            header = HUNK_HEADER.match(line)
            if not header:
                raise self.error(f"the hunk's header is malformed. {UNIFIED}", start)
            old_start, old, new_start, new = (int(number or b"1") for number in header.groups())
            if (old and old_start < old_end) or (new and new_start < new_end):
                raise self.error("this hunk starts at line 0 or before the last one ends; make the patch again", start)
            old_end, new_end = max(old_end, old_start + old), max(new_end, new_start + new)
            self._skip_lines(old, new, start)
        if _OVERRUN.match(self.data, self.at) and not _NOT_A_HUNK_LINE.match(self.data, self.at):
            raise self.cut_short("the hunk has more lines than its header counts")

    def _short_line(self) -> bytes:
        start, line = self.at, self.take()
        if len(line) > LIMITS.hunk_header_bytes:
            raise self.error(f"a hunk's header or note is longer than {LIMITS.hunk_header_bytes} bytes", start)
        return line

    def _skip_lines(self, old: int, new: int, start: int) -> None:
        data = self.data
        if max(old, new) > _BLOCK:
            old, new = self._skip_blocks(old, new)
        while old > 0 or new > 0:
            marker = data[self.at : self.at + 1]
            if marker == b"\\":
                self._short_line()
                continue
            # An empty line is an unchanged one whose space an editor has trimmed.
            if marker in (b" ", b"\n"):
                old, new = old - 1, new - 1
            elif marker == b"+":
                new -= 1
            elif marker == b"-":
                old -= 1
            else:
                raise self._broken("the hunk has fewer lines than its header counts", start)
            if old < 0 or new < 0:
                raise self._broken("the hunk's lines do not match the counts in its header", start)
            self.at = data.index(b"\n", self.at) + 1
        if data.find(b"\n+", start, self.at) < 0 and data.find(b"\n-", start, self.at) < 0:
            raise self._broken("the hunk changes no line", start)
        if self.sees(b"\\"):
            self._short_line()

    def _skip_blocks(self, old: int, new: int) -> tuple[int, int]:
        """Count a huge hunk in bulk, for as long as a block is all ordinary lines that the counts allow."""
        data = self.data
        while (end := data.find(b"\n", self.at + _BLOCK)) > 0:
            same, added, removed, lines = (data.count(b"\n" + m, self.at - 1, end) for m in (b" ", b"+", b"-", b""))
            if same + added + removed != lines or same + removed > old or same + added > new:
                break
            old, new, self.at = old - same - removed, new - same - added, end + 1
        return old, new

    def _broken(self, cause: str, start: int) -> EvidenceError:
        if _WORD_DIFF.search(self.data, start, start + _BLOCK):
            return self.error(f"{cause}; it looks like a word diff (--word-diff). {UNIFIED}")
        return self.cut_short(cause)
