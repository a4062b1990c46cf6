"""Finding tokens that their issuers mark with a prefix, wherever they stand.

A length is the least that the issuer uses, so a token that grows is still hidden whole.
"""

import re
from collections.abc import Iterator

from evidence_server.secrets.spans import Span, long_runs, run_marks

# Each kind's forms, with spaces between them.
TOKENS = {
    "GitHub token": rb"gh[pousr]_[A-Za-z0-9]{30}\w* github_pat_\w{40,}",
    "GitLab token": rb"gl(?:pat|dt|rt|rtr|cbt|ptt|ft|imt|agent|oas|soat|ffct|wt)-[\w-]{20,}(?:\.\w\w\.\w{9})?",
    "AWS key": rb"A(?:KIA|SIA|BIA|CCA)[A-Z0-9]{16}\b",
    "Slack token": rb"x(?:ox[abeoprs]|app)-\d[A-Za-z0-9-]{14,}",
    "Slack webhook": rb"(?<=/B\w{8}/)[A-Za-z0-9]{24}\b (?<=/B\w{10}/)[A-Za-z0-9]{24}\b",
    "Stripe key": rb"[sr]k_(?:live|test)_[A-Za-z0-9]{16,} whsec_[A-Za-z0-9]{24,}",
    "npm token": rb"npm_[A-Za-z0-9]{36,}",
    "PyPI token": rb"pypi-Ag[\w-]{40,}",
    "RubyGems key": rb"rubygems_[0-9a-f]{48,}",
    "Docker token": rb"dckr_[po]at_[\w-]{27,}",
    "Anthropic key": rb"sk-ant-[\w-]{30,}",
    "OpenAI key": rb"sk-(?:proj|svcacct|admin)-[\w-]{30,}",
    "model provider key": rb"sk-(?:or-v1-)?[A-Za-z0-9]{32,} (?:gsk_|xai-|pplx-|r8_)[A-Za-z0-9]{32,}",
    "Hugging Face token": rb"hf_[A-Za-z0-9]{34,}",
    "Google key": rb"AIza[\w-]{35,} GOCSPX-[\w-]{28,} ya29\.[\w.-]{40,}",
    "DigitalOcean token": rb"do[opr]_v1_[0-9a-f]{64,}",
    "Shopify token": rb"shp(?:at|ca|pa|ss)_[0-9a-fA-F]{32,}",
    "SendGrid key": rb"SG\.[\w-]{22}\.[\w-]{43,}",
    "Vault token": rb"hv[sb]\.[\w-]{24,}",
    "age key": rb"AGE-SECRET-KEY-1[A-Z0-9]{58}",
    "JSON Web Token": rb"eyJ[\w-]{10,2000}+\.(?:eyJ|e30|ewo)[\w-]*+\.[\w-]*",
}
_FORMS = {form: kind for kind, forms in TOKENS.items() for form in forms.split()}
# A token starts a word, or follows an escape such as `\n` or `%3D`.
_START = rb"(?<![A-Za-z0-9])(?:[nrt](?<=\\.)|[0-9A-F]{2}(?<=%..))?"
_TOKEN = re.compile(_START + b"(%b)" % b"|".join(_FORMS))
_CHARACTERS = run_marks(rb"[\w.-]")
# AWS's.
_SHORTEST = 20
# Each form up to its first count, which is always 8 or more.
TOKEN_STARTS = "|".join(form.decode().removeprefix("(?<=").partition("{")[0] + "{8}" for form in _FORMS)


def find_tokens(text: bytes) -> Iterator[Span]:
    """Yield each token in the text."""
    for run in long_runs(text, _CHARACTERS, _SHORTEST):
        for token in _TOKEN.finditer(text, run.start, run.stop):
            kind = next(kind for form, kind in _FORMS.items() if re.compile(form).match(text, token.start(1), run.stop))
            yield Span(*token.span(1), kind)
