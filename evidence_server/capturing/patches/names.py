"""Working out which path a patch's header means, whatever prefixes its tool put before the names."""

from typing import NamedTuple

from evidence_server.escapes import show_path
from evidence_server.git.quoted_paths import QUOTED, unquote
from evidence_server.manifest import Status

NO_FILE = b"/dev/null"
# Past this, trying every split is slow. The same name twice splits in the middle.
_MOST_PARTS = 64


class Names(NamedTuple):
    """A header's two names, unquoted but still with their prefixes."""

    old: bytes
    new: bytes

    def shared_path(self) -> bytes | None:
        """Return the path that both names stand for, or None if they are of two files.

        Equal names have no prefix. Names that differ in their first folder alone have that one.
        """
        if self.old == self.new:
            return self.new
        path = without_first_folder(self.new)
        if path and path == without_first_folder(self.old):
            return path
        return None

    def path(self) -> bytes:
        """The one path that the names stand for. If they differ, it is the new one."""
        if self.new == NO_FILE:
            return self.old.removeprefix(b"a/")
        if self.old == NO_FILE:
            return self.new.removeprefix(b"b/")
        if shared := self.shared_path():
            return shared
        if self.old.startswith(b"a/"):
            return self.new.removeprefix(b"b/")
        return self.new

    def status(self) -> Status:
        """What the names alone say happened to the file."""
        if self.old == NO_FILE:
            return "added"
        if self.new == NO_FILE:
            return "deleted"
        return "modified"

    def other_file(self) -> str | None:
        """The old side's path, if it is not the path's own name but that of a second file."""
        if NO_FILE in self or self.shared_path():
            return None
        return show_path(self.old.removeprefix(b"a/") if self.new.startswith(b"b/") else self.old) or None

    def roots(self) -> "Names":
        """The two folders that a recursive diff compared: the names without the path that ends both."""
        old, new = self.old.split(b"/"), self.new.split(b"/")
        while len(old) > 1 and len(new) > 1 and old[-1] == new[-1]:
            del old[-1], new[-1]
        return Names(b"/".join(old), b"/".join(new))


def without_first_folder(name: bytes) -> bytes:
    """Return the name without its first folder, or nothing if it has no folder."""
    return name.partition(b"/")[2]


def header_name(line: bytes) -> bytes:
    """The name on a `---` or `+++` line, without the tab and time that may follow it."""
    text = line[len(b"--- ") :]
    if quoted := QUOTED.match(text):
        return unquote(quoted[0])
    return text.partition(b"\t")[0]


def split_names(text: bytes, separator: bytes) -> Names | None:
    """Split text into two names, which may themselves hold the separator. None if they can be read in several ways."""
    parts = text.split(separator)
    places = range(1, len(parts)) if len(parts) <= _MOST_PARTS else [len(parts) // 2]
    readings = []
    for place in places:
        old = separator.join(parts[:place])
        new = separator.join(parts[place:])
        readings.append(Names(unquote(old), unquote(new)))
    of_one_file = [names for names in readings if names.shared_path() or NO_FILE in names]
    with_usual_prefix = [names for names in readings if names.new.startswith(b"b/")]
    best = of_one_file or with_usual_prefix or readings
    return best[0] if len(best) == 1 else None
