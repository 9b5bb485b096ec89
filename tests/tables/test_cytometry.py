"""FCS files are written byte by byte here, and the expected values come from the true signals."""

import flowio
import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.utils.estimator_checks import check_estimator

from steermap.preprocessing.channels import is_marker
from steermap.preprocessing.cytometry import CytometryRecipe
from steermap.tables.columns.selection import select
from steermap.tables.cytometry_files import adapted_to, cytometry_for
from steermap.tables.formats.fcs import read_fcs
from steermap.tables.options import ReadOptions
from steermap.tables.table import Table

pytestmark = pytest.mark.filterwarnings("error")

RNG = np.random.default_rng(0)
CHANNELS = ["Time", "FSC-A", "FITC-A", "PE-A", "APC-A"]
MARKERS = ["CD3", "CD19", "APC-A"]
SPILL = np.array([[1, 0.25, 0.01], [0.05, 1, 0.15], [0, 0.08, 1]])
SIGNAL = np.eye(3)[RNG.integers(0, 3, 300)] * RNG.lognormal(9, 0.4, (300, 3))
SIGNAL += RNG.normal(50, 60, (300, 3))
OTHERS = np.c_[np.arange(300) * 1.5, RNG.normal(9e4, 1e4, 300)]
EXPECTED = np.log(SIGNAL / 150 + np.sqrt((SIGNAL / 150) ** 2 + 1))


def write(path, values, channels, keywords=(), dtype="<f4"):
    data, size = np.asarray(values).astype(dtype).tobytes(), np.dtype(dtype).itemsize
    text = {
        "$BYTEORD": "1,2,3,4" if dtype[0] == "<" else "4,3,2,1",
        "$DATATYPE": {"f4": "F", "f8": "D", "u2": "I"}[dtype[1:]],
        **{"$MODE": "L", "$PAR": len(channels), "$TOT": len(values)},
        **{"$BEGINDATA": 2000, "$ENDDATA": 1999 + len(data)},
    }
    for n, name in enumerate(channels, 1):
        text |= {f"$P{n}N": name, f"$P{n}B": 8 * size, f"$P{n}E": "0,0", f"$P{n}R": 1024}
    segment = "|" + "".join(f"{key}|{value}|" for key, value in (text | dict(keywords)).items())
    offsets = (58, 57 + len(segment), 2000, 1999 + len(data), 0, 0)
    header = "FCS3.1    " + "".join(f"{offset:8}" for offset in offsets)
    path.write_bytes((header + segment).ljust(2000).encode() + data)
    return path


def spill_text(matrix, names=CHANNELS[2:]):
    return ",".join(map(str, [len(names), *names, *np.ravel(matrix)]))


def flow_file(folder, markers, spill=SPILL, channels=CHANNELS, key="$SPILLOVER"):
    keywords = {"$P3S": "CD3", "$P4S": "CD19", "APPLY COMPENSATION": "TRUE"}
    if spill is not None:
        keywords[key] = spill if isinstance(spill, str) else spill_text(spill)
    return write(folder / "flow.fcs", np.c_[OTHERS, markers], channels, keywords)


def for_file(recipe, table):
    return adapted_to(recipe, table, table.frame[MARKERS].to_numpy())


def prepared(source, **options):
    options = ReadOptions(**options)
    table = source if isinstance(source, Table) else read_fcs(source, options)
    selection = select(table, options)
    recipe = cytometry_for(table, selection.roles.features).fit(selection.matrix)
    return recipe.transform(selection.matrix), selection.roles.features, recipe


@pytest.mark.parametrize("key", ["$SPILLOVER", "SPILL", "$SPILL"])
def test_a_raw_file_gives_the_arcsinh_of_the_true_signals(tmp_path, key):
    values, names, _ = prepared(flow_file(tmp_path, SIGNAL @ SPILL, key=key))
    assert names == MARKERS
    assert_allclose(values, EXPECTED, atol=1e-4)


@pytest.mark.parametrize("names", [["APC-A", "PE-A", "FITC-A"], ["5", "4", "3"]])
def test_the_spill_matrix_has_an_order_of_its_own(tmp_path, names):
    path = flow_file(tmp_path, SIGNAL @ SPILL, spill_text(SPILL[::-1, ::-1], names))
    assert_allclose(prepared(path)[0], EXPECTED, atol=1e-4)


def test_a_channel_that_is_left_out_is_still_compensated_for(tmp_path):
    values, _, _ = prepared(flow_file(tmp_path, SIGNAL @ SPILL), exclude=["CD3"])
    assert_allclose(values, EXPECTED[:, 1:], atol=1e-4)


def test_scatter_stays_linear_and_weighs_as_a_marker(tmp_path):
    values, _, _ = prepared(flow_file(tmp_path, EXPECTED), columns=["FSC-A,CD3"])
    assert_allclose(values[:, 0], OTHERS[:, 1] * EXPECTED[:, 0].std() / OTHERS[:, 1].std(), 1e-5)
    assert_allclose(values[:, 1], EXPECTED[:, 0], atol=1e-5)


def test_no_step_is_done_twice(tmp_path):
    assert_array_equal(prepared(flow_file(tmp_path, EXPECTED))[0], EXPECTED.astype("f4"))
    renamed = [*CHANNELS[:2], *(f"Comp-{name}" for name in CHANNELS[2:])]
    assert_allclose(prepared(flow_file(tmp_path, SIGNAL, SPILL, renamed))[0], EXPECTED, atol=1e-4)
    with pytest.warns(UserWarning, match="already compensated"):
        assert_allclose(prepared(flow_file(tmp_path, SIGNAL))[0], EXPECTED, atol=1e-4)


