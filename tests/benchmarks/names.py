"""`source_read` by name: against Universal Ctags on real code in six languages, and its speed against a search.

Each run draws other names, and prints its seed. Set `SEED` to draw the same again.
"""

import io
import json
import os
import random
import re
import subprocess
import sys
import tarfile
import zipfile
from collections import defaultdict
from functools import partial

from evidence_server import capture, open_evidence
from evidence_server.host.source import Source
from tests.benchmarks.measure import interleaved, timed
from tests.benchmarks.source import answer
from tests.support.replies import page_count
from tests.support.repos import PEERS, Repo

NAMES = 200
# For each language: packages that `run` fetches, each with the files to take; and Ctags' kinds of definition.
CODE = {
    "Python": ({"Django-5.1-*.whl": r"django/.*\.py"}, "class function member variable"),
    "C": (
        {"nodegit-*.tgz": r"package/vendor/(libgit2|libssh2)/(src|include)/.*\.[ch]"},
        "function macro struct union enum enumerator typedef",
    ),
    "Go": (
        {"golang-*-src_*.deb": r".*/src/(net|go|encoding|database)/(?!.*testdata).*\.go"},
        "func methodSpec struct interface type talias const",
    ),
    "TypeScript": (
        {"rxjs-*.tgz": r"package/src/.*\.ts", "tanstack-query-core-*.tgz": r"package/src/.*\.ts"},
        "function generator method class interface enum enumerator alias constant",
    ),
    "Java": (
        {"openjdk-*-source_*.deb": r"(java\.base/java/(util|time)|java\.net\.http)/.*\.java"},
        "method class interface enum enumConstant annotation",
    ),
    "Rust": (
        {"librust-tokio-dev_*.deb": r".*/src/.*\.rs", "librust-regex-syntax-dev_*.deb": r".*/src/.*\.rs"},
        "function method struct enum enumerator interface typedef macro variable",
    ),
}


def measure(inputs, table):
    seed = int(os.environ.get("SEED") or random.randrange(10**6))
    table.start(f"Lookups against Ctags, seed {seed}", "Names", "Right", "With a definition that Ctags lacks")
    totals = [0, 0, 0]
    for index, language in enumerate(CODE):
        counts = compare(inputs.folder / f"names-{language}", language, len(range(index, NAMES, len(CODE))), seed)
        table.row(language, *counts)
        totals = [total + count for total, count in zip(totals, counts, strict=True)]
    table.row("All", *totals)
    table.start_ratios()
    table.ceiling("Names that a lookup gets wrong", NAMES - totals[1], NAMES // 20, "")
    table.ceiling("Names with a definition that Ctags lacks", totals[2], NAMES // 10, "")
    speed(inputs.django, table, seed)


def compare(folder, language, count, seed):
    """A name is right if every definition that Ctags lists is given whole.

    Others are counted apart, since Ctags misses the methods of Java's anonymous classes and much of TypeScript.
    """
    packages, kinds = CODE[language]
    repo = Repo(folder)
    for pattern, wanted in packages.items():
        package = min(PEERS.glob(pattern))
        repo.write({f"{package.stem}/{path}": text for path, text in files_in(package, wanted)})
    repo.commit().commit()
    tags = tags_in(repo)
    defined = {name: [tag for tag in found if is_definition(tag, kinds)] for name, found in tags.items()}
    names = random.Random(seed).sample(sorted(name for name in defined if defined[name]), count)
    right = with_more = 0
    with Source.open(open_evidence(capture(repo, commit="HEAD")), repo.path, ()) as source:
        for name in names:
            spans = look_up(source, name)
            missed = [tag for tag in defined[name] if not any(is_whole(repo, span, tag) for span in spans)]
            if missed:
                print(f"not given whole: {name} at {missed[0]['path']}:{missed[0]['line']}", file=sys.stderr)
            right += not missed
            with_more += any(not any(holds(span, tag) for tag in tags[name]) for span in spans)
    return count, right, with_more


def files_in(package, wanted):
    data = package.read_bytes()
    if package.suffix == ".deb":
        data = subprocess.check_output(["dpkg-deb", "--fsys-tarfile", package])
    if package.suffix != ".whl":
        with tarfile.open(fileobj=io.BytesIO(data)) as archive:
            data = None
            for member in filter(tarfile.TarInfo.isfile, archive):
                if member.name.endswith("/src.zip"):
                    data = archive.extractfile(member).read()
                elif re.fullmatch(wanted, member.name):
                    yield member.name, archive.extractfile(member).read()
    if data:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            yield from ((name, archive.read(name)) for name in archive.namelist() if re.fullmatch(wanted, name))


def tags_in(repo):
    options = ["--options=NONE", "--quiet", "-R", "--output-format=json", "--fields=+ne", "--map-C=+.h"]
    languages = "--languages=" + ",".join(CODE)
    listing = subprocess.check_output(
        [PEERS / "ctags/bin/ctags", *options, languages], cwd=repo, stderr=subprocess.DEVNULL
    )
    tags = defaultdict(list)
    for tag in map(json.loads, listing.splitlines()):
        tags[tag["name"]].append(tag)
    return tags


def is_definition(tag, kinds):
    """Ctags also lists a function's local constants, and makes up names for what has none."""
    is_local = tag["kind"] == "constant" and tag["pattern"].startswith("/^ ")
    return tag["kind"] in kinds.split() and not is_local and not tag["name"].startswith(("__anon", "anonFunc"))


def look_up(source, name):
    """The path, first line and last line of each definition that is given."""
    first = source.call("source_read", {"name": name})
    if first.error == "not_found":
        return []
    later = [answer(source, "source_read", name=name, page=page) for page in range(2, page_count(first.text) + 1)]
    found = re.findall(r"^## (.*) \| new side \| defined at (\d+)-(\d+)", "\n".join([first.text, *later]), re.M)
    return sorted({(path, int(start), int(end)) for path, start, end in found})


def holds(span, tag):
    path, first, last = span
    return path == tag["path"] and first <= tag["line"] <= last


def is_whole(repo, span, tag):
    """Where Ctags does not know the end, as in TypeScript and Rust, the brackets must pair up."""
    if not holds(span, tag):
        return False
    path, first, last = span
    if "end" in tag:
        return last >= tag["end"]
    text = b"\n".join((repo / path).read_bytes().split(b"\n")[first - 1 : last])
    code = re.sub(rb"""//[^\n]*|(?:/|\A *)\*.*?\*/|'\\?.'|"(?:\\.|[^"\\])*\"""", b"", text, flags=re.S)
    return all(code.count(opening) == code.count(closing) for opening, closing in (b"{}", b"()"))


def speed(repo, table, seed):
    evidence = open_evidence(capture(repo, commit="HEAD"))
    defined = re.findall(r"(?:def|class) (\w+)", repo.git("grep", "-hE", r"^ *(def|class) ", "--", "*.py").decode())
    drawn = random.Random(seed).sample(sorted(set(defined)), 30)

    def seconds(tool, argument, names):
        with Source.open(evidence, repo.path, ()) as source:
            answer(source, "source_search", term="another term")
            return timed(lambda: [source.call(tool, {argument: name}) for name in names]) / len(names)

    for title, names, target in (("30 drawn names", drawn, 1.5), ("`__init__`, the most defined", ["__init__"], None)):
        lookup, search = (
            partial(seconds, "source_read", "name", names),
            partial(seconds, "source_search", "term", names),
        )
        table.ratio(f"A lookup by name against a search: {title}", *interleaved(3, lookup, search), target)
