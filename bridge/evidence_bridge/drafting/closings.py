"""The words with which a commit closes an issue on GitHub or GitLab, such as `Fixes #12`.

They act anywhere in a message, and in a pull request's title, which a squash makes the subject.
"""

import re

from evidence_bridge.drafting.authorship import REFERENCE, Authorship

_VERB = r"\b(?:clos(?:e[sd]?|ing)|fix(?:e[sd]|ing)?|resolv(?:e[sd]?|ing)|implement(?:s|ed|ing)?)"
_ISSUE = rf"(?:issues?[ ])?(?:{REFERENCE.pattern})\b"
_AND = r"[,\s]++(?:and\s)?"
# Code matches too, so that it is passed over.
_CLOSING = re.compile(rf"(?P<code>```(?s:.*?)```|`[^`\n]*`) | {_VERB}:?\s+{_ISSUE}(?:{_AND}{_ISSUE})*", REFERENCE.flags)
# An issue, or a tracker's key such as ABC-7.
NAME = re.compile(rf"{REFERENCE.pattern} | (?-i:[A-Z]+)-\d+", REFERENCE.flags)
_CLAIM = rf"(?:{_VERB}|refs?)[ ](?:issues?[ ])?(?:{NAME.pattern})"
# A line that only names issues. With a small letter and a full stop, it is the end of a sentence.
ISSUE_LINE = re.compile(rf"(?!(?-i:[a-z]).*\.$){_CLAIM}(?:{_AND}(?>{_CLAIM}|{NAME.pattern}))*\.?", REFERENCE.flags)


def without_invented_closings(text: str, authorship: Authorship) -> str:
    """Return the text with backticks round each issue that it would close, but for those that the authors named."""

    def inert(issue: re.Match[str]) -> str:
        return issue[0] if authorship.holds(issue[0]) else f"`{issue[0]}`"

    return _CLOSING.sub(lambda found: found[0] if found["code"] else REFERENCE.sub(inert, found[0]), text)
