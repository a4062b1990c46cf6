"""Reading a whole patch file: its files' sections, and the mails, logs and prose around them.

Text outside a section is passed over only when it cannot be part of a change. A form that speaks
of a change without showing it becomes a notice, and one that cannot be read is an error.
"""

import re
from functools import cached_property
from typing import BinaryIO

from evidence_server.capturing.assembly import Diff
from evidence_server.capturing.diff import EXCLUDED, FileDiff, check_path_count, is_stub, notices_naming, too_much_text
from evidence_server.capturing.labels.first_lines import keeps_mark, old_start
from evidence_server.capturing.patches.cursor import UNIFIED, Cursor
from evidence_server.capturing.patches.gitform import git_section
from evidence_server.capturing.patches.mail import DIFFSTAT, MAIL_START, skip_message
from evidence_server.capturing.patches.names import Names, header_name
from evidence_server.capturing.patches.plainform import binary_line, plain_section
from evidence_server.capturing.patches.saved_file import load
from evidence_server.capturing.privacy.screen import Screen, screen_patch_files
from evidence_server.errors import EvidenceError
from evidence_server.escapes import decode
from evidence_server.limits import LIMITS
from evidence_server.manifest import COMBINED, CUT_SHORT, UNSHOWN, Source, source_subjects
from evidence_server.patterns.exclusions import Exclusions
from evidence_server.storing.store import StrPath

# The start of anything that is, or speaks of, a change. What lies between two landmarks is prose.
_LANDMARK = re.compile(
    rb"^(?:(?P<git>diff --git )"
    rb"|(?P<properties>--- .*\n\+\+\+ .*\n(?=\nProperty changes on: ))"
    rb"|(?P<plain>--- .*\n\+\+\+ )"
    rb"|(?P<binary>Binary files .* differ\r?$)"
    rb"|(?P<mail>" + MAIL_START + rb")"
    rb"|(?P<commit>commit [0-9a-f]{7,64}\b)"
    rb"|(?P<combined>diff --(?:cc|combined) )"
    rb"|(?P<unshown>Only in |Submodule \S|Files .* differ\r?$|File .* while file |Symbolic links .* differ"
    rb"|Common subdirectories: |\* Unmerged path |Binary file .* has changed|Cannot display: "
    rb"|Property changes on: |diff: |Index: .*\n={10,}\n(?!--- |diff ))"
    rb"|(?P<context>\*\*\* .*\n--- .*\n\*{15})"
    rb"|(?P<normal>\d+(?:,\d+)?[acd]\d+(?:,\d+)?\r?\n[<>] )"
    rb"|(?P<hunk>@@ -\d)"
    rb"|(?P<cut>--- .*\n\Z|diff -.*\n\Z)"
    rb"|(?P<stray>\+|-(?!-*+[ \t\r]*$)))",
    re.M,
)
_REFUSED = {
    "context": f"this is a context diff (diff -c). {UNIFIED}",
    "normal": f"this is a normal diff, with no file headers. {UNIFIED}",
    "hunk": "this hunk follows no file header. The patch was cut short or edited; make it again",
    "cut": "the patch ends inside a file's header. It was cut short; make it again",
}
_OTHER_TEXT = "text outside the files' diffs is not covered"
_RENAMED_AND_ADDED = "the patch both renames a file to this path and adds it; one row holds both"
_LOG_SUBJECT = re.compile(rb".*\n(?:\w+: .*\n)*+\n    (.*)")
# diff's own messages are translated, so in its output any line that names a compared folder is taken for one.
_RECURSIVE_DIFF = re.compile(rb"^diff -(?!-git|-cc|-combined|r [0-9a-f]{12})", re.M)
_OTHER_LINE = re.compile(rb"^(?!diff |```)\S.*", re.M)
_FIRST_NAMES = re.compile(rb"^diff -.*\n(--- .*)\n(\+\+\+ .*)", re.M)
# These name the compared files too, but leave nothing out.
_NO_MESSAGE = re.compile(rb"Index: |RCS file: |Files .* are identical$")
_COMBINED_BODY = re.compile(rb"(?:(?:index |mode |new file |deleted file |Binary files |@@@|[-+ \\]).*\n)*+")


def read_patch(patch: StrPath | BinaryIO, exclude: Exclusions, include_credentials: bool) -> Diff:
    """The change in a patch file. Raises `invalid_patch` or `too_large`; a patch with no change is an error."""
    data, doubts = load(patch)
    series = _Series(Cursor(data, exclude))
    notices = series.read()
    source = Source("patch", commits=len(series.subjects), subjects=source_subjects(series.subjects))
    # Only a patch that names its commits is known to be of committed work.
    screen = Screen(exclude, credentials=not include_credentials and not source.commits)
    return Diff(source, screen_patch_files(list(series.files.values()), screen), notices + doubts, screen)


