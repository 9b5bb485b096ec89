"""The command hides a helper's errors, so only these tests would notice one."""

from contextlib import nullcontext

from steermap.cli import warmup


def test_the_warm_up_jobs_run(monkeypatch):
    monkeypatch.setattr(warmup, "quick_imports", nullcontext)
    warmup.warm_up_fit()
    warmup.warm_up_scores()
