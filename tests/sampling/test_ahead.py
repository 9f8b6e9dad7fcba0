"""The second process that compiles during a first fit."""

import subprocess

import pytest

from bayeslcr.sampling import ahead


@pytest.fixture
def started(tmp_path, monkeypatch):
    """The processes that ``start`` makes, on a machine with room for one.

    ``tmp_path`` comes first, as pytest may register a clean-up of its own for it.
    """
    processes = []
    monkeypatch.setattr(ahead, "cores", lambda: 2)
    monkeypatch.setattr(ahead, "free_memory", lambda: (4e9, ""))
    monkeypatch.setattr(ahead.atexit, "register", lambda stop, process: processes.append(process))
    return processes


def test_it_runs_to_its_end_whatever_is_in_the_working_folder(started, tmp_path, monkeypatch):
    (tmp_path / "numpy.py").write_text("raise SystemExit(3)")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(ahead.sys, "path", [place for place in ahead.sys.path if place])
    ahead.start.__wrapped__()
    assert [process.wait() for process in started] == [0]


@pytest.mark.parametrize(
    ("name", "answer"), [("cores", 1), ("free_memory", (3e8, "")), ("is_kept", False)]
)
def test_it_needs_a_core_and_memory_and_a_cache(started, monkeypatch, name, answer):
    monkeypatch.setattr(ahead, name, lambda *_: answer)
    ahead.start.__wrapped__()
    assert not started


def test_a_process_that_cannot_start_stops_nothing(started, monkeypatch):
    def refuse(*_, **__):
        raise BlockingIOError

    monkeypatch.setattr(subprocess, "Popen", refuse)
    ahead.start.__wrapped__()
    assert not started
