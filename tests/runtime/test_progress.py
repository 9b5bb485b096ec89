"""Stages show a bar only when it helps, and abandoned work stops."""

import threading
import time

import pytest

from steermap.runtime import progress
from steermap.runtime.background import in_background
from steermap.runtime.progress import stage
from steermap.runtime.threads import run_chunks, using_threads


def test_only_the_outermost_tasks_fill_the_bar():
    seen = []

    def work(start, stop):
        run_chunks(lambda *_: None, 10, 1)
        seen.append(counted.done)

    with using_threads(1), stage("Counting") as counted:
        run_chunks(work, 4, 1)
    assert [*seen, counted.done] == [None, 0.25, 0.5, 0.75, 1]


@pytest.mark.parametrize("is_terminal", [False, True])
def test_a_long_stage_shows_in_a_terminal_and_not_in_a_log(is_terminal, monkeypatch, capsys):
    monkeypatch.setattr(progress, "_QUIET_SECONDS", 0)
    monkeypatch.setattr("sys.stderr.isatty", lambda: is_terminal)
    for name in "FORCE_COLOR", "TTY_COMPATIBLE":
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("TERM", "xterm")
    with stage("Counting [cells]", shown=True):
        while not any(task.description for task in getattr(progress._display._bars, "tasks", [])):
            time.sleep(0.01)
    shown = capsys.readouterr().err
    assert "Counting [cells]" in shown if is_terminal else shown == ""


def test_an_interrupt_stops_work_in_the_background():
    started = threading.Event()

    def endless():
        started.set()
        while True:
            run_chunks(lambda *_: None, 4, 1)

    with pytest.raises(KeyboardInterrupt), using_threads(2), in_background(endless) as job:
        started.wait()
        raise KeyboardInterrupt
    assert job.done()
