from contextlib import ExitStack
from pathlib import Path

import pytest

from evidence_server import capture, open_evidence
from evidence_server.host.source import Source
from tests.support.replies import NUMBERED, page_count


class Opened:
    """A capture's source, with its replies read by their documented line forms."""

    def __init__(self, source):
        self.source = source

    def call(self, tool, **arguments):
        text = self.source.call(f"source_{tool}", arguments).text
        assert len(text.encode()) <= 8000
        return text

    def pages(self, tool, **arguments):
        first = self.call(tool, **arguments)
        assert not first.startswith("error: "), first
        return [first, *(self.call(tool, **arguments, page=page) for page in range(2, page_count(first) + 1))]

    def numbered(self, tool, **arguments):
        """(path, number, text) for each line of every page, with split lines joined again."""
        found = []
        for page in self.pages(tool, **arguments):
            _, *body, last = page.split("\n")
            assert last.startswith("-- end")
            for line in body:
                numbered = NUMBERED.fullmatch(line)
                if line.startswith("## "):
                    path = line.removeprefix("## ").split(" | ")[0]
                elif numbered and numbered[2] == ">":
                    found[-1] = (path, int(numbered[1]), found[-1][2] + numbered[3])
                elif numbered:
                    assert numbered[2] == " "
                    found.append((path, int(numbered[1]), numbered[3]))
                else:
                    assert line.startswith(("not searched: ", "count ", "note: ", "@@ ")), line
        return found

    def read(self, path, **arguments):
        return [text for _, _, text in self.numbered("read", path=path, **arguments)]

    def defined(self, name, **arguments):
        return self.numbered("read", name=name, **arguments)

    def search(self, term, **arguments):
        return self.numbered("search", term=term, **arguments)

    def rows(self, **arguments):
        return [row for page in self.pages("list", **arguments) for row in page.split("\n")[1:-1]]


@pytest.fixture
def opened():
    """Captures `repo` and opens its source: from `at`, if that is another place, and also hiding `hide`."""
    with ExitStack() as stack:

        def open_source(repo, *, at=None, hide=(), include_credentials=False, **options):
            evidence = open_evidence(capture(repo, include_credentials=include_credentials, **options))
            return Opened(stack.enter_context(Source.open(evidence, Path(at or repo), hide, include_credentials)))

        yield open_source
