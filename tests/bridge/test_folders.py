"""The Copilot home and the default event logs: what is cleaned up, and what must stay."""

import os
import subprocess
import sys
import time
from contextlib import closing, suppress

import psutil
import pytest

from evidence_bridge.folders import new_event_log
from evidence_bridge.turns.home import copilot_home, remove_abandoned_sessions, session_folder
from evidence_server import EvidenceError
from evidence_server.storing.eventlog import EventLog
from tests.support import EVIDENCE, run
from tests.support.model import ModelServer, Step, use

SESSION = "cfae1d4a-99cc-4624-9de1-6886440c43cd"


def write_state(store, session, working_folder=None):
    """A session's state, laid out as the runtime does it."""
    state = copilot_home(store) / "session-state" / session
    locks = state.parent / ".session-operation-locks"
    state.mkdir(parents=True)
    locks.mkdir(exist_ok=True)
    (locks / f"{session}.lock").touch()
    (state / "events.jsonl").write_text("captured text")
    (state / "inuse.1.hold").touch()
    if working_folder:
        (state / "workspace.yaml").write_text(f"id: {session}\ncwd: {working_folder}\nclient_name: sdk\n")
    return state


def contents(store):
    """The names in the home, apart from the folders that all sessions share."""
    return {path.name for path in copilot_home(store).rglob("*")} - {"session-state", ".session-operation-locks"}


def test_a_session_gets_a_private_empty_folder_and_leaves_nothing_even_when_it_fails(store):
    with pytest.raises(ConnectionError), session_folder(copilot_home(store), SESSION) as folder:
        assert list(folder.iterdir()) == []
        assert folder.parent == store.with_name("store-copilot")
        assert folder.parent.stat().st_mode & 0o777 == 0o700
        write_state(store, SESSION, folder)
        raise ConnectionError
    assert contents(store) == set()


def test_a_home_that_cannot_be_made_is_a_store_failure(store):
    copilot_home(store).touch()
    with pytest.raises(EvidenceError, match="store_failed"), session_folder(copilot_home(store), SESSION):
        pass


def test_a_killed_session_is_removed_and_a_live_one_the_login_and_a_persons_session_stay(store):
    home = copilot_home(store)
    with session_folder(copilot_home(store), "live") as folder:
        write_state(store, "live", folder)
        write_state(store, "by-hand", "/home/someone/project")
        (home / "config.json").write_text("the login")
        kept = contents(store)
        program = f"""import os, pathlib
from evidence_bridge.turns.home import session_folder
with session_folder(pathlib.Path({str(home)!r}), {SESSION!r}):
    os.kill(os.getpid(), 9)"""
        assert subprocess.run([sys.executable, "-c", program]).returncode == -9
        write_state(store, SESSION)
        write_state(store, "written-after-its-removal")
        write_state(store, "rewritten", home / "session-rewritten")
        assert run("prune", "--older-than", "30d").out == "removed 4 folders\n"
        assert contents(store) == kept


def test_cleaning_up_makes_no_home(store):
    assert remove_abandoned_sessions(copilot_home(store)) == 0
    assert not copilot_home(store).exists()


@pytest.mark.portable
def test_prune_removes_the_captured_text_that_a_killed_review_left(edited, store):
    def holds_captured_text():
        return any(b"price * count" in path.read_bytes() for path in copilot_home(store).rglob("*.jsonl"))

    with closing(ModelServer()) as model:
        model.plays(use("evidence_read"), Step(stall=True))
        command = [EVIDENCE, "review", "--repo", edited, "--idle-timeout", "30"]
        with subprocess.Popen(command, env=os.environ | model.env) as review:
            try:
                # The runtime writes its history a moment after the event. The review ends if it never does.
                while not holds_captured_text() and review.poll() is None:
                    time.sleep(0.05)
                assert run("prune", "--older-than", "1d").out == "removed 0 folders\n"
            finally:
                family = [psutil.Process(review.pid), *psutil.Process(review.pid).children(recursive=True)]
                for process in family:
                    with suppress(psutil.NoSuchProcess):
                        process.kill()
    psutil.wait_procs(family, timeout=2)
    assert holds_captured_text()
    run("prune", "--older-than", "1d")
    assert contents(store) <= {"installed-plugins", ".evidence-lock"}


def test_only_prune_events_removes_logs_and_only_old_finished_ones_that_we_named(store):
    old, recent, running = (new_event_log(store, "a" * 64) for _ in range(3))
    named_by_hand = old.with_name("mine.jsonl")
    with EventLog(running):
        for log in (old, running, named_by_hand):
            log.touch()
            os.utime(log, (0, 0))
        recent.touch()
        run("prune", "--older-than", "0")
        assert old.exists()
        assert run("prune", "--older-than", "1d", "--events").out == "removed 0 folders and 1 event log\n"
    assert set(old.parent.iterdir()) == {recent, running, named_by_hand}
