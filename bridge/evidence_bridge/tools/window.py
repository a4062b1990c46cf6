"""How many tokens a text takes in the context window, and how full that may get before the runtime loses history."""

import re

# Roughly one match for each token: a short word, a capital, three digits, some punctuation, an
# indent, two letters of a small alphabet, one common three-byte character, or a byte of a rare one.
_PIECE = re.compile(
    rb" ?[A-Z]?[a-z]{1,6}| ?[A-Z]|[0-9]{1,3}| ?[!-/:-@\[-`{-~]{1,3}\n?|\s{1,16}"
    rb"| ?(?:[\xc2-\xdf][\x80-\xbf]){1,2}|[\xe0\xe3-\xe9\xeb-\xed][\x80-\xbf]{2}|."
)
# No text is counted cheaper than this, since some providers count by length.
MOST_BYTES_A_TOKEN = 3.6
# The runtime starts to summarise history at 80% of the window.
BELOW_COMPACTION = 0.78
# The runtime drops history at 100% of the window.
BELOW_TRUNCATION = 0.95
# A call's own tokens and those of its refusal.
CALL_TOKENS = 90


def estimate_tokens(text: str) -> int:
    """Return a count of tokens that errs high for usual code and prose, whatever the model's tokenizer."""
    data = text.encode(errors="replace")
    return max(len(_PIECE.findall(data)), int(len(data) / MOST_BYTES_A_TOKEN))
