"""`Secrets`, the one finder of secret values. Whatever shows text from a repository to a model or a person asks it."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Self

from evidence_server.escapes import decode
from evidence_server.filetypes.credentials import is_credential_name
from evidence_server.limits import MIB
from evidence_server.secrets.prefilter import is_ruled_out
from evidence_server.secrets.private_keys import find_keys
from evidence_server.secrets.spans import Kind, Span, label, merged, redact, without_markers
from evidence_server.secrets.tokens import TOKEN_STARTS, TOKENS, find_tokens
from evidence_server.secrets.values import (
    RARE_STARTS,
    SHORTEST,
    find_later_lines,
    find_settings,
    find_values,
    is_mixed,
    is_random,
)

# Looking takes two copies of the text, so a large file is looked at in parts.
_PART_BYTES = MIB
# What most texts lack, so that one pass saves four.
_RARE = f"(?-u:{TOKEN_STARTS})|(?i:{RARE_STARTS})"
_HEADING = re.compile(rb"@@ -(?<![^\n]@@ -)[^@\n]*@@ (.*\S)")
# The lengths at which `diff -p` and git cut a hunk's heading. git also drops a character that it has split.
_CUT_HEADING_BYTES = (40, 77, 78, 79, 80)
# The ways in which a token or a value that was cut short could have gone on.
_TOKEN_ENDING = b"A0" * 32 + b".eyJ."
_VALUE_ENDINGS = (b'A0A0A0A0"', b"A0A0A0A0'", b"A0@")
# Less of a known value than this tells nothing of it.
_TELLING_BYTES = 6
# Certificates and the like, whose lines look like a private key's.
_PUBLIC_SUFFIXES = (".crt", ".cer", ".csr", ".crl", ".pub", "cacert.pem")
# A `.env` and its like, which unlike `.envrc` hold only settings and comments.
_SETTINGS_FILE = re.compile(r"\.(?:env|flaskenv|dev\.vars)(?![a-z])[^/]*\Z", re.IGNORECASE)
_BASE64_LINE = re.compile(rb"[A-Za-z0-9+/]{16,}=*|[A-Za-z0-9+/]+==?")
# The words on both sides of where `shorten` dropped a text's middle.
_SHORTENED = re.compile(r"([\w+/=.-]*)…([\w+/=.-]*)".encode())


@dataclass(frozen=True)
class Secrets:
    """The rules for what is secret. `known` values are, wherever they stand. Unless `are_hidden`, nothing is."""

    are_hidden: bool = True
    known: frozenset[str] = frozenset()

    def knowing(self, values: Iterable[str]) -> Self:
        """Return these rules with more known values."""
        return replace(self, known=self.known.union(values))

    def knowing_those_in(self, text: bytes, spans: Iterable[Span]) -> Self:
        """Return these rules, knowing the secrets at these places too. A short one could be any word."""
        values = (decode(text[span.start : span.stop]) for span in spans)
        return self.knowing(value for value in values if len(value) >= SHORTEST and not may_match_a_label(value))

    def find(self, text: bytes, path: str = "") -> list[Span]:
        """Return the secrets in a text, in order. `path` is that of the file which it comes from, if any."""
        is_credential_file = bool(path) and is_credential_name(path)
        return merged(self._spans(text, is_credential_file)) if self.are_hidden else []

    def find_in_hunks(self, hunks: bytes, *paths: str) -> list[Span]:
        """Return the secrets in one file's hunks, their headings included. `paths` are the file's names."""
        if not self.are_hidden:
            return []
        is_credential_file = any(map(is_credential_name, paths))
        text = without_markers(hunks) if is_credential_file else hunks
        spans = list(self._spans(text, is_credential_file))
        if is_credential_file:
            spans += find_later_lines(text, has_only_settings=any(map(_SETTINGS_FILE.search, paths)))
        for heading in _HEADING.finditer(text):
            start = heading.start(1)
            found = self._in_heading(heading[1], is_credential_file)
            spans += (span._replace(start=start + span.start, stop=start + span.stop) for span in found)
        if all(path.endswith(_PUBLIC_SUFFIXES) for path in paths):
            spans = [span for span in spans if span.kind != Kind.POSSIBLE_KEY]
        return merged(spans)

    def hide_bytes(self, text: bytes, path: str = "") -> bytes:
        """Return the text with a label in the place of each secret."""
        return redact(text, self.find(text, path))

    def hide(self, text: str, path: str = "") -> str:
        """Return the text with a label in the place of each secret. Call it before the text is shortened."""
        return self.hide_bytes(text.encode(errors="surrogatepass"), path).decode(errors="surrogatepass")

    def hide_in_shortened(self, line: str) -> str:
        """Return a manifest's subject with labels, though its middle may have been dropped."""
        text = line.encode()
        spans = self.find(text)
        if self.are_hidden and (cut := _SHORTENED.search(text)):
            spans += self._in_cut(text[: cut.end(1)])
            spans += (Span(*cut.span(side), Kind.CUT) for side in (1, 2) if is_mixed(cut[side]))
        return decode(redact(text, merged(spans)))

    def _spans(self, text: bytes, is_credential_file: bool) -> Iterator[Span]:
        yield from find_keys(text)
        start = 0
        while start < len(text):
            stop = text.find(b"\n", start + _PART_BYTES) + 1 or len(text)
            start = text.rfind(b"\n", 0, max(start - 1, 0)) + 1  # a value's name may be on the line before
            part = text[start:stop]
            may_have_rare = not is_ruled_out(_RARE, part)
            tokens = find_tokens(part) if may_have_rare else ()
            for span in (*tokens, *find_values(part, may_have_rare=may_have_rare)):
                yield span._replace(start=start + span.start, stop=start + span.stop)
            start = stop
        for value in self.known:
            whole = value.encode(errors="surrogateescape")
            for found in re.finditer(re.escape(whole), text) if whole in text else ():
                yield Span(*found.span(), Kind.KNOWN)
        if is_credential_file:
            yield from find_settings(text)

    def _in_heading(self, heading: bytes, is_credential_file: bool) -> list[Span]:
        """Return what only a heading's own rules find. It is the start of any earlier line, perhaps of a key's."""
        if _BASE64_LINE.fullmatch(heading) and (is_random(heading) or heading.endswith(b"=")):
            return [Span(0, len(heading), Kind.POSSIBLE_KEY)]
        spans = list(find_keys(heading))
        if is_credential_file:
            spans += find_settings(heading)
        if len(heading) in _CUT_HEADING_BYTES:
            spans += self._in_cut(heading)
        return spans

    def _in_cut(self, start: bytes) -> list[Span]:
        """Return the secrets that a line could have, of which this is only the start."""
        spans = list(find_tokens(start + _TOKEN_ENDING))
        spans += (span for ending in _VALUE_ENDINGS for span in find_values(start + ending))
        for value in self.known:
            whole = value.encode(errors="surrogateescape")
            at = start.rfind(whole[:_TELLING_BYTES])
            if at >= 0 and whole.startswith(start[at:]):
                spans.append(Span(at, len(start), Kind.KNOWN))
        return [span._replace(stop=min(span.stop, len(start))) for span in spans if span.start < len(start)]


def may_match_a_label(term: str) -> bool:
    """Return whether a search for the term could match a label, or part of one."""
    if "[" in term or "]" in term:
        return True
    wanted = re.sub(r"\d+", "0", term.casefold())
    return any(wanted in label(kind, 0).casefold() for kind in (*Kind, *TOKENS))
