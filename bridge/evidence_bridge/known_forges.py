"""The table of forges: for each, its code, and the variables that hold its address and token.

It lies below `credentials.py`, so that every command hides each token that a row names.
"""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class KnownForge:
    """How to reach one kind of forge. `code` names its `Forge` class, which is imported only when it is used.

    Any variable of `signs` shows that this is one of its jobs. The first of `tokens` that is set goes in `header`,
    after `scheme`. `cure` says what the token needs, for when the forge refuses it.
    """

    code: str
    signs: tuple[str, ...]
    address: str
    default_address: str = ""
    tokens: tuple[str, ...]
    header: str = "Authorization"
    scheme: str = "Bearer "
    cure: str


# By the name that --to takes. Gitea's jobs set GitHub's variables too, so it comes first.
FORGES = {
    "gitea": KnownForge(
        code="evidence_bridge.forges.gitea:Gitea",
        signs=("GITEA_ACTIONS", "FORGEJO_ACTIONS"),
        address="GITHUB_API_URL",
        tokens=("GITEA_TOKEN",),
        cure="GITEA_TOKEN must be valid for GITHUB_REPOSITORY, and have the scopes `write:repository`, `write:issue`, "
        "`read:user` and `read:organization`",
    ),
    "github": KnownForge(
        code="evidence_bridge.forges.github:GitHub",
        signs=("GITHUB_REPOSITORY",),
        address="GITHUB_API_URL",
        default_address="https://api.github.com",
        tokens=("GH_TOKEN", "GITHUB_TOKEN"),
        cure="The token in GH_TOKEN or GITHUB_TOKEN must be valid for GITHUB_REPOSITORY, and have the permission "
        "`pull-requests: write`. A fork's job never has that: there give --no-post, or the Action `post: false`",
    ),
    "gitlab": KnownForge(
        code="evidence_bridge.forges.gitlab:GitLab",
        signs=("CI_API_V4_URL",),
        address="CI_API_V4_URL",
        tokens=("GITLAB_TOKEN",),
        header="PRIVATE-TOKEN",
        scheme="",
        cure="GITLAB_TOKEN must be a valid token with the scope `api`, whose owner is a Developer or above in the "
        "merge request's project. CI_JOB_TOKEN cannot post",
    ),
}
