"""scikit-learn's own checks of an estimator."""

from sklearn.utils.estimator_checks import check_estimator

from tests.contract.cases import build, every_method, quiet

pytestmark = quiet

EXPECTED_FAILURES = {}


@every_method
def test_passes_the_estimator_checks(case):
    expected = EXPECTED_FAILURES.get(case, {})
    results = check_estimator(
        build(case, max_iter=3), expected_failed_checks=expected, on_fail=None, on_skip=None
    )
    failed = {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"}
    assert not failed
    assert {r["check_name"] for r in results if r["status"] == "xfail"} == set(expected)
