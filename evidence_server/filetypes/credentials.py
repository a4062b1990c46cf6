"""Recognising a credential file, by its name or by a whole private key in its text.

A name counts at any depth and in any letter case.

Both rules must spare ordinary work. So an example of such a file is none, and neither is a public key, or source
that only mentions a key's header. This is no scanner for passwords and tokens in other files.
"""

import re
from collections.abc import Iterator

_NAME = re.compile(
    r"""
    (?: \.env (?:[-._].*)? | .*\.env | \.envrc | \.dev\.vars
      | [._]netrc | \.npmrc | \.pypirc | \.git-credentials | \.dockercfg | \.htpasswd
      | \.pgpass | pgpass\.conf | \.my\.cnf | \.s3cfg | \.boto | \.vault-token | \.terraformrc
      | credentials\.tfrc\.json | application_default_credentials\.json | kubeconfig | master\.key
      | id_(?:rsa|dsa|ecdsa|ed25519)(?:_sk)?
      | .*\.(?:p12|pfx|jks|keystore|ppk|kdbx|keytab|tfstate(?:\.\d+)?)
    )
    (?: ~ | \.(?:bak|backup|old|orig) )?
    """,
    re.VERBOSE | re.DOTALL,
)
# Names that say nothing without their folder.
_PATH_ENDINGS = (
    *("/.aws/credentials", "/.cargo/credentials", "/.cargo/credentials.toml", "/.gem/credentials"),
    *("/.docker/config.json", "/.kube/config"),
)
_EXAMPLE = re.compile(r"\b(?:examples?|samples?|templates?|tmpl|tpl|j2|dist|defaults|schema)\b")

# Text without these bytes holds no key, and looking for them is quick.
KEY_WORDS = b"PRIVATE KEY"
# The armour of PEM, OpenSSH, SSH2 and PGP. What lies within it runs to the next row of dashes.
_ARMOURED = re.compile(rb"BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)? ?-{4,5}((?:[^-]++|-(?!---))*+)-{4,5} ?END ")
# With the backslash, since a key in a string has `\n` escapes.
_BASE64_RUN = re.compile(rb"[A-Za-z0-9+/=\\]{16,}")
# The smallest key, Ed25519's, takes 64.
_SMALLEST_KEY_CHARS = 60
_ELLIPSES = (b"...", "…".encode())


def is_credential_name(path: str) -> bool:
    """Whether a file at this path is taken to hold credentials, whatever is in it."""
    path = f"/{path.lower()}"
    name = path.rpartition("/")[2]
    if _NAME.fullmatch(name):
        return not _EXAMPLE.search(name.replace("_", "."))
    return path.endswith(_PATH_ENDINGS)


def holds_key(text: bytes) -> bool:
    """Whether the text holds a whole private key."""
    return any(_keys(text))


def key_lines(text: bytes) -> set[bytes]:
    """The lines that hold the secret part of a whole private key, stripped of the space around them."""
    lines: set[bytes] = set()
    done = 0  # one long line may hold many keys
    for key in _keys(text):
        if key.stop > done:
            start = text.rfind(b"\n", 0, key.start) + 1
            done = text.find(b"\n", key.stop) + 1 or len(text)
            lines.update(line.strip() for line in text[start:done].split(b"\n"))
    return lines - {b""}


def _keys(text: bytes) -> Iterator[range]:
    """Where each key's base64 lies. Quotes, indentation and comment marks may stand between its lines."""
    if KEY_WORDS not in text:
        return
    for armoured in _ARMOURED.finditer(text):
        inside = armoured[1]
        if any(ellipsis in inside for ellipsis in _ELLIPSES):
            continue  # an example that was cut short
        runs = _BASE64_RUN.findall(inside)
        encoded = sum(map(len, runs))
        # Otherwise it is code that lies between a mention of the header and one of the footer.
        is_mostly_encoded = 2 * encoded > sum(map(len, inside.split()))
        if encoded >= _SMALLEST_KEY_CHARS and is_mostly_encoded:
            yield range(armoured.start(1) + inside.find(runs[0]), armoured.start(1) + len(inside.rstrip()))
