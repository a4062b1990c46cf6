"""The cursor that reads a patch file, and checks each hunk against the counts in its header.

A file's text can look like any header, so only the counts say where a hunk ends. A hunk whose lines
do not fit them is an error that gives the line: reading on could lose or invent a change.
"""

import re
from functools import cached_property

from evidence_server.capturing.diff import check_path_count
from evidence_server.errors import EvidenceError
from evidence_server.escapes import shorten, show_line
from evidence_server.hunks import HUNK_HEADER
from evidence_server.limits import LIMITS
from evidence_server.patterns.exclusions import Exclusions

UNIFIED = "Make a unified diff with `git diff` or `diff -u`"
_WORD_DIFF = re.compile(rb"\[-[^\n]{0,200}?-\]|\{\+[^\n]{0,200}?\+\}|\n~\n")
# What may follow a hunk and start with a minus: the next file, or a mail's signature or separator.
_NOT_A_HUNK_LINE = re.compile(rb"--- .*\n\+\+\+ |---?[ \t\r]*\n")
_OVERRUN = re.compile(rb"(?:[ \t\r]*\n)*+\+|-|(?:[ \t\r]*\n(?= ))*+ [ \t\r]*[^ \t\r\n]")
_EMPTY_LINE = re.compile(rb"\n(?=\n)")
_SAME_NAME_TWICE = re.compile(rb"^--- ([^\t\n]++)\n\+\+\+ \1\n@@ ", re.M)
_BLOCK_BYTES = 16 * 1024


class Cursor:
    """A reading position in a patch. `at` is an offset into `data`, which ends with a line feed.

    `gaps` gathers what the reading could not cover: for the text of each notice, what it names.
    """

    def __init__(self, data: bytes, exclude: Exclusions) -> None:
        self.data = data
        self.exclude = exclude
        self.at = 0
        self.gaps: dict[str, list[str]] = {}

    @cached_property
    def has_no_prefixes(self) -> bool:
        """Whether some file of the patch is headed by the same bare name twice."""
        return _SAME_NAME_TWICE.search(self.data) is not None

    def add_gap(self, text: str, name: object) -> None:
        """Have the notice with this text name one more thing."""
        names = self.gaps.setdefault(text, [])
        names.append(shorten(show_line(str(name)), 400))
        check_path_count(len(names))

    def sees(self, *prefixes: bytes) -> bool:
        """Whether the next line starts with one of these."""
        return self.data.startswith(prefixes, self.at)

    def take(self) -> bytes:
        """Pass the next line, and return it without its end."""
        start = self.at
        end = self.data.index(b"\n", start)
        self.at = end + 1
        return self.data[start:end].removesuffix(b"\r")

    def take_match(self, form: re.Pattern[bytes]) -> re.Match[bytes] | None:
        """Pass the text that starts here and has this form, if there is any, and return its match."""
        if found := form.match(self.data, self.at):
            self.at = found.end()
        return found

    def error(self, cause: str, at: int | None = None) -> EvidenceError:
        """An `invalid_patch` error that names the line at an offset, by default the current one."""
        if at is None:
            at = self.at
        line = self.data.count(b"\n", 0, min(at, len(self.data) - 1)) + 1
        return EvidenceError("invalid_patch", f"line {line}: {cause}")

    def cut_short(self, what: str) -> EvidenceError:
        """The error for a patch that lacks something here."""
        return self.error(f"{what}. The patch was cut short or edited; make it again")

    def take_section(self, start: int, path: str) -> bytes:
        """Pass a file's hunks, and return its text from its header at `start`.

        Text past the capture limit is neither checked nor returned: the caller will refuse it anyway.
        An excluded file may be of any size, so it is passed to its end.
        """
        past_limit = start + LIMITS.capture_bytes + 1
        self._skip_hunks(give_up=len(self.data) if path in self.exclude else past_limit)
        section = self.data[start : min(self.at, past_limit)]
        if b"\n\n" in section:
            return _EMPTY_LINE.sub(b"\n ", section)
        return section

    def _skip_hunks(self, give_up: int) -> None:
        """Check and pass a file's hunks, or stop at the first one that starts past the offset `give_up`."""
        if not self.sees(b"@@ "):
            raise self.cut_short("a hunk should follow the file's header")
        old_end = new_end = 1
        while self.sees(b"@@ "):
            start = self.at
            if start > give_up:
                return
            header = HUNK_HEADER.match(self._short_line())
            if not header:
                raise self.error(f"the hunk's header is malformed. {UNIFIED}", start)
            old_start, old_count, new_start, new_count = map(int, header.groups(default=b"1"))
            if (old_count and old_start < old_end) or (new_count and new_start < new_end):
                raise self.error("this hunk starts at line 0 or before the last one ends; make the patch again", start)
            old_end = max(old_end, old_start + old_count)
            new_end = max(new_end, new_start + new_count)
            self._skip_lines(old_count, new_count, start)
        if _OVERRUN.match(self.data, self.at) and not _NOT_A_HUNK_LINE.match(self.data, self.at):
            raise self.cut_short("the hunk has more lines than its header counts")

    def _short_line(self) -> bytes:
        start = self.at
        line = self.take()
        if len(line) > LIMITS.hunk_header_bytes:
            raise self.error(f"a hunk's header or note is longer than {LIMITS.hunk_header_bytes} bytes", start)
        return line

    def _skip_lines(self, old_left: int, new_left: int, start: int) -> None:
        """Pass the lines of the hunk whose header is at `start`."""
        data = self.data
        if max(old_left, new_left) > _BLOCK_BYTES:
            old_left, new_left = self._skip_blocks(old_left, new_left)
        while old_left > 0 or new_left > 0:
            marker = data[self.at : self.at + 1]
            if marker == b"\\":
                self._short_line()
                continue
            # An empty line is an unchanged one whose space an editor has trimmed.
            if marker in (b" ", b"\n"):
                old_left -= 1
                new_left -= 1
            elif marker == b"+":
                new_left -= 1
            elif marker == b"-":
                old_left -= 1
            else:
                raise self._broken("the hunk has fewer lines than its header counts", start)
            if old_left < 0 or new_left < 0:
                raise self._broken("the hunk's lines do not match the counts in its header", start)
            self.at = data.index(b"\n", self.at) + 1
        if data.find(b"\n+", start, self.at) < 0 and data.find(b"\n-", start, self.at) < 0:
            raise self._broken("the hunk changes no line", start)
        if self.sees(b"\\"):
            self._short_line()

    def _skip_blocks(self, old_left: int, new_left: int) -> tuple[int, int]:
        """Count a huge hunk in bulk, for as long as a block is all ordinary lines that the counts allow."""
        data = self.data
        while (end := data.find(b"\n", self.at + _BLOCK_BYTES)) > 0:
            start = self.at - 1  # the line feed before the block's first marker
            unchanged = data.count(b"\n ", start, end)
            added = data.count(b"\n+", start, end)
            removed = data.count(b"\n-", start, end)
            if unchanged + added + removed != data.count(b"\n", start, end):
                break
            if unchanged + removed > old_left or unchanged + added > new_left:
                break
            old_left -= unchanged + removed
            new_left -= unchanged + added
            self.at = end + 1
        return old_left, new_left

    def _broken(self, cause: str, start: int) -> EvidenceError:
        if _WORD_DIFF.search(self.data, start, start + _BLOCK_BYTES):
            return self.error(f"{cause}; it looks like a word diff (--word-diff). {UNIFIED}")
        return self.cut_short(cause)
