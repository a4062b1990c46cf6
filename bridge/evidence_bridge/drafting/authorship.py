"""What the people behind a change wrote themselves. A draft may repeat a reference of theirs, but not make one up."""

import re
from dataclasses import dataclass

# An issue or a pull request, as GitHub, GitLab, Azure Boards or Jira names one.
REFERENCE = re.compile(
    r"""
      https?://[\w.:/-]+/(?:issues/|pull/|merge_requests/|work_items/|browse/[a-z]\w*-)\d+
    | (?:[a-z0-9][\w./-]*)?[#!]\d+
    | gh-\d+
    """,
    re.IGNORECASE | re.VERBOSE | re.ASCII,
)
_LOCAL_ISSUE = re.compile(r"(?:#|gh-)(\d+)", re.IGNORECASE)


@dataclass(frozen=True)
class Authorship:
    """What the change's authors wrote. `text` is the commits' messages and what the operator added to the task.

    `trailers` is the trailer block of the commit that is being described again, if the change is exactly one commit.
    """

    text: str = ""
    branch: str = ""
    trailers: str = ""

    def holds(self, words: str) -> bool:
        """Return whether the authors wrote these words, whole: `#12` is not in `#123` or `other/repo#12`."""
        whole = re.escape(words) + r"(?!\w)"
        if re.search(rf"(?<![\w&]){whole}", f"{self.text}\n{self.branch}", re.IGNORECASE):
            return True
        # Branches are named for an issue by its bare number, as in fix/123-totals.
        issue = _LOCAL_ISSUE.fullmatch(words)
        return issue is not None and issue[1] in re.split(r"[/_-]", self.branch)

    def references_in(self, text: str) -> list[str]:
        """Return the references to issues, in a model's text, that the authors made too."""
        words = {word.rstrip(".:!") for word in re.findall(r"[\w.:/#!-]+", text)}
        return sorted(word for word in words if REFERENCE.fullmatch(word) and self.holds(word))
