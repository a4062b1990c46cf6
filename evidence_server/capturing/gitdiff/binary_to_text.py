"""Showing text that takes the place of binary content, for which git prints only a stub.

Such a file gets two sections, as one that changes its type does: the binary's deletion and the text's addition.
"""

from collections.abc import Generator

from evidence_server.capturing.diff import FileDiff, is_stub
from evidence_server.escapes import raw_path
from evidence_server.git.quoted_paths import binary_stub, git_header
from evidence_server.git.rows import Row, claim_sections
from evidence_server.git.sandbox import IndexEntry, Sandbox


def replace_stubs(
    sandbox: Sandbox, files: dict[bytes, FileDiff], listed: dict[bytes, Row]
) -> Generator[FileDiff, None, None]:
    """Put the text in each file whose stub hides a new side of text, and yield it. It uses up the private index."""
    entries = [
        IndexEntry(path, file.change.new_mode, listed[path].new_id)
        for path, file in files.items()
        if file.new_start is not None and is_stub(file.sections[-1])
    ]
    if not entries:
        return
    sandbox.load_only(entries)
    with sandbox.rows_and_patch(sandbox.repository.empty_id("tree"), context=0) as blocks:
        for row, (addition,) in claim_sections(blocks):
            file = files[row.path]
            # git has the last word on what is text, and the text must be that of the first diff.
            if is_stub(addition) or file.change.new_id not in (None, row.new_id):
                continue
            file.change.new_id = row.new_id
            file.change.reason = "the old content is binary"
            file.set_sections([_deletion(file), addition])
            yield file


def _deletion(file: FileDiff) -> bytes:
    change = file.change
    assert change.old_id is not None
    path = raw_path(change.old_path or change.path)
    fields = f"deleted file mode {change.old_mode}\nindex {change.old_id}..{'0' * len(change.old_id)}\n"
    return git_header(path, path) + fields.encode() + binary_stub(path, None)
