import numba
import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

from steermap.runtime import lanes as ln


@numba.njit
def exp_and_log(x, exps, logs):
    for at in range(0, len(x), ln.WIDTH):
        ln.store(exps, at, ln.exp(ln.load(x, at)))
        ln.store(logs, at, ln.log(ln.load(x, at)))


def evaluate(x):
    x = x.astype(np.float32)
    exps, logs = np.empty_like(x), np.empty_like(x)
    exp_and_log(x, exps, logs)
    return x.astype(float), exps, logs


def test_exp_is_accurate_and_stops_above_the_subnormals():
    x, exps, _ = evaluate(np.linspace(-41, 80, 16_000))
    assert_allclose(exps, np.exp(x), rtol=6e-6)
    assert_allclose(evaluate(np.repeat([-50, -1e30, -np.inf, -1e3], 4))[1], 2.0**-60, rtol=1e-6)


def test_log_is_accurate():
    x, _, logs = evaluate(np.r_[np.geomspace(1e-35, 1e35, 8000), np.linspace(0.5, 2, 8000)])
    assert_allclose(logs, np.log(x), rtol=2e-6, atol=1e-9)


def test_operators_masks_and_gathers_match_numpy():
    @numba.njit
    def mixed(pairs, rows, out):
        x, y = ln.gather_pairs(pairs, rows, 1)
        value = ln.where(ln.first(11), (1 - x * y) / ln.sqrt(y + 2.0), ln.minimum(x, 0.5))
        ln.store(out, 0, value)
        return ln.total(value), ln.largest(value), ln.bits(x < y)

    rng = np.random.default_rng(0)
    pairs, rows = rng.random((50, 2), np.float32), rng.integers(50, size=17, dtype=np.int32)
    out = np.empty(16, np.float32)
    total, largest, bits = mixed(pairs, rows, out)
    x, y = pairs[rows[1:]].T
    expected = np.where(np.arange(16) < 11, (1 - x * y) / np.sqrt(y + 2), np.minimum(x, 0.5))
    assert_allclose([*out, total, largest], [*expected, expected.sum(), expected.max()], rtol=1e-5)
    assert_array_equal(bits >> np.arange(16) & 1, x < y)


def test_a_patch_is_four_rows_of_four():
    @numba.njit
    def move(source, target, flat):
        patch = ln.load_patch(source, 3, 1)
        ln.store(flat, 0, patch)
        ln.store_patch(target, 1, 5, patch)

    source = np.arange(42, dtype=np.float32).reshape(7, 6)
    target, flat = np.zeros((6, 9), np.float32), np.empty(16, np.float32)
    move(source, target, flat)
    assert_array_equal(flat, source[3:7, 1:5].ravel())
    assert_array_equal(target, np.pad(source[3:7, 1:5], [(1, 1), (5, 0)]))
