"""Reading a mail from `git format-patch` or a mailing list: its subject, and where its diff starts."""

import email.errors
import email.header
import re
from contextlib import suppress

from evidence_server.capturing.patches.cursor import Cursor
from evidence_server.escapes import decode

MAIL_START = rb"From (?:[0-9a-f]{40,64}\b|\S+ +\w{3} \w{3} [ \d]\d \d\d:\d\d:\d\d \d{4})"
DIFFSTAT = re.compile(rb"\n (\d{1,9}) files? changed")
_NEXT_MAIL = re.compile(b"\n" + MAIL_START)
_SUBJECT = re.compile(rb"\nSubject: (\[[^\]\n]*\] )?(.*(?:\n[ \t].*)*+)")
_ENCODED = re.compile(rb"\nContent-Transfer-Encoding: *(base64|quoted-printable)", re.I)
_COVER_LETTER = re.compile(rb" 0+/\d")


def skip_message(cursor: Cursor) -> bytes | None:
    """Pass the commit message, which may quote a diff that is no part of the change, and return its subject.

    A cover letter is no commit, and gives None.
    """
    data, start = cursor.data, cursor.at
    next_mail = _NEXT_MAIL.search(data, start)
    end = next_mail.start() if next_mail else len(data) - 1
    headers_end = data.find(b"\n\n", start, end) + 1
    if encoded := _ENCODED.search(data, start, headers_end):
        cure = "Apply it with `git am` and capture the commits"
        raise cursor.error(f"this mail is encoded as {encoded[1].decode()}. {cure}", encoded.end())

    subject = b""
    if found := _SUBJECT.search(data, start, end):
        tag, folded_subject = found.groups(default=b"")
        subject = _decoded(folded_subject.replace(b"\n", b""))
        if _COVER_LETTER.search(tag):
            cursor.at = end + 1
            cursor.add_gap("the text of a cover letter is not covered", decode(subject))
            return None

    first_diff = data.find(b"\ndiff --git ", start, end)
    separator = data.find(b"\n---\n", start, end)
    diffstat = DIFFSTAT.search(data, separator, end) if separator > 0 else None
    if diffstat and data.find(b"\ndiff --git ", diffstat.end(), end) > 0:
        # The real diff follows the diffstat, so any before it is quoted.
        if 0 < first_diff < diffstat.start():
            cursor.add_gap("a diff quoted in a commit message is not covered", decode(subject))
        cursor.at = diffstat.start()  # it is counted like any other
    elif first_diff > 0:
        cursor.at = first_diff + 1
    else:
        cursor.at = max(separator, start)
        if data.find(b"\n+++ ", cursor.at, end) < 0:
            cursor.add_gap("no diff was found in these mails", decode(subject))
        cursor.take()
    return subject


def _decoded(subject: bytes) -> bytes:
    with suppress(email.errors.HeaderParseError, LookupError, ValueError):  # then it is shown as it is
        return str(email.header.make_header(email.header.decode_header(subject[:2000].decode()))).encode()
    return subject
