"""FCS files are written byte by byte here, and the expected values come from the true signals."""

from dataclasses import replace
from itertools import product

import flowio
import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.utils.estimator_checks import check_estimator

from steermap.preprocessing.channels import is_marker, usual_features
from steermap.preprocessing.cytometry import CytometryRecipe
from steermap.tables.columns.selection import select
from steermap.tables.cytometry_files import adapted_to, fitted_cytometry
from steermap.tables.formats.fcs import read_fcs
from steermap.tables.options import ReadOptions
from steermap.tables.reading import read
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


def fcs_bytes(data, n_events, channels, keywords, version="3.1", supplement=""):
    """A keyword that is None is left out."""
    end = 1999 + len(data)
    text = {"$BYTEORD": "1,2,3,4", "$DATATYPE": "F", "$MODE": "L", "$PAR": len(channels)}
    text |= {"$TOT": n_events, "$BEGINDATA": 2000, "$ENDDATA": end}
    if supplement:
        text |= {"$BEGINSTEXT": end + 1, "$ENDSTEXT": end + len(supplement)}
    bits = 8 * len(data) // n_events // len(channels)
    for n, name in enumerate(channels, 1):
        text |= {f"$P{n}N": name, f"$P{n}B": bits, f"$P{n}R": 1024}
    pairs = ((key, value) for key, value in (text | dict(keywords)).items() if value is not None)
    segment = "|" + "".join(f"{key}|{value}|" for key, value in pairs)
    offsets = (58, 57 + len(segment), 2000, end, 0, 0)
    header = f"FCS{version}    " + "".join(f"{offset:8}" for offset in offsets)
    return (header + segment).ljust(2000).encode() + data + supplement.encode()


def write(path, values, channels, keywords=(), dtype="<f4", **layout):
    stored = {
        "$BYTEORD": "1,2,3,4" if dtype[0] == "<" else "4,3,2,1",
        "$DATATYPE": {"f4": "F", "f8": "D", "u2": "I"}[dtype[1:]],
    }
    data = np.asarray(values).astype(dtype).tobytes()
    path.write_bytes(fcs_bytes(data, len(values), channels, stored | dict(keywords), **layout))
    return path


def spill_text(matrix, names=CHANNELS[2:]):
    return ",".join(map(str, [len(names), *names, *np.ravel(matrix)]))


def flow_file(folder, markers, spill=SPILL, channels=CHANNELS, key="$SPILLOVER"):
    keywords = {"$P3S": "CD3", "$P4S": "CD19", "APPLY COMPENSATION": "TRUE"}
    if spill is not None:
        keywords[key] = spill if isinstance(spill, str) else spill_text(spill)
    return write(folder / "flow.fcs", np.c_[OTHERS, markers], channels, keywords)


def for_file(recipe, table, **options):
    return adapted_to(recipe, table, table.frame[MARKERS].to_numpy(), ReadOptions(**options))


def prepared(source, **options):
    options = ReadOptions(**options)
    table = source if isinstance(source, Table) else read_fcs(source, options)
    selection = select(table, options)
    recipe = fitted_cytometry(table, selection.matrix, selection.roles.features, options)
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
def test_a_spill_matrix_that_cannot_be_used_is_an_error(tmp_path, spill, reason):
    with pytest.raises(ValueError, match=f"cannot be compensated.*{reason}.*compensate=False"):
        read(path := flow_file(tmp_path, SIGNAL, spill))
    assert_allclose(read(path, compensate=False).X, EXPECTED, atol=1e-4)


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
    bare = flow_file(tmp_path, SIGNAL, None)
    with pytest.raises(ValueError, match=r"no spill matrix.*compensate=False"):
        for_file(recipe, read_fcs(bare, ReadOptions()))
    assert for_file(recipe, read_fcs(bare, ReadOptions(compensate=False))).arcsinh_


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
    with pytest.raises(ValueError, match=r"already transformed.*cofactor='?150"):
        for_file(prepared(raw)[2], done)
    with pytest.raises(ValueError, match="another cofactor"):
        for_file(prepared(raw)[2], done, cofactor=5)
    adapted = for_file(prepared(raw)[2], done, cofactor=150)
    assert_array_equal(adapted.transform(EXPECTED), EXPECTED)


