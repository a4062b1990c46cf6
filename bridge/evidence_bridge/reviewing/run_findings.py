"""The findings of one run of a review, which all its sessions share."""

import threading
from collections.abc import Collection, Hashable, Mapping, Sequence, Set

from evidence_bridge.findings.events import Findings, Judged, Reported, Started, apply
from evidence_bridge.findings.record import Finding, Record
from evidence_bridge.reviewing.captured_version import CapturedVersion
from evidence_bridge.tools.masks import MaskedLine


class RunFindings:
    """The findings from the saved ones to the last reported. Slow to build. Any thread may use it."""

    def __init__(self, saved: Findings, version: CapturedVersion) -> None:
        self.version = version
        self._findings = apply(saved, Started(version))
        self._unmended: dict[Hashable, list[Record]] = {}  # by session
        self._lock = threading.Lock()

    def report(self, stated: Sequence[Finding], masked: Collection[MaskedLine] = ()) -> list[Record]:
        """Place and keep the findings of one step, and return what each now stands as."""
        with self._lock:
            reports = [self.version.record_of(self.version.placer.place(finding, masked)) for finding in stated]
            self._findings = apply(self._findings, Reported(self.version, reports))
            return [self._findings.records[name] for name in self._findings.latest]

    def hold(self, session: Hashable, unmended: Sequence[Finding]) -> None:
        """Count these, which a session has failed to report properly, unless it holds others later."""
        with self._lock:
            self._unmended[session] = [self.version.record_of(finding) for finding in unmended]

    def judge(self, given: Set[str], closings: Mapping[str, str]) -> None:
        """Take the decisions of a session that has read all that it had to, and ended well."""
        with self._lock:
            self._findings = apply(self._findings, Judged(self.version, given, closings))

    def records(self) -> list[Record]:
        """Return the findings as they would stand if the run ended now."""
        with self._lock:
            unmended = [record for records in self._unmended.values() for record in records]
            return list(apply(self._findings, Reported(self.version, unmended)).records.values())
