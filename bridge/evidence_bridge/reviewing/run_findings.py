"""The findings of one run of a review, which all its sessions share."""

import threading
from collections.abc import Callable, Collection, Hashable, Mapping, Set

from evidence_bridge.findings.events import Findings, Judged, Reported, apply
from evidence_bridge.findings.record import Finding, Record
from evidence_bridge.reviewing.captured_version import CapturedVersion
from evidence_bridge.tools.masks import MaskedLine


class RunFindings:
    """The findings from those with which a run has `started` to the last reported. Any thread may use it.

    `unmended` holds, by session, what that has failed to report properly so far. Those count as findings too.
    `save` stores the whole review. It is called after each report, so that not even a kill loses one.
    """

    def __init__(self, started: Findings, version: CapturedVersion, save: Callable[[], None]) -> None:
        self.save = save
        self.unmended: dict[Hashable, list[Finding]] = {}
        self._findings = started
        self._version = version
        self._lock = threading.Lock()

    def report(
        self, session: Hashable, stated: list[Finding], unmended: list[Finding], masked: Collection[MaskedLine]
    ) -> list[Record]:
        """Place and keep the findings of one step, and return what each now stands as."""
        with self._lock:
            self.unmended[session] = unmended
            reports = [self._version.record_of(finding, masked) for finding in stated]
            self._findings = findings = apply(self._findings, Reported(self._version, reports))
        self.save()
        return [findings.records[name] for name in findings.latest]

    def judge(self, given: Set[str], closings: Mapping[str, str]) -> None:
        """Take the decisions of a session that has read all that it had to, and ended well."""
        with self._lock:
            self._findings = apply(self._findings, Judged(self._version, given, closings))

    def records(self) -> list[Record]:
        """Return the findings as they would stand if the run ended now."""
        with self._lock:
            unmended = [Record(**dict(finding)) for held in self.unmended.values() for finding in held]
            return list(apply(self._findings, Reported(self._version, unmended)).records.values())
