"""Asking the base revision which files are generated: by their marks, and by its attributes.

Nothing here reads the checkout, or takes the new side's word, so a change cannot vouch for itself.
"""

from evidence_server.capturing.diff import FileDiff, notices_naming
from evidence_server.capturing.labels.first_lines import keeps_mark
from evidence_server.capturing.labels.rules import is_regular_file
from evidence_server.escapes import show_path
from evidence_server.git import fetch_commands
from evidence_server.git.objects import ReadAhead
from evidence_server.git.sandbox import Sandbox, attribute, index_entries


def look_for_mark(file: FileDiff, blobs: ReadAhead) -> None:
    """Set the file's `keeps_mark` if its text changed, at the latest once `blobs` has been waited for."""
    change = file.change

    def judge(start: bytes) -> None:
        file.keeps_mark = keeps_mark(change, file.sections[0], start)

    if change.old_id and is_regular_file(change.old_mode) and any(file.cut()):
        blobs.ask(change.old_id, judge)


def declared_generated(sandbox: Sandbox, base: str, paths: list[bytes]) -> tuple[dict[str, bool], list[str]]:
    """Return what `linguist-generated` says of the paths that have it, and notices of what could not be read."""
    git = sandbox.isolated_git()
    git.run("read-tree", base)
    declared = {}
    for path, value in attribute(git, "linguist-generated", paths, "--cached").items():
        if value != b"unspecified":
            declared[show_path(path)] = value in (b"set", b"true")
    # git takes a file that the clone lacks for empty. It may have said that a file which looks generated is not.
    files = index_entries(git, ":(glob)**/.gitattributes")
    present = sandbox.objects.sizes([file.blob for file in files if file.blob])
    lost = []
    for file in files:
        folder = file.path.removesuffix(b".gitattributes")
        if file.blob not in present and (beneath := [show_path(path) for path in paths if path.startswith(folder)]):
            declared |= dict.fromkeys(beneath, False)
            lost.append(show_path(file.path))
    fetch = fetch_commands.fetch_attributes("git", base, sandbox.repository.empty_id("tree"))
    words = f"no file counts as generated under attributes of the base that this clone lacks (to fetch them: `{fetch}`)"
    return declared, notices_naming(words, lost)
