"""Capturing files that git would pass through a filter, such as Git LFS or git-crypt, without running one.

Such a file's own bytes could show a false edit, or a secret. But where it is known to stand for the blob in the index,
that blob takes its place. It is known if git finds the file untouched, or if the blob is an LFS pointer to its bytes.
A touched file under any other filter cannot be told from an edited one.
"""

from evidence_server.capturing.gitdiff.worktree import WorkingTree
from evidence_server.capturing.labels.lfs_pointers import POINTER_SIZES, pointer_target
from evidence_server.git.rows import Row
from evidence_server.git.sandbox import Sandbox, index_entries


def use_indexed_blobs(sandbox: Sandbox, tree: WorkingTree, rows: list[Row]) -> bool:
    """Keep git off each filtered file that stands for its blob. If there is one, `rows` are stale: return True."""
    filtered = sandbox.filtered([row.path for row in rows if row.new_mode])
    untouched = [row.path for row in rows if row.path in filtered and row.new_id]
    touched = {row.path: row for row in rows if row.path in filtered and not row.new_id}
    settled = untouched + _matching_their_pointers(sandbox, tree, touched)
    if settled:
        sandbox.keep_off_disk(settled)
    return bool(settled)


def _matching_their_pointers(sandbox: Sandbox, tree: WorkingTree, rows: dict[bytes, Row]) -> list[bytes]:
    if not rows:
        return []
    blobs = {}
    for entry in index_entries(sandbox.git):
        if entry.path in rows and entry.blob and entry.mode == rows[entry.path].new_mode:
            blobs[entry.path] = entry.blob
    sizes = sandbox.objects.sizes(list(blobs.values()))
    small = {path: blob for path, blob in blobs.items() if sizes.get(blob, 0) in POINTER_SIZES}
    contents = sandbox.objects.contents(list(small.values()), POINTER_SIZES.stop)
    matching = []
    for path, content in zip(small, contents, strict=True):
        target = pointer_target(content)
        if target and target.size == tree.inspect(rows[path]).size and target.sha256 == tree.sha256(path):
            matching.append(path)
    return matching
