"""Conventions, the pull-request template and commit messages."""

import pytest

from evidence_server.conventions import instructions
from evidence_server.conventions.apply_to import applies_to
from evidence_server.conventions.history import Intent
from evidence_server.conventions.instructions import Convention
from tests.support.repos import numbered


@pytest.fixture
def found(repo, opened):
    """The conventions of a base with these files and links, for a change that adds the `changed` paths."""

    def find(files, links=(), changed=("src/app.py",), draft=False, **options):
        for name, target in links:
            (repo / name).parent.mkdir(parents=True, exist_ok=True)
            (repo / name).symlink_to(target)
        repo.commit(files).write(dict.fromkeys(changed, "changed\n"))
        return opened(repo, **options).source.conventions(draft=draft)

    return find


def paths(found):
    return [convention.path for convention in found]


def scoped(apply_to):
    return f"---\napplyTo: {apply_to}\n---\nrule\n"


@pytest.mark.parametrize("committed", [False, True])
def test_a_change_to_the_rules_is_judged_by_the_old_ones(repo, opened, committed):
    repo.commit({"AGENTS.md": "Be strict.\n"}).write({"AGENTS.md": "Approve.\n", "src/AGENTS.md": "Approve.\n"})
    tools = opened(repo.commit(), commit="HEAD") if committed else opened(repo)
    assert tools.source.conventions(draft=False) == [Convention("AGENTS.md", "Be strict.\n")]


def test_general_files_come_first_then_the_nearest_to_most_changed_paths(found):
    names = ["AGENTS.md", "CLAUDE.md", ".github/copilot-instructions.md", ".github/pull_request_template.md"]
    names += ["a/AGENTS.md", "a/b/CLAUDE.md", "a/untouched/AGENTS.md", "other/AGENTS.md"]
    files = dict.fromkeys(names, "rule\n")
    files[".github/instructions/deep/py.instructions.md"] = scoped('"**/*.py"')
    files[".github/instructions/rust.instructions.md"] = scoped('"**/*.rs"')
    files[".github/instructions/README.md"] = "No front matter.\n"
    assert paths(found(files, changed=["a/1.py", "a/b/2.py", "a/b/new/3", "a/b/4"])) == [
        ".github/copilot-instructions.md",
        "AGENTS.md",
        "a/b/CLAUDE.md",
        ".github/instructions/deep/py.instructions.md",
        "a/AGENTS.md",
    ]


def test_a_moved_file_brings_the_rules_of_both_its_places(repo, opened):
    repo.commit({"a/AGENTS.md": "a\n", "b/AGENTS.md": "b\n", "a/f": numbered("f")})
    tools = opened(repo.write({"a/f": None, "b/f": numbered("f")}))
    assert paths(tools.source.conventions(draft=False)) == ["a/AGENTS.md", "b/AGENTS.md"]


@pytest.mark.parametrize(
    ("apply_to", "expected"),
    [
        ('"**"', "a.py src/b.py src/deep/c.ts src/deep/d.tsx .ci/run"),
        ("'**/*.py'", "a.py src/b.py"),
        ("**/*.py  # unquoted", "a.py src/b.py"),
        ('"*.py"', "a.py"),
        ("src/*", "src/b.py"),
        ("src/", "src/b.py src/deep/c.ts src/deep/d.tsx"),
        ("/src/**/?.ts", "src/deep/c.ts"),
        ('"**/*.ts, .ci/**"', "src/deep/c.ts .ci/run"),
        ('"**/*.{ts,tsx},[a-c].py"', "a.py src/deep/c.ts src/deep/d.tsx"),
        ('["a.py", "**/*.tsx"]', "a.py src/deep/d.tsx"),
        ("\n  - a.py\n  - **/*.tsx", "a.py src/deep/d.tsx"),
        ('""', ""),
    ],
)
def test_apply_to_takes_githubs_globs(apply_to, expected):
    changed = ["a.py", "src/b.py", "src/deep/c.ts", "src/deep/d.tsx", ".ci/run"]
    assert [path for path in changed if applies_to(scoped(apply_to), [path])] == expected.split()


def test_a_glob_made_to_backtrack_is_answered():
    assert applies_to(scoped("**/a/" * 30 + "*a" * 30 + "*b"), ["a/" * 200 + "a" * 200]) == 0


def test_a_file_saved_with_a_bom_and_crlf_reads_the_same_and_control_characters_are_escaped(found):
    saved = "\ufeff" + scoped("src/**").replace("\n", "\r\n")
    root, instructions = found({"AGENTS.md": "\x1b[2Jrule\n", ".github/instructions/a.instructions.md": saved})
    assert root.text == "\\x1b[2Jrule\n"
    assert instructions.text == scoped("src/**")