@pytest.mark.parametrize(
    "keywords",
    [
        {"$COM": ""},
        {"$P1S": "", "$P2S": "", "$P5S": ""},
        {"$FIL": "||data||a||", "A||B": "c"},
        {"$COM": "not|doubled"},
        {"$MODE": None, "$TOT": None},
        {"$BEGINDATA": None, "$ENDDATA": None},
        {"$BEGINDATA": 0, "$ENDDATA": 0},
        {"$ENDDATA": 99_999},
    ],
)
def test_an_odd_header_hides_nothing(tmp_path, keywords):
    keywords = keywords | {"$SPILLOVER": spill_text(SPILL), "$P3S": "CD3||CD28"}
    data = read(write(tmp_path / "a.fcs", np.c_[OTHERS, SIGNAL @ SPILL], CHANNELS, keywords))
    assert data.preparation.features == ["CD3|CD28", "PE-A", "APC-A"]
    assert_allclose(data.X, EXPECTED, atol=1e-4)


def test_supplemental_keywords_count(tmp_path):
    supplement = f"|$SPILLOVER|{spill_text(SPILL)}|"
    path = write(tmp_path / "a.fcs", SIGNAL @ SPILL, CHANNELS[2:], supplement=supplement)
    assert_allclose(read(path).X, EXPECTED, atol=1e-4)


@pytest.mark.parametrize(("order", "mark"), [("little", "<"), ("big", ">")])
def test_each_channel_has_its_own_type_and_width(tmp_path, order, mark):
    rows = [[1.5, 70_000, 3], [-200.25, 2**24 - 1, 1023]]
    data = b"".join(
        np.array(a, f"{mark}f4").tobytes() + b.to_bytes(3, order) + (c | 4096).to_bytes(2, order)
        for a, b, c in rows
    )
    keywords = {"$P1B": 32, "$P2B": 24, "$P3B": 16, "$P2DATATYPE": "I", "$P3DATATYPE": "I"}
    keywords |= {"$P2R": 2**24, "$BYTEORD": "1,2,3,4" if mark == "<" else "4,3,2,1"}
    (path := tmp_path / "a.fcs").write_bytes(fcs_bytes(data, 2, "ABC", keywords, "3.2"))
    assert_array_equal(read_fcs(path, ReadOptions()).frame, rows)


def test_a_second_data_set_is_read_only_if_it_has_the_same_events(tmp_path):
    coarse = np.c_[OTHERS[:, 0], np.log(SIGNAL + 500) * 80]
    first = write(
        tmp_path / "a", coarse, ["Time", *"ABC"], {"$NEXTDATA": 5000}, "<u2", version="2.0"
    )

    def followed_by(markers):
        second = write(tmp_path / "b", np.c_[OTHERS, markers], CHANNELS).read_bytes()
        (path := tmp_path / "a.lmd").write_bytes(first.read_bytes().ljust(5000) + second)
        return read(path)

    assert_allclose(followed_by(SIGNAL).X, EXPECTED, atol=1e-4)
    with pytest.raises(ValueError, match="several data sets"):
        followed_by(SIGNAL[::-1])


@pytest.mark.parametrize(
    ("markers", "others"),
    [
        ("FITC-A,PE-H", "HDR-CE,HDR-V,BSC-A,Violet SSC-A,FITC-H,FITC-W,PE-W,SampleID,tSNE1"),
        ("FL1 INT LOG,Vimentin", "FL1 PEAK LOG,TIME1,TLSW,TMSW,Elapsed Time,AcqTime,Event Time"),
        ("Comp-PE-A,<APC-A>,FITC-A", "PE-A,PE-H,Comp-PE-H,APC-A"),
        ("142Nd_CD19,154Sm_DNAM-1,160Gd_BCL2", "102Pd_BC1,140Ce_Bead,191Ir_DNA1,195Pt_Viability"),
        ("CD3,Ki67,DNA-PK,p38", "Event_length,BC1,DNA2,Cisplatin,I127Di,138Ba,beadDist"),
        ("Nd142Di,Sm154Di", "Time,Pd102Di,Ce140Di,Ir191Di"),
    ],
)
def test_only_markers_are_mapped_by_default(markers, others):
    names = f"{markers},{others}".split(",")
    assert np.array(names)[usual_features(names, names)].tolist() == markers.split(",")


