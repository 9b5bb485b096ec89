"""The command hides a helper's errors, so only these tests would notice one."""

from contextlib import nullcontext

from steermap.cli import rehearsal


def test_the_rehearsals_run(monkeypatch):
    monkeypatch.setattr(rehearsal, "quick_imports", nullcontext)
    rehearsal.rehearse_fit()
    rehearsal.rehearse_scores()