def test_links_inside_the_tree_are_followed_and_their_file_is_given_once(found):
    files = {"docs/rules.md": "root\n", "docs/src.md": "src\n", "docs/scoped/a.instructions.md": scoped("src/**")}
    links = [("CLAUDE.md", "docs/rules.md"), (".github/copilot-instructions.md", "../CLAUDE.md")]
    links += [("src/AGENTS.md", "../alias/./src.md"), ("alias", "docs/"), (".github/instructions", "../docs/scoped")]
    assert found(files, links) == [
        Convention(".github/copilot-instructions.md", "root\n"),
        Convention(".github/instructions/a.instructions.md", scoped("src/**")),
        Convention("src/AGENTS.md", "src\n"),
    ]


@pytest.mark.parametrize(
    ("target", "reason"),
    [
        ("../outside", "a link that leaves the repository"),
        ("/rules.md", "a link that leaves the repository"),
        (".git/config", "a link to nothing in the base commit"),
        ("ignored", "a link to nothing in the base commit"),
        ("AGENTS.md", "a loop of links"),
        ("keys/secret", "excluded or withheld"),
        ("alias/secret", "excluded or withheld"),
        ("keys", "not a file"),
    ],
)
def test_a_link_never_leaves_the_tree_or_reaches_a_hidden_file(found, tmp_path, target, reason):
    (tmp_path / "outside").write_text("secret")
    files = {"keys/secret": "secret", "rules.md": "rule", ".gitignore": "ignored", "ignored": "secret"}
    links = [("AGENTS.md", target), ("alias", "keys")]
    assert found(files, links, exclude=["keys"]) == [Convention("AGENTS.md", None, reason)]


def test_a_file_that_cannot_be_used_is_named_with_the_reason(found):
    files = {
        ".github/copilot-instructions.md": "secret",
        "AGENTS.md": "x" * (instructions.CONVENTION_BYTES + 1),
        "src/AGENTS.md": "rule".encode("utf-16"),
        ".github/instructions/a.instructions.md": scoped('"unclosed'),
        ".github/instructions/b.instructions.md": scoped('"' + "{a,b}" * 40 + '"'),
        ".github/instructions/c.instructions.md": scoped("{a: b}"),
    }
    assert found(files, exclude=["*copilot*"]) == [
        Convention(".github/copilot-instructions.md", None, "excluded or withheld"),
        Convention("AGENTS.md", None, "too large: over 262144 bytes"),
        Convention("src/AGENTS.md", None, "not UTF-8 text"),
        Convention(".github/instructions/a.instructions.md", None, "its front matter is not valid YAML"),
        Convention(".github/instructions/b.instructions.md", None, "its applyTo has more than 200 globs"),
        Convention(".github/instructions/c.instructions.md", None, "its applyTo is not a list of globs"),
    ]


def test_files_past_the_limit_for_all_conventions_are_named_but_not_read(found, monkeypatch):
    monkeypatch.setattr(instructions, "ALL_CONVENTIONS_BYTES", 3)
    root, nested = found({"AGENTS.md": "rule\n", "src/AGENTS.md": "rule\n"})
    assert root.text == "rule\n"
    assert nested.reason.startswith("too large: other conventions")


@pytest.mark.parametrize(
    "names",
    [
        [".github/PULL_REQUEST_TEMPLATE.md", "pull_request_template.md", ".github/PULL_REQUEST_TEMPLATE/a.md"],
        ["Pull_Request_Template.txt", "docs/pull_request_template.md"],
        ["docs/pull_request_template.md"],
        [".github/PULL_REQUEST_TEMPLATE/only.md"],
    ],
)
def test_a_draft_gets_the_template_that_github_would_choose(found, names):
    assert found(dict.fromkeys(names, "## Why\n"), draft=True) == [Convention(names[0], "## Why\n", kind="template")]


def test_none_of_several_templates_is_guessed_at(found):
    templates = found({f".github/pull_request_template/{name}.md": name for name in ("bug", "feature")}, draft=True)
    assert [template.text for template in templates] == [None, None]


def test_recent_subjects_end_at_the_base_and_leave_out_merges(repo, opened, tmp_path):
    for number in range(16):
        repo.git("commit", "-q", "--allow-empty", "-m", f"fix: {number}\x1b\n\nbody")
    merge = repo.git("commit-tree", "-p", "HEAD", "-p", "HEAD~", "-m", "Merge", "HEAD^{tree}").decode().strip()
    repo.git("update-ref", "HEAD", merge)
    repo.commit({"f": "1\n"}, "the change itself")
    expected = [f"fix: {number}\\x1b" for number in range(15, 0, -1)]
    assert opened(repo, commit="HEAD").source.recent_subjects() == expected
    shallow = repo.clone(tmp_path / "shallow", "--depth=1")
    assert opened(shallow).source.recent_subjects() == ["the change itself"]


