"""The verified reader: the only type that hands out evidence bytes, and only after hashing them.

The token pins the manifest, and the manifest pins the patch and each chunk. Text is read from disk
and hashed on every call, so damage done after opening is an error too.
"""

import errno
import json
import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import accumulate
from pathlib import Path
from typing import BinaryIO

from blake3 import blake3

from evidence_server.errors import EvidenceError
from evidence_server.escapes import show_line
from evidence_server.limits import LIMITS, mib
from evidence_server.manifest import FORMAT_VERSION, MANIFEST_FILE, PATCH_FILE, Change, Manifest
from evidence_server.storing.store import TOKEN, StrPath, locate_store

_BLOCK_BYTES = 256 * 1024
_CURE = "Nothing can be concluded from this capture; the operator must capture the change again"


def open_evidence(token: str, *, store: StrPath | None = None) -> "Evidence":
    """Open a stored capture, having checked both of its files against `token`."""
    if not TOKEN.fullmatch(token):
        raise EvidenceError(
            "invalid_arguments", "a token is the 64 lower-case hex digits that `evidence capture` prints"
        )
    return Evidence(locate_store(store) / token)


class Evidence:
    """One checked capture. `token`, `folder` and `verify` are public; get it from `open_evidence`."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.token = folder.name
        with self._open(MANIFEST_FILE) as file:
            self.manifest = _parse(self._manifest_bytes(file))
        changes = self.manifest.changes
        # Chunk number N is `chunks[N - 1]`, and belongs to `changes[owners[N - 1]]`.
        self.chunks = [chunk for change in changes for chunk in change.chunks]
        self.owners = [index for index, change in enumerate(changes) for _ in change.chunks]
        starts = accumulate((len(change.chunks) for change in changes), initial=1)
        self._first = {change.path: start for change, start in zip(changes, starts, strict=False)}
        self._check_shape()
        self._check_patch()

    def numbers(self, change: Change) -> range:
        """The numbers of a change's chunks."""
        first = self._first[change.path]
        return range(first, first + len(change.chunks))

    def owner(self, number: int) -> Change:
        return self.manifest.changes[self.owners[number - 1]]

    def check(self) -> None:
        """Notice a missing or resized file or an altered manifest, at the cost of a `stat`."""
        with self._open(MANIFEST_FILE) as file:
            if _signature(file) != self._manifest_signature:
                self._manifest_bytes(file)
        with self._open(PATCH_FILE) as file:
            if os.fstat(file.fileno()).st_size != self.manifest.patch.size:
                raise _corrupt(f"{PATCH_FILE} does not have the size that the manifest records")

    def read(self, numbers: Iterable[int]) -> list[bytes]:
        """The bytes of the numbered chunks."""
        texts = []
        with self._open(PATCH_FILE) as file:
            for number in numbers:
                chunk = self.chunks[number - 1]
                texts.append(os.pread(file.fileno(), chunk.size, chunk.offset))
                if blake3(texts[-1]).hexdigest() != chunk.hash:
                    raise _corrupt(f"chunk {number} does not match its hash")
        return texts

    def patch(self) -> bytes:
        """The whole patch."""
        with self._open(PATCH_FILE) as file:
            data = file.read(self.manifest.patch.size + 1)
        self._expect_patch(blake3(data))
        return data

    def manifest_json(self) -> bytes:
        with self._open(MANIFEST_FILE) as file:
            return self._manifest_bytes(file)

    def verify(self) -> None:
        """Check every hash against what is on disk now. Raises `EvidenceError`."""
        self.manifest_json()
        self._check_patch()
        self.read(range(1, len(self.chunks) + 1))

    def _check_patch(self) -> None:
        """Hash the patch without holding it."""
        self.check()
        hasher = blake3()
        with self._open(PATCH_FILE) as file:
            while block := file.read(_BLOCK_BYTES):
                hasher.update(block)
        self._expect_patch(hasher)

    def _expect_patch(self, hasher: blake3) -> None:
        if hasher.hexdigest() != self.manifest.patch.hash:
            raise _corrupt(f"{PATCH_FILE} does not match its hash")

    def _manifest_bytes(self, file: BinaryIO) -> bytes:
        signature = _signature(file)
        if signature[0] > LIMITS.manifest_bytes:
            raise _corrupt(f"{MANIFEST_FILE} is larger than the limit of {mib(LIMITS.manifest_bytes)}")
        data = file.read(signature[0] + 1)
        if blake3(data).hexdigest() != self.token:
            raise _corrupt(f"{MANIFEST_FILE} does not match the token")
        self._manifest_signature = signature
        return data

    @contextmanager
    def _open(self, name: str) -> Iterator[BinaryIO]:
        try:
            if os.path.islink(self.folder):
                raise _corrupt("the capture's folder is a symbolic link")
            # Without O_NONBLOCK, opening a FIFO put in the file's place would never return.
            flags = os.O_NOFOLLOW | os.O_NONBLOCK
            with open(f"{self.folder}/{name}", "rb", opener=lambda p, f: os.open(p, f | flags)) as file:
                if not stat.S_ISREG(os.fstat(file.fileno()).st_mode):
                    raise _corrupt(f"{name} is not a regular file")
                yield file
        except FileNotFoundError:
            raise EvidenceError(
                "evidence_missing",
                f"the store has no {name} for capture {self.token[:8]}. {_CURE}, or name the right store",
            ) from None
        except OSError as error:
            cause = "it is a symbolic link" if error.errno == errno.ELOOP else error.strerror
            raise _corrupt(f"cannot read {name}: {cause}") from None

    def _check_shape(self) -> None:
        """Anyone can hash a manifest of their own, so a matching token does not make it well-formed."""
        manifest, source, end = self.manifest, self.manifest.source, 0
        if not 0 <= manifest.patch.size <= LIMITS.capture_bytes or len(manifest.changes) > LIMITS.paths:
            raise _corrupt("the manifest passes the limit on patch size or paths")
        if len(self._first) != len(manifest.changes):
            raise _corrupt("the manifest lists a path twice")
        for number, chunk in enumerate(self.chunks, 1):
            if not (0 < chunk.size <= LIMITS.chunk_bytes and end <= chunk.offset <= manifest.patch.size):
                raise _corrupt(f"chunk {number} is misplaced, or larger than {LIMITS.chunk_bytes} bytes")
            end = chunk.offset + chunk.size
        texts = [source.base, source.head, *source.subjects, *manifest.notices]
        for change in manifest.changes:
            texts += (change.path, change.old_path, change.reason, change.old_mode, change.new_mode)
            texts += change.labels
        text = "".join(filter(None, texts))
        if show_line(text) != text:
            raise _corrupt("the manifest holds unescaped control characters")


def _signature(file: BinaryIO) -> tuple[int, ...]:
    status = os.fstat(file.fileno())
    return status.st_size, status.st_ino, status.st_mtime_ns, status.st_ctime_ns


def _corrupt(cause: str) -> EvidenceError:
    return EvidenceError("evidence_corrupt", f"{cause}. {_CURE}")


def _parse(data: bytes) -> Manifest:
    from pydantic import TypeAdapter, ValidationError  # capturing alone does not pay for this import

    try:
        return TypeAdapter(Manifest).validate_json(data, strict=True)
    except ValidationError as error:
        faults = error.errors()
    for fault in faults:
        if fault["loc"] == ("version",) and fault["type"] == "literal_error":
            raise EvidenceError(
                "unsupported_format",
                f"the capture has format version {json.dumps(fault['input'])[:40]}, and this release reads "
                f"version {FORMAT_VERSION}. Upgrade evidence-server, or capture the change again",
            )
    raise _corrupt(f"{MANIFEST_FILE} is not a manifest: {faults[0]['msg']}")
