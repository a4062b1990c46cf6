"""The ledger of which chunks have been read, by one reader of a server or one Copilot session.

A chunk *arrives* in some form. It is *delivered* once, in one of its forms, every chunk that it refers to is
delivered too. Until then it waits, and is reported as unread.

Chunks that refer to each other count together, once all have arrived. That is sound because the *lines* never form
a cycle, whichever reads the forms came from: a reference leads from a hunk to an earlier hunk, or from removed lines
to added ones. So following references always ends at text that was shown.
"""

import re
import sys
import threading
from collections import defaultdict
from collections.abc import Iterable, Iterator

from evidence_server.tools.replies import ShownChunk

_OUT_OF_SCOPE, _UNREAD, _READ = 0, 1, 2
_UNREAD_RUN = re.compile(b"%c+" % _UNREAD)
_ALL = range(sys.maxsize)


class Ledger:
    """The record of which chunks have been delivered.

    It reports on the chunks in `scope`, by default all, but follows references to any chunk. Thread-safe.
    """

    def __init__(self, total: int, scope: Iterable[int] | None = None) -> None:
        self.scope = range(1, total + 1) if scope is None else sorted(set(scope))
        self._states = bytearray(total + 1)  # one byte a chunk, so that a reply's last line costs little
        for number in self.scope:
            self._states[number] = _UNREAD
        self._forms: dict[int, set[frozenset[int]]] = {}  # for each chunk that arrived, what each form needs
        self._needed_by: defaultdict[int, set[int]] = defaultdict(set)
        self._delivered: set[int] = set()
        self._lock = threading.Lock()

    def add(self, shown: Iterable[ShownChunk]) -> set[int]:
        """Record arrivals. Returns those of them that count now, and the waiting chunks that they completed.

        The result is not limited to the scope.
        """
        with self._lock:
            arrived = set()
            for chunk in shown:
                arrived.add(chunk.number)
                self._forms.setdefault(chunk.number, set()).add(chunk.needs)
                for needed in chunk.needs:
                    self._needed_by[needed].add(chunk.number)
            hopeful = set(filter(self._targets_arrived, arrived - self._delivered))
            return self._settle(self._with_waiting_dependents(hopeful)) | (arrived & self._delivered)

    def add_delivered(self, numbers: Iterable[int]) -> None:
        """Record chunks that are known to be delivered whole."""
        self.add(ShownChunk(number, range(0)) for number in numbers)

    def take_back(self, numbers: Iterable[int]) -> None:
        """Forget every arrival of these chunks. Chunks that depended on them wait until they arrive again."""
        with self._lock:
            if lost := self._forms.keys() & set(numbers):
                for number in lost:
                    del self._forms[number]
                counted, self._delivered = self._delivered, set()
                self._mark(counted - self._settle(counted - lost), _UNREAD)

    def delivered(self) -> set[int]:
        """The chunks of the scope that count as read."""
        with self._lock:
            return {number for number in self._delivered if self._states[number] == _READ}

    def arrived(self) -> set[int]:
        """Every chunk that arrived in some form, in the scope or not, whether it counts yet or waits."""
        with self._lock:
            return set(self._forms)

    def references(self) -> dict[int, set[int]]:
        """For each chunk that never arrived in full, the chunks that it referred to."""
        with self._lock:
            return {number: set().union(*forms) for number, forms in self._forms.items() if all(forms)}

    def count_unread(self, run: range) -> int:
        """How many chunks of `run` are in the scope and not delivered."""
        return self._states.count(_UNREAD, run.start, run.stop)

    def count_read(self, run: range) -> int:
        """How many chunks of `run` are in the scope and delivered."""
        return self._states.count(_READ, run.start, run.stop)

    def unread(self, within: range = _ALL) -> Iterator[range]:
        """The runs of chunks that are in the scope and not delivered, in order."""
        for run in _UNREAD_RUN.finditer(self._states, within.start, within.stop):
            yield range(*run.span())

    def _targets_arrived(self, number: int) -> bool:
        return any(self._forms.keys() >= needs for needs in self._forms[number])

    def _with_waiting_dependents(self, numbers: set[int]) -> set[int]:
        """These chunks, and the waiting ones that lead to them."""
        found = set(numbers)
        pending = list(numbers)
        while pending:
            for dependent in self._needed_by[pending.pop()] - found - self._delivered:
                if dependent in self._forms:
                    found.add(dependent)
                    pending.append(dependent)
        return found

    def _settle(self, candidates: set[int]) -> set[int]:
        """Deliver as many of these waiting chunks as can be: suppose that all count, then drop those that cannot."""
        self._delivered |= candidates
        pending = set(candidates)
        while pending:
            number = pending.pop()
            if not any(needs <= self._delivered for needs in self._forms[number]):
                self._delivered.remove(number)
                pending |= self._needed_by[number] & candidates & self._delivered
        completed = candidates & self._delivered
        self._mark(completed, _READ)
        return completed

    def _mark(self, numbers: Iterable[int], state: int) -> None:
        for number in numbers:
            if self._states[number] != _OUT_OF_SCOPE:
                self._states[number] = state
