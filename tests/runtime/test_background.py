import pytest

from steermap.runtime.background import in_background
from steermap.runtime.threads import thread_count, using_threads


@pytest.mark.parametrize("n_jobs", [1, 3])
def test_the_job_inherits_the_thread_count(n_jobs):
    with using_threads(n_jobs), in_background(thread_count) as job:
        pass
    assert job.result() == n_jobs


def test_its_error_is_raised_in_the_caller():
    with pytest.raises(ZeroDivisionError), using_threads(2), in_background(lambda: 1 / 0):
        pass
