"""Recognising a credential file by its name, at any depth and in any letter case.

The rule must spare ordinary work. So an example of such a file is none, and neither is a public key, or source code
with a name such as `app.env.ts`.
"""

import re
from functools import lru_cache

_NAME = re.compile(
    r"""
    (?: \.env (?:[-._ ].*)? | .*\.env | \.envrc (?:[-._].*)? | \.dev\.vars (?:\..*)? | \.flaskenv
      | [._]netrc | \.npmrc | \.pypirc | \.git-credentials | \.dockercfg | \.htpasswd
      | \.pgpass | pgpass\.conf | \.my\.cnf | \.s3cfg | \.boto | \.vault-token | \.terraformrc
      | credentials\.tfrc\.json | application_default_credentials\.json | kubeconfig | master\.key
      | id_(?:rsa|dsa|ecdsa|ed25519)(?:_sk)?
      | .*\.(?:p12|pfx|jks|keystore|ppk|kdbx|keytab|tfstate(?:\.\d+)?)
    )
    # A stage of deployment, and what people, editors and file managers call a copy.
    (?: ~ | [-._ ]+ (?: local | dev(?:elopment)? | prod(?:uction)? | stag(?:e|ing) | test(?:ing)? | ci | qa | secrets?
                      | private | bak | backup | old | orig | new | save | tmp | copy | \(?\d++\)? ) ){0,5}
    """,
    re.VERBOSE | re.DOTALL,
)
# Names that say nothing without their folder.
_PATH_ENDINGS = (
    *("/.aws/credentials", "/.cargo/credentials", "/.cargo/credentials.toml", "/.gem/credentials"),
    *("/.docker/config.json", "/.kube/config"),
)
_EXAMPLE = re.compile(r"\b(?:examples?|samples?|templates?|tmpl|tpl|j2|dist|defaults|schema)\b")
# Those of files that are often nothing but a key, such as a service account's JSON.
_KEY_SUFFIXES = ("", "pem", "key", "p8", "pk8", "asc", "gpg", "json", "txt")


def is_credential_name(path: str) -> bool:
    """Whether a file at this path is taken to hold credentials, whatever is in it."""
    path = f"/{path.lower()}"
    return path.endswith(_PATH_ENDINGS) or _is_credential_anywhere(path.rpartition("/")[2])


@lru_cache(maxsize=4096)  # a repository has the same few names in many folders
def _is_credential_anywhere(name: str) -> bool:
    name = name.strip("#")  # as Emacs saves it
    return bool(_NAME.fullmatch(name)) and not _EXAMPLE.search(name.replace("_", "."))


def may_be_key_file(path: str) -> bool:
    """Whether a file at this path is a credential file if it holds a private key."""
    name = path.lower().rpartition("/")[2]
    return (name.rpartition(".")[2] if "." in name else "") in _KEY_SUFFIXES