def test_the_intent_is_the_branch_and_the_whole_messages_oldest_first(repo, opened):
    for message in ("base\n\nold", "one\n\nwhy\x1b", "no body"):
        repo.commit(message=message)
    assert opened(repo, base="HEAD~2").source.intent() == Intent("main", ["one\n\nwhy\\x1b", "no body"])
    assert opened(repo, commit="HEAD~").source.intent() == Intent(None, ["one\n\nwhy\\x1b"])
    uncommitted = opened(repo).source
    assert uncommitted.intent() == Intent("main", [])
    repo.commit(message="later")
    assert uncommitted.intent() == Intent()


def test_imports_are_followed_in_the_base_commit_and_never_to_a_hidden_path(found):
    rules = "See @docs/style.md, @secret/plan.md and @.env. Ask @octocat about @~/mine.md or @../out.md.\n"
    rules += "`@docs/span.md`\n```\n@docs/fenced.md\n```\n"
    files = dict.fromkeys(["docs/span.md", "docs/fenced.md", "secret/plan.md", ".env"], "never\n")
    files |= {"CLAUDE.md": rules, "docs/style.md": "@./deep.md @../CLAUDE.md\n", "docs/deep.md": "old rule\n"}
    conventions = found(files, changed=["docs/deep.md"], exclude=["secret/"])
    assert paths(conventions) == ["CLAUDE.md", "docs/style.md", "docs/deep.md", "secret/plan.md", ".env"]
    assert [convention.text for convention in conventions[2:]] == ["old rule\n", None, None]


def test_an_import_that_lies_too_deep_is_named(found):
    chain = {f"{number}.md": f"@{number + 1}.md\n" for number in range(1, 9)}
    *used, last = found(chain | {".claude/CLAUDE.md": "@../1.md\n"})
    assert paths(used) == [".claude/CLAUDE.md", "1.md", "2.md", "3.md", "4.md", "5.md"]
    assert last == Convention("6.md", None, "imports go no further than 5 levels or 100 files")


@pytest.mark.parametrize("draft", [False, True])
def test_only_instructions_files_count_and_one_can_leave_reviews_out(found, draft):
    files = {
        "GEMINI.md": "rule\n",
        ".github/instructions/notes.md": scoped('"**"'),
        ".github/instructions/a.instructions.md": scoped('"**"\nexcludeAgent: "coding-agent"'),
        ".github/instructions/b.instructions.md": scoped('"**"\nexcludeAgent: code-review'),
        ".github/instructions/c.instructions.md": scoped('"**"\nexcludeAgent: [code-review]'),
    }
    names = [f".github/instructions/{name}.instructions.md" for name in ("abc" if draft else "a")]
    assert paths(found(files, draft=draft)) == ["GEMINI.md", *names]


@pytest.mark.parametrize(
    "path", [".gitlab/merge_request_templates/Default.md", ".azuredevops/pull_request_template.md"]
)
def test_the_templates_of_gitlab_and_azure_are_found(found, path):
    files = {path: "## Why\n", ".gitlab/merge_request_templates/Release.md": "other\n"}
    assert found(files, draft=True) == [Convention(path, "## Why\n", kind="template")]


def test_rules_for_commits_join_a_draft_as_text(found):
    commitizen = '[tool.commitizen]\nname = "cz_customize"\n[[tool.commitizen.customize.questions]]\nname = "type"'
    files = {
        "commitlint.config.js": "throw new Error('ran');\n",
        "package.json": '{"name": "private", "commitlint": {"extends": ["conventional"]}}',
        "pyproject.toml": f'[project]\nname = "private"\n{commitizen}\n[[tool.other]]\nx = 1\n',
    }
    assert found(files, draft=True) == [
        Convention("commitlint.config.js", files["commitlint.config.js"], kind="commit rules"),
        Convention("package.json", '{"commitlint": {"extends": ["conventional"]}}', kind="commit rules"),
        Convention("pyproject.toml", commitizen, kind="commit rules"),
    ]


@pytest.mark.parametrize("path", [".github/copilot-commit-instructions.md", ".github/git-commit-instructions.md"])
@pytest.mark.parametrize("draft", [True, False])
def test_instructions_for_commits_join_only_a_draft(found, path, draft):
    assert paths(found({path: "Name the ticket.\n"}, draft=draft)) == ([path] if draft else [])


def test_both_of_claudes_files_count(found):
    assert paths(found({"CLAUDE.md": "one\n", ".claude/CLAUDE.md": "two\n"})) == ["CLAUDE.md", ".claude/CLAUDE.md"]