def test_a_mass_channel_that_is_added_is_transformed_too(tmp_path):
    counts, stains = RNG.poisson(40, (50, 3)), {"$P1S": "CD19", "$P2S": "DNA1"}
    path = write(tmp_path / "a.fcs", counts, ["Nd142Di", "Ir191Di", "Dy161Di"], stains)
    assert read(path).preparation.features == ["CD19"]
    assert_allclose(5 * np.sinh(read(path, columns="CD19,DNA1").X), counts[:, :2])


def test_the_cofactor_suits_the_range(tmp_path):
    def cofactor(source, **options):
        return prepared(source, **options)[2].cofactor_

    path, dim = tmp_path / "a.fcs", np.abs(SIGNAL) / 50
    logged = {f"$P{n}E": "4,1" for n in (1, 2, 3)}
    assert cofactor(write(path, dim, MARKERS, logged, "<u2")) == 5
    assert cofactor(write(path, dim, MARKERS)) == 5
    assert cofactor(path, cofactor=2) == 2
    assert cofactor(write(path, RNG.normal(50, 60, (300, 3)), MARKERS)) == 150
    assert cofactor(Table(pl.DataFrame(dim, MARKERS)), recipe="cytometry") == 5
    assert cofactor(Table(pl.DataFrame(SIGNAL, MARKERS)), recipe="cytometry") == 150
    with pytest.raises(ValueError, match=r"may be channel numbers.*cofactor"):
        read(write(path, 250 + 120 * EXPECTED, MARKERS, dtype="<u2"))
    with pytest.raises(ValueError, match="already transformed"):
        read(write(path, EXPECTED, MARKERS), cofactor=5)


@pytest.mark.parametrize("name", ["SampleID", "Donor", "Pseudo"])
def test_stray_events_and_added_columns_do_not_make_a_file_raw(tmp_path, name):
    values = EXPECTED.astype("f4")
    values[[3, 70, 200], 1] = 23.5, 41, 9e4
    added = np.arange(300) % 40 + 0.5 * (name == "Pseudo")
    keywords = {"$SPILLOVER": spill_text(SPILL)}
    path = write(tmp_path / "a.fcs", np.c_[values, added], [*CHANNELS[2:], name], keywords)
    assert_array_equal(read(path).X, values)


@pytest.mark.parametrize("stains", [[], ["CD3", "CD19", "CD14"]])
def test_markers_are_matched_across_raw_and_compensated_copies(tmp_path, stains):
    raw = CHANNELS[2:]
    done = [f"Comp-{name}" for name in raw]
    forms = (SIGNAL @ SPILL, raw), (np.c_[SIGNAL @ SPILL, SIGNAL], raw + done), (SIGNAL, done)
    keywords = {f"$P{n}S": stain for n, stain in enumerate(2 * stains, 1)}
    keywords["$SPILLOVER"] = spill_text(SPILL)
    paths = [write(tmp_path / f"{n}.fcs", *form, keywords) for n, form in enumerate(forms)]
    preparations = [read(path).preparation for path in paths]
    if stains:  # A model of a file in which the stains were repeats.
        names = [f"{stain} ({channel})" for stain, channel in zip(stains, done, strict=True)]
        preparations.append(replace(preparations[1], features=names, columns=names))
    for preparation, path in product(preparations, paths):
        assert_allclose(preparation.matrix(read_fcs(path, ReadOptions())), EXPECTED, atol=1e-4)


def test_the_transformer_gives_a_row_the_same_bits_in_any_batch():
    raw = SIGNAL @ SPILL
    recipe = CytometryRecipe(spillover=SPILL).fit(raw)
    assert_allclose(whole := recipe.transform(raw), EXPECTED, atol=1e-10)
    for size in 1, 7:
        batches = [recipe.transform(raw[row : row + size]) for row in range(0, len(raw), size)]
        assert_array_equal(np.vstack(batches), whole)


def test_the_transformer_follows_scikit_learn():
    check_estimator(CytometryRecipe(), on_skip=None)
