"""`EvidenceError`, the one exception that we raise to callers, and its codes.

Codes are stable; messages name the cause and the cure, and may change.
"""

from typing import Literal, Self

from evidence_server.escapes import show_line

Code = Literal[
    # The caller is at fault.
    "invalid_arguments",
    "not_found",
    # The input is at fault.
    "capture_failed",
    "invalid_patch",
    "invalid_result",
    "too_large",
    # The store is at fault.
    "evidence_missing",
    "evidence_corrupt",
    "unsupported_format",
    "store_failed",
    # The repository cannot give what a source tool was asked for.
    "source_unavailable",
    # A forge could not be made to show a review.
    "post_failed",
    # A Copilot turn or stage could not do its work.
    "authentication",
    "checkout_changed",
    "content_filter",
    "internal_error",
    "invalid_output",
    "length",
    "looping",
    "model_unavailable",
    "not_saved",
    "nothing_read",
    "over_budget",
    "provider_error",
    "quota",
    "rate_limit",
    "runtime_failed",
    "tool_failed",
    "unfinished",
    "cancelled",
    "stalled",
    "timed_out",
]


class EvidenceError(Exception):
    """A failure with a stable `code`. Its text is one line that is safe to print."""

    def __init__(self, code: Code, message: str) -> None:
        super().__init__(code, message)
        self.code: Code = code
        self.message = show_line(message)

    @classmethod
    def from_text(cls, code: Code, text: str) -> Self:
        return cls(code, text.removeprefix(f"error: {code}: "))

    @property
    def coded_message(self) -> str:
        """The error as a result's `error` field has it: `CODE: message`."""
        return f"{self.code}: {self.message}"

    def __str__(self) -> str:
        return f"error: {self.coded_message}"
