"""Files that earlier releases wrote still open, with nothing lost."""

import hashlib
import json
import zipfile
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from polars.testing import assert_frame_equal

import steermap as sm
from steermap.analysis.applying import apply
from steermap.methods.neighbor_embedding import NeighborEmbedding
from steermap.methods.registry import METHODS
from steermap.methods.state import fitted_state

KEPT = Path(__file__).parents[1] / "fixtures" / "models"
SHA256 = {
    "v1": "b99df2660f35ea48588487b6ec18e5a7725469f6a2d507ab6686bc8580ae26a8",
    "v2": "3315d7f26c23a09dee3cb58988144799898f4e97acaabc61abcae06fa2d82b5c",
    "v3": "66a44758b982ebbe004f15e4a2c3f97c66bdd5e5c53072019ba454a132faed39",
}
# As shares of the map's extent. A neighbour embedding optimises each new row, and a later release
# may do that better. The other methods have a formula, which only rounding can change.
OPTIMISED_TOLERANCE, FORMULA_TOLERANCE = 0.05, 1e-3

every_file = pytest.mark.parametrize(
    "file", sorted(KEPT.glob("v*/*.steermap")), ids=lambda file: f"{file.parent.name}-{file.stem}"
)


@pytest.mark.parametrize("version", SHA256)
def test_released_files_have_not_been_written_again(version):
    contents = b"".join(file.read_bytes() for file in sorted(KEPT.glob(f"{version}/*.steermap")))
    assert hashlib.sha256(contents).hexdigest() == SHA256[version]


def test_every_method_has_a_kept_file():
    assert set(METHODS) <= {file.stem for file in KEPT.glob("v*/*.steermap")}


@every_file
def test_the_stored_map_and_the_rest_of_the_state_are_read_exactly(file):
    with zipfile.ZipFile(file) as archive:
        stored = json.loads(archive.read("model.json"))["state"]
    state = fitted_state(sm.load(file))
    assert "embedding_" in stored and stored.keys() <= state.keys()
    with np.load(file) as arrays:
        for name, value in stored.items():
            if not isinstance(value, dict):
                assert state[name] == value
            elif "array" in value:
                assert_array_equal(state[name], arrays[value["array"]], strict=True)


@every_file
def test_training_rows_return_to_the_stored_map(file):
    model = sm.load(file)
    rows = model._training_rows
    if rows is None:  # Precomputed: each row is at distance 0 from itself alone.
        rows = 1 - np.eye(len(model.embedding_))
    assert_array_equal(model.transform(rows), model.embedding_)


@pytest.mark.parametrize("case", sorted(KEPT.glob("v*/*.json")), ids=lambda case: case.stem)
def test_new_rows_land_near_where_they_did(case):
    model, expected = sm.load(case.with_suffix(".steermap")), json.loads(case.read_text())
    tolerance = OPTIMISED_TOLERANCE if isinstance(model, NeighborEmbedding) else FORMULA_TOLERANCE
    placed = model.place(expected["rows"])
    extent = np.ptp(model.embedding_, axis=0).max()
    assert_allclose(placed.positions, expected["positions"], rtol=0, atol=tolerance * extent)
    assert_allclose(placed.novelty, expected["novelty"], atol=1e-4)


@pytest.mark.parametrize("folder", sorted(KEPT.glob("v*")), ids=lambda folder: folder.name)
def test_tables_are_prepared_as_they_were(folder, tmp_path):
    with pytest.warns(UserWarning, match="missing values"):
        apply(folder / "prepared.steermap", folder / "prepared-input.csv", tmp_path / "out.csv")
    expected = pl.read_csv(folder / "prepared-output.csv")
    assert_frame_equal(pl.read_csv(tmp_path / "out.csv")[:, : expected.width], expected)


@pytest.mark.parametrize(
    "case", ["v2/counts", "v2/cytometry", "v2/categories", "v3/cells", "v3/study", "v3/texts"]
)
def test_recipes_corrections_and_embedders_are_replayed(case, tmp_path, request):
    if case == "v3/texts":
        request.getfixturevalue("text_model")
    apply(KEPT / f"{case}.steermap", KEPT / f"{case}-input.csv", tmp_path / "out.csv")
    expected = pl.read_csv(KEPT / f"{case}-output.csv")
    assert_frame_equal(
        pl.read_csv(tmp_path / "out.csv")[:, : expected.width], expected, abs_tol=1e-4
    )
