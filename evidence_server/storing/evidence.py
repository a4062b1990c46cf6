"""The verified reader: the only type that hands out evidence bytes, and only after hashing them.

The token pins the manifest, and the manifest pins the patch and each chunk. Text is read from disk
and hashed on every call, so damage done after opening is an error too.

`read` and `patch` give the stored bytes, secrets and all. Whatever is shown comes from `redacted`.
"""

import errno
import json
import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from copy import copy
from functools import cached_property
from io import BufferedReader
from pathlib import Path

from blake3 import blake3

from evidence_server import platforms
from evidence_server.errors import EvidenceError
from evidence_server.escapes import show_line
from evidence_server.limits import LIMITS, mib
from evidence_server.manifest import FORMAT_VERSION, MANIFEST_FILE, PATCH_FILE, Change, Chunk, Manifest
from evidence_server.secrets.finder import Secrets
from evidence_server.storing.redaction import Redaction
from evidence_server.storing.stamps import Stamp
from evidence_server.storing.store import TOKEN, StrPath, locate_store

_CURE = "Nothing can be concluded from this capture; the operator must capture the change again"


def open_evidence(token: str, *, store: StrPath | None = None, include_credentials: bool = False) -> "Evidence":
    """Open a stored capture, having checked both of its files against `token`.

    Its tools show a label in the place of each secret value, unless `include_credentials` is set.
    Raises `EvidenceError`: `invalid_arguments`, `evidence_missing`, `evidence_corrupt` or `unsupported_format`.
    """
    if not TOKEN.fullmatch(token):
        raise EvidenceError(
            "invalid_arguments", "a token is the 64 lower-case hex digits that `evidence capture` prints"
        )
    return Evidence(locate_store(store) / token, Secrets(are_hidden=not include_credentials))


