import pytest
from numpy.testing import assert_array_equal
from sklearn.datasets import load_digits

from steermap.tables import digits


@pytest.mark.parametrize("moved", [False, True])
def test_the_digits_are_those_of_scikit_learn(moved, monkeypatch, tmp_path):
    if moved:
        monkeypatch.setattr(digits, "files", lambda _: tmp_path)
    frame, theirs = digits.digits_table().frame, load_digits()
    assert frame.columns == [*theirs.feature_names, "digit"]
    assert_array_equal(frame.drop("digit"), theirs.data)
    assert_array_equal(frame["digit"], theirs.target)
