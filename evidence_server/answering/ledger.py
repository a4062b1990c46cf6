"""Which chunks a read has delivered, for one server launch or one Copilot session."""

from collections.abc import Iterable, Iterator

_OUT_OF_SCOPE, _UNREAD, _READ = 0, 1, 2


class Ledger:
    """One byte a chunk. It answers for the chunks in `scope`, by default all of them."""

    def __init__(self, total: int, scope: Iterable[int] | None = None) -> None:
        self.scope = range(1, total + 1) if scope is None else sorted(scope)
        self._states = bytearray(total + 1)
        for number in self.scope:
            self._states[number] = _UNREAD
        self.version = 0  # differs after every change

    def add(self, numbers: Iterable[int]) -> None:
        self._move(numbers, _UNREAD, _READ)

    def take_back(self, numbers: Iterable[int]) -> None:
        self._move(numbers, _READ, _UNREAD)

    def _move(self, numbers: Iterable[int], before: int, after: int) -> None:
        for number in numbers:
            if self._states[number] == before:
                self._states[number] = after
                self.version += 1

    def count_unread(self, run: range) -> int:
        return self._states.count(_UNREAD, run.start, run.stop)

    def count_read(self, run: range) -> int:
        return self._states.count(_READ, run.start, run.stop)

    def unread(self, within: range | None = None) -> Iterator[range]:
        start, stop = (0, len(self._states)) if within is None else (within.start, within.stop)
        while (start := self._states.find(_UNREAD, start, stop)) >= 0:
            ends = (self._states.find(state, start, stop) for state in (_READ, _OUT_OF_SCOPE))
            end = min((end for end in ends if end >= 0), default=stop)
            yield range(start, end)
            start = end
