"""Attempts to report a finding that failed their check. Each is mended by a later finding, or becomes one."""

from dataclasses import dataclass

from evidence_bridge.findings.record import Finding, Severity, rank_of, words_of


@dataclass(frozen=True, kw_only=True)
class Attempt:
    """A rejected report: its whole `text`, the `cause` of the rejection, and the parts of it that could be read.

    If it was no JSON object, only a `severity` can have been read.
    """

    text: str
    cause: str
    is_object: bool = True
    severity: Severity | None = None
    body: str = ""
    path: str = ""
    quote: str = ""

    def is_mended_by(self, finding: Finding, *, is_news: bool) -> bool:
        """Return whether a later report says what this one meant to.

        It `is_news` unless the model had sent it before it was told of the rejection. Then only its words count.
        """
        if self.severity and finding.rank < rank_of(self.severity):
            return False
        if words_of(finding.body) == words_of(self.body):
            return True
        if not is_news or not finding.path:
            return False
        if not self.is_object:
            return finding.path in self.text
        quote = self.quote.split()
        return finding.path == self.path and bool(quote) and quote == (finding.quote or "").split()

    def as_finding(self) -> Finding:
        """Return the finding that it becomes if nothing mends it. In any doubt that is high."""
        severity = self.severity if self.is_object else None
        return Finding(body=self.text, path=self.path, line=None, severity=severity or "high")
