"""The ways in which a stage can fall short of having seen everything, and which of them make a review incomplete.

The gaps that follow from the capture alone are found here. Those of a review's sessions are found in
`reviewing/conclusion.py`.
"""

from dataclasses import dataclass
from enum import Enum, auto
from pathlib import PurePosixPath

from evidence_bridge.results.coverage import Coverage
from evidence_server.host import Change, Manifest, wording

_NAMED_NOTICES = 20
# Binary files that are not code, so that a review can do without them.
_MEDIA_ENDINGS = {
    "image": "apng avif bmp cur dds exr gif heic heif icns ico jpeg jpg jxl png psd svg svgz tga tif tiff webp xcf",
    "font": "eot otf pfb ttc ttf woff woff2",
    "sound": "aac aif aiff flac m4a mid midi mp3 oga ogg opus wav wma",
    "video": "avi flv m4v mkv mov mp4 mpeg mpg ogv webm wmv",
    "document": "doc docx epub odg odp ods odt pdf ppt pptx rtf xls xlsx",
    "message catalogue": "gmo mo qm",
}
_MEDIA = {f".{ending}" for endings in _MEDIA_ENDINGS.values() for ending in endings.split()}
# The id of an empty file, under SHA-1 and SHA-256.
_EMPTY_BLOBS = {
    "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391",
    "473a0f4c3be8a93681a267e3b1e9a7dcda1185436fe141f7749120a303721813",
}


class GapKind(Enum):
    # These make a review incomplete.
    NOT_REVIEWED = auto()
    SESSION_CAP = auto()
    UNREAD = auto()
    NO_TOOL_CALLS = auto()
    SWALLOWED_LINES = auto()
    HISTORY_SHORTENED = auto()
    PROMPT_CUT = auto()
    MISSING_FINDING = auto()
    MODEL_INCOMPLETE = auto()
    WITHHELD = auto()
    UNREADABLE_PATH = auto()
    ALL_EXCLUDED = auto()
    BINARY_CONTENT = auto()
    # These are limitations only.
    GENERATED_UNREAD = auto()
    UNLISTED = auto()
    EXCLUDED = auto()
    BINARY_MEDIA = auto()
    MASKED_VALUES = auto()
    CARRIED = auto()
    NOTICE = auto()
    MODEL_LIMITATION = auto()


# Named this way round so that a new kind of gap makes a review incomplete until someone decides otherwise.
LIMITATION_ONLY = frozenset(
    {
        GapKind.GENERATED_UNREAD,
        GapKind.UNLISTED,
        GapKind.EXCLUDED,
        GapKind.BINARY_MEDIA,
        GapKind.MASKED_VALUES,
        GapKind.CARRIED,
        GapKind.NOTICE,
        GapKind.MODEL_LIMITATION,
    }
)


@dataclass(frozen=True)
class Gap:
    """`text` says what is missing, and `cure` what a reviewer's operator can do about it."""

    kind: GapKind
    text: str
    cure: str = ""

    @property
    def makes_incomplete(self) -> bool:
        return self.kind not in LIMITATION_ONLY

    @property
    def limitation(self) -> str:
        return f"{self.text}. {self.cure}" if self.cure else self.text


def about_paths(kind: GapKind, text: str, paths: list[str], cure: str = "") -> list[Gap]:
    """One gap that names the paths, or none if there are none."""
    if not paths:
        return []
    return [Gap(kind, wording.naming(text, list(dict.fromkeys(paths))), cure)]


def capture_gaps(manifest: Manifest) -> list[Gap]:
    """What no session could have read, because the capture does not hold it."""
    changes = manifest.changes

    def left_out(reason: str) -> list[str]:
        return [change.path for change in changes if change.left_out == reason]

    binaries = [change for change in changes if _is_binary(change)]
    gaps = [
        *about_paths(
            GapKind.BINARY_CONTENT,
            "Binary content that may be code, so not read",
            [change.path for change in binaries if _may_be_code(change)],
            "If it is text, save it as UTF-8 with no NUL byte. "
            "Otherwise check it by hand, and capture with --exclude for it",
        ),
        *about_paths(
            GapKind.WITHHELD,
            "Text withheld, so not read",
            left_out("withheld"),
            "Resolve any conflict, and review a filtered file with --staged or from a commit",
        ),
        *about_paths(
            GapKind.UNREADABLE_PATH,
            "Unreadable, so not read",
            left_out("unreadable"),
            "Make it a readable file, or have git ignore it",
        ),
        *about_paths(GapKind.EXCLUDED, "Excluded, so not read", left_out("excluded")),
        *about_paths(
            GapKind.BINARY_MEDIA,
            "Binary, so not read",
            [change.path for change in binaries if not _may_be_code(change)],
        ),
    ]
    if changes and len(left_out("excluded")) == len(changes):
        gaps.append(Gap(GapKind.ALL_EXCLUDED, "Every changed path is excluded", "Narrow --exclude"))
    return gaps + notice_gaps(manifest.notices)


def _is_binary(change: Change) -> bool:
    """A Git LFS pointer is text, but it stands for content that the capture does not hold."""
    return change.left_out == "binary" or "lfs-pointer" in change.labels


def _may_be_code(change: Change) -> bool:
    """Binary content that is gone is not code: the file was deleted or emptied, or the patch adds its new text."""
    is_replaced = "lfs-pointer" not in change.labels and (change.added > 0 or change.new_id in _EMPTY_BLOBS)
    is_gone = change.status == "deleted" or is_replaced
    return not is_gone and PurePosixPath(change.path).suffix.lower() not in _MEDIA


def notice_gaps(notices: list[str]) -> list[Gap]:
    gaps = [Gap(GapKind.NOTICE, f"Notice: {notice}") for notice in notices[:_NAMED_NOTICES]]
    if len(notices) > _NAMED_NOTICES:
        gaps.append(Gap(GapKind.NOTICE, f"{len(notices) - _NAMED_NOTICES} more notices: see `evidence show`"))
    return gaps


def masked_values(coverage: Coverage) -> list[Gap]:
    paths = [entry.path for entry in coverage.masked]
    return about_paths(GapKind.MASKED_VALUES, "Some lines were masked as possible secrets", paths)


def unread_generated(paths: list[str]) -> list[Gap]:
    return about_paths(GapKind.GENERATED_UNREAD, "Generated and not read", paths)


def unseen(coverage: Coverage, manifest: Manifest | None, notices: list[str]) -> list[str]:
    """What the model did not see, for a result that has no conclusion to say so, such as a draft's."""
    gaps = [
        *about_paths(GapKind.UNREAD, "Not read", [entry.path for entry in coverage.unread if not entry.generated]),
        *unread_generated([entry.path for entry in coverage.unread if entry.generated]),
        *masked_values(coverage),
        *(capture_gaps(manifest) if manifest else notice_gaps(notices)),
    ]
    return [gap.text for gap in gaps]