class _Series:
    """One pass over a patch, from landmark to landmark, which gathers its `files` and its commits' `subjects`."""

    def __init__(self, cursor: Cursor) -> None:
        self._cursor = cursor
        self.files: dict[str, FileDiff] = {}
        self._commit_of: dict[str, int] = {}  # by path, the number of the commit that changes it
        self.subjects: list[bytes] = []
        self._room = LIMITS.capture_bytes
        self._strays = 0  # lines that look changed but lie in no hunk
        self._announced = 0  # files, as the diffstats count them
        self._submodules = 0  # a diffstat counts these too, though they have no section
        self._recursive = bool(_RECURSIVE_DIFF.search(cursor.data))

    def read(self) -> list[str]:
        """Make the pass, and return the notices of what it could not cover."""
        cursor = self._cursor
        while landmark := _LANDMARK.search(cursor.data, cursor.at):
            self._pass_prose(landmark.start())
            self._step(landmark.lastgroup or "")
        self._pass_prose(len(cursor.data))
        if self._announced > len(self.files) + self._submodules:
            cursor.add_gap(CUT_SHORT, self._announced)
        if self._strays:
            cursor.add_gap("lines that start with + or - lie outside every hunk and are not covered", self._strays)
        notices = []
        for text, names in cursor.gaps.items():
            notices += notices_naming(text, names)
        if not self.files:
            raise self._no_diff(notices)
        return notices

    def _pass_prose(self, end: int) -> None:
        data, start = self._cursor.data, self._cursor.at
        self._announced += sum(int(diffstat[1]) for diffstat in DIFFSTAT.finditer(data, start, end))
        if self._recursive:
            for line in _OTHER_LINE.findall(data, start, end):
                is_message = self._names_a_root.search(line) and not _NO_MESSAGE.match(line)
                self._cursor.add_gap(UNSHOWN if is_message else _OTHER_TEXT, decode(line))
        self._cursor.at = end

    @cached_property
    def _names_a_root(self) -> re.Pattern[bytes]:
        """Return a pattern for either folder that `diff -r` compared, but not for that word in a sentence ("a bug")."""
        header = _FIRST_NAMES.search(self._cursor.data)
        if header is None:
            return _OTHER_LINE
        old, new = map(re.escape, Names(header_name(header[1]), header_name(header[2])).roots())
        return re.compile(rb"(?<![\w/])(?:%b|%b)(?![\w.-]| [a-z])" % (old, new))

    def _step(self, kind: str) -> None:
        cursor, start = self._cursor, self._cursor.at
        match kind:
            case "git":
                self._add(git_section(cursor), start)
            case "plain":
                self._add(plain_section(cursor), start)
            case "binary":
                self._add(binary_line(cursor), start)
            case "properties":  # Subversion's header for a file whose text is the same; a notice follows
                cursor.take()
                cursor.take()
            case "mail":
                if (mail_subject := skip_message(cursor)) is not None:
                    self.subjects.append(mail_subject)
            case "commit":
                subject = _LOG_SUBJECT.match(cursor.data, start)
                self.subjects.append(subject[1] if subject else b"")
                cursor.take()
            case "combined":
                _diff, _option, path = cursor.take().split(b" ", 2)
                cursor.add_gap(COMBINED, decode(path))
                cursor.take_match(_COMBINED_BODY)
            case "unshown":
                self._submodules += cursor.sees(b"Submodule ")
                cursor.add_gap(UNSHOWN, decode(cursor.take()))
            case "stray":
                line = cursor.take()
                # Before the first file, a minus starts a list in somebody's prose.
                if self.files or not line.startswith(b"-"):
                    self._strays += 1
            case _:
                raise cursor.error(_REFUSED[kind])

    def _add(self, file: FileDiff, start: int) -> None:
        change = file.change
        if change.path in self._cursor.exclude:
            file.leave_out("excluded", EXCLUDED)
        elif file.sections and change.status != "added":
            # A patch has no base revision, so only its old lines are known. Some tools head a new file like an edited
            # one, and only its hunk tells.
            section = file.sections[0]
            file.in_base = b"\n@@ -0,0 " not in section
            file.keeps_mark = keeps_mark(change, section, old_start(section))
        self._room -= file.size
        names = [change.path]
        if change.status == "renamed" and change.old_path:
            names.append(change.old_path)
        commit = len(self.subjects)
        for name in names:
            if self._commit_of.setdefault(name, commit) != commit:
                raise self._twice(name, start)
        earlier = self.files.setdefault(change.path, file)
        if earlier is not file:
            self._join(earlier, file, start)
        check_path_count(len(self.files))
        if self._room < 0:
            raise too_much_text({path: f.size for path, f in self.files.items()})

    def _join(self, earlier: FileDiff, later: FileDiff, start: int) -> None:
        """Add a path's second section to its first, or raise.

        Two sections may share a path only while each side of the file keeps one numbering.
        """
        first, second = earlier.change, later.change
        if second.status != "added" or second.old_path or len(earlier.sections) > 1:
            raise self._twice(first.path, start)
        # A mode's first two digits tell a file from a link or a submodule.
        same_type = (first.old_mode or "")[:2] == (second.new_mode or "")[:2]
        if first.status == "deleted" and not same_type:
            first.status = "type-changed"
        elif first.status == "deleted" and any(map(is_stub, earlier.sections)):
            first.status = "modified"  # text in the place of a binary, as a capture's own patch has it
        elif first.status == "renamed" and not any(b"\n@@ " in section for section in earlier.sections):
            self._cursor.add_gap(_RENAMED_AND_ADDED, first.path)
        else:
            raise self._twice(first.path, start)
        first.new_mode = second.new_mode
        first.new_id = second.new_id
        earlier.sections += later.sections

    def _twice(self, path: str, start: int) -> EvidenceError:
        return self._cursor.error(
            f"{path} is changed twice, as by two commits of a series, so its lines have no single numbering. "
            "Give one combined diff: `git diff BASE...HEAD`, or `gh pr diff N` without --patch",
            start,
        )

    def _no_diff(self, notices: list[str]) -> EvidenceError:
        start = self._cursor.data[:2000].lstrip().lower()
        if not start:
            cause = "the patch is empty; the command that should have produced it probably failed"
        elif start.startswith((b"<!doctype html", b"<html")):
            cause = f"this is an HTML page, such as a sign-in page, and not a patch. {UNIFIED}"
        elif b"\0" in start:
            cause = "this is binary data, or UTF-16 with no byte-order mark. Save the unified diff as UTF-8"
        else:
            found = f" ({notices[0]})" if notices else ""
            cause = f"no file's diff was found in the patch{found}. {UNIFIED}"
        return EvidenceError("invalid_patch", cause)
