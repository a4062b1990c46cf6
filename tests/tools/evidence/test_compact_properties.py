"""For random changes and selections, a compact read loses no changed line, and the ledger counts only what is whole."""

import base64
import random

from hypothesis import given, settings
from hypothesis import strategies as st

from evidence_server import Tools
from evidence_server.tools.evidence.ledger import Ledger
from evidence_server.tools.evidence.read_chunks import chunk_texts
from evidence_server.tools.replies import ShownChunk
from tests.support.replies import Captured
from tests.tools.evidence.references import LABEL, changed_lines, equal_apart_from_media, follow, read_all

SEED = st.integers(0, 10**9)


def random_patch(chance):
    """Hunks made from a few blocks, so that they repeat and move, now and then with a small difference."""
    picture = base64.b64encode(b"\x89PNG\r\n\x1a\n" + chance.randbytes(chance.choice([900, 9000, 9001])))
    odd = [b"", b"}", b"\r", b"\xff\x1b", b"@@ -1 +1 @@", b"~ -1 repeats chunk 1", "語".encode() * 1500]
    odd += [b'src="data:image/png;base64,%b" alt="%b"' % (picture, picture), picture]

    def block(name):
        lines = [b"    %c_%d = compute(first, second)" % (name, n) for n in range(chance.choice([1, 2, 6, 12, 150]))]
        for _ in range(chance.choice([0, 0, 1, 3])):
            lines.insert(chance.randint(0, len(lines)), chance.choice(odd))
        return lines

    blocks = [*map(block, b"abcd"), [b"the same line"] * chance.choice([4, 40, 400])]
    edits = [[(chance.choice("-+"), chance.choice(blocks)) for _ in range(chance.randint(1, 3))] for _ in range(4)]

    def hunk():
        lines = []
        for marker, texts in chance.choice(edits):
            lines += [(" ", text) for text in chance.choice([[], [], [b"near %d" % chance.randrange(9)], blocks[0]])]
            lines += [(marker, text) for text in texts]
        if chance.random() < 0.3:
            place = chance.randrange(len(lines))
            marker, text = lines[place]
            lines[place] = (
                marker,
                chance.choice([b" " + text, text + b"!", text[1:].decode(errors="ignore").encode()]),
            )
        return [(" ", b"before"), *lines]

    patch = []
    for file in range(chance.randint(1, 7)):
        name = chance.choice([b"src/file%d.py", b"file%d", b"lock%d/uv.lock"]) % file
        patch.append(b"--- a/%b\n+++ b/%b\n" % (name, name))
        old = new = 1
        for _ in range(chance.randint(1, 3)):
            lines, gap = hunk(), chance.choice([1, 90, 99_990])
            old_count, new_count = (sum(marker != other for marker, _ in lines) for other in "+-")
            patch.append(b"@@ -%d,%d +%d,%d @@ def f\n" % (old + gap, old_count, new + gap, new_count))
            patch += [marker.encode() + text + b"\n" for marker, text in lines]
            old, new = old + gap + old_count, new + gap + new_count
        if chance.random() < 0.2:
            patch.append(b"\\ No newline at end of file\n")
    return b"".join(patch)


def random_chunks(chance, evidence):
    total = len(evidence.chunks)
    chosen = set()
    for _ in range(chance.randint(1, 4)):
        first = chance.randint(1, total)
        chosen.update(range(first, chance.randint(first, total) + 1))
    return sorted(chosen)[:200]


def as_argument(numbers):
    return ",".join(map(str, numbers))


def assert_rebuilds(evidence, replies, numbers):
    plain = changed_lines(evidence, read_all(Tools(evidence), chunks=as_argument(numbers)))
    rebuilt = follow(changed_lines(evidence, replies))
    assert list(rebuilt) == [(line.path, line.marker, line.number) for line in plain]
    for text, line in zip(rebuilt.values(), plain, strict=True):
        assert equal_apart_from_media(text, line.text), line


@settings(max_examples=80)
@given(SEED, st.sampled_from([8000, 8000, 65536]))
def test_following_the_references_rebuilds_the_changed_lines_of_a_plain_read(seed, size):
    chance = random.Random(seed)
    evidence = Captured(patch=random_patch(chance)).evidence
    everything = list(range(1, len(evidence.chunks) + 1))[:200]
    for numbers in (everything, random_chunks(chance, evidence)):
        tools = Tools(evidence, page_bytes=size)
        replies = read_all(tools, chunks=as_argument(numbers), compact=True)
        assert_rebuilds(evidence, replies, numbers)
        assert max(len(reply.text.encode()) for reply in replies) <= size
        assert sorted(number for reply in replies for number in reply.chunks) == numbers
        assert tools.ledger.delivered() == set(numbers)


@settings(max_examples=25)
@given(SEED)
def test_folded_counts_each_changed_line_that_is_not_shown_in_full(seed):
    evidence = Captured(patch=random_patch(random.Random(seed))).evidence
    replies = read_all(Tools(evidence), compact=True)
    folded = [line for line in changed_lines(evidence, replies) if line.reference or LABEL.search(line.text)]
    assert sum(shown.folded for reply in replies for shown in reply.shown) == len(folded)


@settings(max_examples=25)
@given(SEED)
def test_a_session_shows_its_scope_as_planned_however_it_is_read(seed):
    chance = random.Random(seed)
    evidence = Captured(patch=random_patch(chance)).evidence
    scope = random_chunks(chance, evidence)
    tools = Tools.for_session(evidence, scope=scope, compact=True)
    replies = [reply for change in evidence.manifest.changes for reply in read_all(tools, path=change.path)]
    assert tools.ledger.delivered() == set(scope)
    planned = dict(chunk_texts(evidence, scope, compact=True))
    for reply in replies:
        rows = reply.text.split("\n")
        for shown in reply.shown:
            assert all((needed in planned) == (shown.number in planned) for needed in shown.needs)
            text = "\n".join(rows[shown.lines.start : shown.lines.stop])
            if shown.number in planned and "[rest of base64" not in text + planned[shown.number]:
                assert planned[shown.number].endswith(text)
    assert_rebuilds(evidence, read_all(tools), scope)


CHUNK = st.integers(1, 6)
ARRIVALS = st.lists(st.tuples(CHUNK, st.frozensets(CHUNK, max_size=2)), max_size=3)


@settings(max_examples=300)
@given(st.lists(ARRIVALS | st.sets(CHUNK, max_size=2), max_size=12), st.sets(CHUNK))
def test_the_ledger_agrees_with_working_it_all_out_again(steps, scope):
    ledger, arrived = Ledger(6, scope), []
    for step in steps:
        if isinstance(step, set):
            ledger.take_back(step)
            arrived = [(number, needs) for number, needs in arrived if number not in step]
        else:
            ledger.add(ShownChunk(number, range(0), needs) for number, needs in step)
            arrived += step
        counting = {number for number, _ in arrived}
        for _ in range(6):
            counting = {number for number, needs in arrived if needs <= counting}
        assert ledger.delivered() == counting & scope
        assert {number for run in ledger.unread() for number in run} == scope - counting