@pytest.mark.parametrize(
    ("spill", "reason"),
    [
        ("3,FITC-A,1", "malformed"),
        (spill_text(np.ones((3, 3))), "cannot be inverted"),
        (spill_text(SPILL, ["FITC-A", "PE-A", "BV421-A"]), "lacks: BV421-A"),
    ],
)
def test_a_spill_matrix_that_cannot_be_used_is_reported(tmp_path, spill, reason):
    with pytest.warns(UserWarning, match=f"not compensated here.*{reason}"):
        read_fcs(flow_file(tmp_path, SIGNAL, spill), ReadOptions())


def test_without_a_recipe_a_file_from_flowio_comes_back_whole(tmp_path):
    values, path = np.c_[OTHERS, SIGNAL @ SPILL].astype("f4"), tmp_path / "a.fcs"
    with path.open("wb") as file:
        stains = ["", "", "CD3", "CD3", "-"]
        flowio.create_fcs(file, values.ravel(), CHANNELS, stains, {"spillover": spill_text(SPILL)})
    options = ReadOptions(recipe="none")
    selection = select(read_fcs(path, options), options)
    assert selection.roles.features == ["Time", "FSC-A", "CD3 (FITC-A)", "CD3 (PE-A)", "APC-A"]
    assert_array_equal(selection.matrix, values)


def test_amplifiers_and_gains_are_undone(tmp_path):
    keywords = {"$P1E": "4,1", "$P2G": "2"}
    path = write(tmp_path / "a.fcs", [[0, 10], [256, 7], [768, 900]], "AB", keywords, ">u2")
    assert_allclose(read_fcs(path, ReadOptions()).frame, [[1, 5], [10, 3.5], [1000, 450]])
    path = write(tmp_path / "a.fcs", [[5e4, 10]], "AB", keywords, ">f8")
    assert_allclose(read_fcs(path, ReadOptions()).frame, [[5e4, 5]])


def test_mass_cytometry_in_a_file_and_in_an_export(tmp_path):
    counts = RNG.poisson([30, 900, 0.5, 80], (50, 4)) * RNG.uniform(0.9, 1, (50, 4))
    channels = ["Event_length", "Center", "Nd142Di", "Er170Di"]
    path = write(tmp_path / "a.fcs", counts, channels, {"$P3S": "CD19", "$P4S": "CD3"})
    export = Table(pl.DataFrame(counts, schema=[*channels[:2], "CD19", "CD3"]))
    for values, names, _ in prepared(path), prepared(export, recipe="cytometry"):
        assert names == ["CD19", "CD3"]
        assert_allclose(5 * np.sinh(values), counts[:, 2:], rtol=1e-6)


def test_markers_are_told_from_other_channels():
    others = ["FSC-A", "SSC-B-H", "FS Lin", "SS INT LIN", "VSSC-A", "HDR-T", "TIME", "Cell_length"]
    assert not any(map(is_marker, others))
    assert all(map(is_marker, ["SSEA-4", "TIM3", "FSCN1", "FSP1", "Timer-Blue", "FL1-H"]))


@pytest.mark.parametrize("length", [0, 5, 40, 200, 2500, -1])
def test_a_truncated_file_is_an_error(tmp_path, length):
    path = flow_file(tmp_path, SIGNAL)
    path.write_bytes(path.read_bytes()[:length])
    with pytest.raises(ValueError, match=r"flow\.fcs is damaged.*cut short"):
        read_fcs(path, ReadOptions())


def test_a_new_file_is_compensated_by_its_own_matrix(tmp_path):
    recipe = prepared(flow_file(tmp_path, SIGNAL @ SPILL))[2]
    table = read_fcs(flow_file(tmp_path, SIGNAL @ SPILL.T, SPILL.T), ReadOptions())
    values = for_file(recipe, table).transform(table.frame[MARKERS].to_numpy())
    assert_allclose(values, EXPECTED, atol=1e-4)
    with pytest.warns(UserWarning, match="no spill matrix"):
        for_file(recipe, read_fcs(flow_file(tmp_path, SIGNAL, None), ReadOptions()))


@pytest.mark.parametrize("export", [False, True])
def test_raw_and_transformed_files_are_not_mixed_silently(tmp_path, export):
    raw, done = (
        Table(pl.DataFrame(values, schema=MARKERS))
        if export
        else read_fcs(flow_file(tmp_path, values), ReadOptions())
        for values in (SIGNAL @ SPILL, EXPECTED)
    )
    with pytest.raises(ValueError, match="holds raw intensities"):
        for_file(prepared(done)[2], raw)
    with pytest.warns(UserWarning, match="already transformed.*cofactor 150"):
        adapted = for_file(prepared(raw)[2], done)
    assert_array_equal(adapted.transform(EXPECTED), EXPECTED)


def test_the_transformer_gives_a_row_the_same_bits_in_any_batch():
    raw = SIGNAL @ SPILL
    recipe = CytometryRecipe(spillover=SPILL).fit(raw)
    assert_allclose(whole := recipe.transform(raw), EXPECTED, atol=1e-10)
    for size in 1, 7:
        batches = [recipe.transform(raw[row : row + size]) for row in range(0, len(raw), size)]
        assert_array_equal(np.vstack(batches), whole)


def test_the_transformer_follows_scikit_learn():
    check_estimator(CytometryRecipe(), on_skip=None)
