"""Finds unseen content, such as a binary or a withheld file, which no model can be shown.

It makes a review incomplete until a person has looked at it and dismissed it.
"""

from collections.abc import Callable, Sequence

from evidence_bridge.findings.digests import ID_DIGITS, digest
from evidence_bridge.results.coverage import masked_by_path
from evidence_bridge.results.gaps import LINES_CHARS, Gap
from evidence_bridge.results.outputs import Unseen, UnseenKind
from evidence_bridge.tools.masks import MaskedLine
from evidence_server.host import NEWLY_IGNORED, Change, Manifest, show_numbers

_GAPS: dict[UnseenKind, Gap] = {
    "mask": Gap(
        "A mask for possible secrets hid more than a plain value",
        "Read those lines yourself and dismiss them, or --exclude the path. Such a mask starts at text like "
        "`password=`, and after an opening quote it runs to the next",
    ),
    "secret": Gap(
        "A secret setting of more than one word was hidden, and could be code",
        "Read those lines yourself and dismiss them, or --exclude the path",
    ),
    "binary": Gap(
        "Binary content that may be code, so not read",
        "If it is text, save it as UTF-8 with no NUL byte. Otherwise check it by hand and dismiss it, or --exclude it",
    ),
    "credential": Gap(
        "Withheld as a credential file, so not read",
        "Have git ignore it, pass --exclude for it, or dismiss it. If it holds no secret, pass --include-credentials",
    ),
    "ignored": Gap(
        "Withheld, since only the change's or the checkout's .evidenceignore names it",
        "Check it by hand and dismiss it, or pass --exclude for it. Once the base has that line, the path is excluded",
    ),
    "withheld": Gap(
        "Text withheld, so not read",
        "Resolve any conflict. For a file with a git filter, run `git status` if it was only touched, and `git add` "
        "if it was edited. For a patch file, review its commits instead",
    ),
}


def unseen_in_capture(manifest: Manifest) -> list[Unseen]:
    """Return an entry for each binary that may be code, and each withheld file but a deleted credential file."""
    entries = []
    for change in manifest.changes:
        if kind := _kind_of(change):
            # A patch file may not say what the content is. Then a dismissal holds for that very patch.
            content = [change.status == "deleted", change.content_id or manifest.patch.hash]
            entries.append(_entry(kind, change.path, content))
    return entries


def unseen_behind(
    kind: UnseenKind, swallowed: Sequence[MaskedLine], text_of: Callable[[MaskedLine], str]
) -> list[Unseen]:
    """Return an entry for each path with lines that the runtime's mask or one of our labels took."""
    texts: dict[str, list[object]] = {}
    for line in sorted(set(swallowed)):
        texts.setdefault(line.path, []).append([line.side, text_of(line)])
    entries = []
    for masked in masked_by_path(swallowed):
        entries.append(_entry(kind, masked.path, texts[masked.path], show_numbers(masked.lines, LINES_CHARS)))
    return entries


def _kind_of(change: Change) -> UnseenKind | None:
    if change.is_credential:
        return None if change.is_deleted_credential else "credential"
    if change.left_out == "withheld":
        return "ignored" if change.reason == NEWLY_IGNORED else "withheld"
    return "binary" if change.may_hide_code else None


def _entry(kind: UnseenKind, path: str, content: list[object], lines: str | None = None) -> Unseen:
    return Unseen(id=digest([kind, path, content], ID_DIGITS), path=path, kind=kind, text=_GAPS[kind].text, lines=lines)


def where_unseen(entry: Unseen) -> str:
    """Return an entry's path, with its lines if it has any: `a.py:2-4,9`."""
    return f"{entry.path}:{entry.lines}" if entry.lines else entry.path


def unseen_gaps(entries: Sequence[Unseen]) -> list[Gap]:
    """Return a gap for each kind of unseen content."""
    gaps = []
    for kind, gap in _GAPS.items():
        gaps += gap.about(where_unseen(each) for each in entries if each.kind == kind)
    return gaps
