"""Opening is cheap, threads may share a source, and closing leaves nothing."""

import io
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from evidence_server import capture, open_evidence
from evidence_server.host.source import Source
from evidence_server.tools.terms import Term
from tests.support.repos import Repo, addition, numbered


@pytest.fixture
def started(monkeypatch):
    """Every process that is started from now on."""
    processes = []

    class Recorded(subprocess.Popen):
        def __init__(self, *args, **options):
            super().__init__(*args, **options)
            processes.append(self)

    monkeypatch.setattr(subprocess, "Popen", Recorded)
    return processes


@pytest.fixture
def many_files(repo):
    return repo.commit({f"d{number % 30}/f{number}": numbered(f"w{number}", 3) for number in range(300)})


def test_there_is_no_source_without_the_captures_commits(edited, tmp_path, store):
    evidence = open_evidence(capture(edited))
    patch = open_evidence(capture(patch=io.BytesIO(addition(b"f", b"text\n"))))
    assert Source.open(patch, edited.path, ()) is None
    assert Source.open(evidence, tmp_path / "home", ()) is None
    assert Source.open(evidence, tmp_path / "absent", ()) is None
    assert Source.open(evidence, Repo(tmp_path / "other").commit().path, ()) is None
    assert {folder.name for folder in store.iterdir()} == {evidence.token, patch.token}


def test_paths_are_from_the_root_when_the_repository_is_named_by_a_subfolder(edited, opened):
    assert opened(edited, at=edited / "src").read("src/util.py") == ["untouched source"]


def test_a_stage_that_calls_no_tool_starts_four_processes_however_many_folders_changed(many_files, started):
    many_files.commit({"AGENTS.md": "rule\n", **{f"d{number}/AGENTS.md": "rule\n" for number in range(30)}})
    evidence = open_evidence(capture(many_files.write({f"d{number}/new": "x\n" for number in range(30)})))
    started.clear()
    with Source.open(evidence, many_files.path, ()) as source:
        assert len(started) == 2
        assert len(source.conventions(draft=True)) == 31
    assert len(started) == 4


def test_threads_get_the_same_replies_as_one_caller(many_files, opened):
    calls = [("read", {"path": f"d{number}/f{number}"}) for number in range(30)]
    calls[::3] = [("search", {"term": f"w{number}"}) for number in range(10)]
    alone, shared = opened(many_files), opened(many_files)
    with ThreadPoolExecutor(8) as pool:
        replies = list(pool.map(lambda call: shared.call(call[0], **call[1]), calls))
    assert replies == [alone.call(tool, **arguments) for tool, arguments in calls]


def test_closing_from_another_thread_ends_a_search_and_leaves_nothing(many_files, opened, started, store, monkeypatch):
    tools = opened(many_files)
    closer = threading.Thread(target=tools.source.close)
    searched = []

    def close_meanwhile(term, data):
        searched.append(data)
        if len(searched) == 1:
            closer.start()
            started[-1].wait()
        return 0

    monkeypatch.setattr(Term, "count", close_meanwhile)
    assert tools.call("search", term="w") == "error: source_unavailable: the source was closed"
    closer.join()
    assert len(searched) == 1
    assert all(process.returncode is not None for process in started)
    assert [folder.name for folder in store.iterdir() if folder.name.startswith(".")] == []
    assert tools.call("list") == "error: source_unavailable: the source was closed"
