"""Reading replies as an outside program would, by the documented line forms alone."""

import io
import json
import re

from evidence_server import Tools, capture, open_evidence

HEADING = re.compile(r"## (\S+) (.*?) \+\d+ -\d+(?: \| .*)?")
NUMBERED = re.compile(r"(\d+)([-+ >])(.*)")


class Captured:
    """A capture, seen through its two files and its tools."""

    def __init__(self, *args, **options):
        if isinstance(options.get("patch"), bytes):
            options["patch"] = io.BytesIO(options["patch"])
        self.token = capture(*args, **options)
        self.evidence = open_evidence(self.token, store=options.get("store"))
        self.manifest = json.loads((self.evidence.folder / "manifest.json").read_bytes())
        self.patch = (self.evidence.folder / "changes.patch").read_bytes()
        self.changes = {change["path"]: change for change in self.manifest["changes"]}
        self.rows = {path: f"{c['status']} +{c['added']} -{c['removed']}" for path, c in self.changes.items()}
        self.notices = "\n".join(self.manifest["notices"])
        self.tools = Tools(self.evidence)

    def call(self, tool, **arguments):
        return self.tools.call(f"evidence_{tool}", arguments).text

    def pages(self, tool, **arguments):
        first = self.call(tool, **arguments)
        return [first, *(self.call(tool, **arguments, page=page) for page in range(2, page_count(first) + 1))]

    def changed(self, **arguments):
        return [
            f"{n}{marker}{text}" for _, n, marker, text in lines_of(self.pages("read", **arguments)) if marker != " "
        ]


def page_count(text):
    return int(re.search(r"page \d+ of (\d+)", text.split("\n")[0])[1])


def lines_of(pages):
    """(path, number, marker, text) for each line of the pages, with split lines joined again."""
    found, path = [], None
    for page in pages:
        first, *body, last = page.split("\n")
        assert first.startswith("evidence ")
        assert last.startswith("-- end")
        for line in body:
            if heading := HEADING.fullmatch(line):
                path = heading[2]
            elif (numbered := NUMBERED.fullmatch(line)) and numbered[2] == ">":
                assert found[-1][:2] == [path, int(numbered[1])]
                found[-1][3].append(numbered[3])
            elif numbered:
                found.append([path, int(numbered[1]), numbered[2], [numbered[3]]])
            else:
                assert line.startswith(("@@ ", "\\ ", "~ ", "not searched: ", "count ", "note: ")), line
    return [(path, number, marker, "".join(parts)) for path, number, marker, parts in found]


def shown(raw):
    """The documented escapes, written out again one character at a time."""

    def escape(char):
        code = ord(char)
        if char == "\r":
            return "\\r"
        if (code < 32 and char != "\t") or code == 127 or 0xDC80 <= code <= 0xDCFF:
            return f"\\x{code & 0xFF:02x}"
        if 0x80 <= code < 0xA0 or 0x2028 <= code <= 0x202E or 0x2066 <= code <= 0x2069:
            return f"\\u{code:04x}"
        return char

    text = raw.decode("utf-8", "surrogateescape")
    return text if text.isprintable() else "".join(map(escape, text))


def accounted(overview):
    """The paths that an overview names, the folders that it counts, and the size of its remainder."""
    paths = re.findall(r"^(?:added|modified|deleted|renamed|type-changed) (.*?) \+\d+ -\d+", overview, re.M)
    folders = {name: int(count) for name, count in re.findall(r"^folder (.*?) (\d+) files", overview, re.M)}
    return paths, folders, sum(map(int, re.findall(r"^remainder (\d+) file", overview, re.M)))