class Evidence:
    """One checked capture. `token`, `folder` and `verify` are public; get it from `open_evidence`."""

    def __init__(self, folder: Path, secrets: Secrets) -> None:
        self.folder = folder
        self.secrets = secrets
        self.token = folder.name
        self.manifest = _parse(self.manifest_json())
        # Chunk number N is `chunks[N - 1]`, and belongs to `manifest.changes[owners[N - 1]]`.
        self.chunks: list[Chunk] = []
        self.owners: list[int] = []
        self._first_number: dict[str, int] = {}
        for index, change in enumerate(self.manifest.changes):
            self._first_number[change.path] = len(self.chunks) + 1
            self.chunks += change.chunks
            self.owners += [index] * len(change.chunks)
        self._check_shape()
        self.patch()  # which checks it
        # A notice can name a branch, and a patch file's can quote a mail's shortened subject.
        hide = secrets.hide_in_shortened if self.manifest.source.kind == "patch" else secrets.hide
        self.manifest.notices = list(map(hide, self.manifest.notices))

    def hiding(self, secrets: Secrets) -> "Evidence":
        """Return this capture under other rules for what is secret."""
        if secrets == self.secrets:
            return self
        other = copy(self)
        other.secrets = secrets
        vars(other).pop("redacted", None)
        return other

    @cached_property
    def redacted(self) -> Redaction:
        """The chunks as they may be shown. The first use reads the whole patch, and can raise `EvidenceError`."""
        return Redaction(self.manifest.changes, self.read, self.secrets)

    @property
    def subjects(self) -> list[str]:
        """The commits' subjects as they may be shown."""
        return list(map(self.secrets.hide_in_shortened, self.manifest.source.subjects))

    def numbers(self, change: Change) -> range:
        """The numbers of a change's chunks."""
        first = self._first_number[change.path]
        return range(first, first + len(change.chunks))

    def owner(self, number: int) -> Change:
        """The change that a numbered chunk belongs to."""
        return self.manifest.changes[self.owners[number - 1]]

    def check(self) -> None:
        """Notice a missing or resized file or an altered manifest, at the cost of a `stat`."""
        with self._open(MANIFEST_FILE) as file:
            if Stamp.of(os.fstat(file.fileno())) != self._manifest_stamp:
                self.manifest_json()
        with self._open(PATCH_FILE) as file:
            if os.fstat(file.fileno()).st_size != self.manifest.patch.size:
                raise _corrupt(f"{PATCH_FILE} does not have the size that the manifest records")

    def read(self, numbers: Iterable[int]) -> Iterator[bytes]:
        """Yield the bytes of the numbered chunks, each read from disk and checked against its hash."""
        with self._open(PATCH_FILE) as file:
            for number in numbers:
                chunk = self.chunks[number - 1]
                file.seek(chunk.offset)
                text = file.read(chunk.size)
                if blake3(text).hexdigest() != chunk.hash:
                    raise _corrupt(f"chunk {number} does not match its hash")
                yield text

    def patch(self, reuse: bytearray | None = None) -> bytearray:
        """The whole patch, read from disk and checked against its hash. `reuse` is an earlier call's result."""
        data = bytearray(self.manifest.patch.size) if reuse is None else reuse
        with self._open(PATCH_FILE) as file:
            if file.readinto(data) != len(data) or file.read(1):
                raise _corrupt(f"{PATCH_FILE} does not have the size that the manifest records")
        if blake3(data).hexdigest() != self.manifest.patch.hash:
            raise _corrupt(f"{PATCH_FILE} does not match its hash")
        return data

    def manifest_json(self) -> bytes:
        """The manifest as it is stored, checked against the token."""
        with self._open(MANIFEST_FILE) as file:
            stamp = Stamp.of(os.fstat(file.fileno()))
            if stamp.size > LIMITS.manifest_bytes:
                raise _corrupt(f"{MANIFEST_FILE} is larger than the limit of {mib(LIMITS.manifest_bytes)}")
            data = file.read(stamp.size + 1)
        if blake3(data).hexdigest() != self.token:
            raise _corrupt(f"{MANIFEST_FILE} does not match the token")
        self._manifest_stamp = stamp
        return data

    def verify(self) -> None:
        """Check every hash against what is on disk now. Raises `EvidenceError`."""
        self.manifest_json()
        self.patch()
        list(self.read(range(1, len(self.chunks) + 1)))  # each is checked as it is read

    @contextmanager
    def _open(self, name: str) -> Iterator[BufferedReader]:
        try:
            if platforms.is_link(self.folder):
                raise _corrupt("the capture's folder is a symbolic link")
            with open(f"{self.folder}/{name}", "rb", opener=platforms.open_in_place) as file:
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
        """Raise `evidence_corrupt` unless the manifest is well-formed.

        Anyone can hash a manifest of their own, so a matching token does not make it well-formed.
        """
        manifest = self.manifest
        if not 0 <= manifest.patch.size <= LIMITS.capture_bytes or len(manifest.changes) > LIMITS.paths:
            raise _corrupt("the manifest passes the limit on patch size or paths")
        if len(self._first_number) != len(manifest.changes):
            raise _corrupt("the manifest lists a path twice")
        previous_end = 0
        for number, chunk in enumerate(self.chunks, 1):
            in_order = previous_end <= chunk.offset <= manifest.patch.size
            if not in_order or not 0 < chunk.size <= LIMITS.chunk_bytes:
                raise _corrupt(f"chunk {number} is misplaced, or larger than {LIMITS.chunk_bytes} bytes")
            previous_end = chunk.offset + chunk.size
        text = _shown_text(manifest)
        if show_line(text) != text:
            raise _corrupt("the manifest holds unescaped control characters")


def _shown_text(manifest: Manifest) -> str:
    """All of a manifest's text that a reply may show as it is."""
    source = manifest.source
    texts = [source.base, source.base_name, source.head, *source.subjects, *manifest.notices]
    texts += manifest.private_patterns
    for change in manifest.changes:
        texts += (change.path, change.old_path, change.reason, change.old_mode, change.new_mode)
        texts += change.labels
    return "".join(filter(None, texts))


def _corrupt(cause: str) -> EvidenceError:
    return EvidenceError("evidence_corrupt", f"{cause}. {_CURE}")


def _parse(data: bytes) -> Manifest:
    """The manifest in these bytes. One from a later release is told apart from a damaged one."""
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
