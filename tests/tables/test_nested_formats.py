"""Files whose table lies inside something else: annotations, nested fields or further axes."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.io import savemat

import steermap as sm

pytestmark = pytest.mark.filterwarnings("error")

X = np.random.default_rng(0).normal(size=(12, 5)).round(3)
CLASSES = np.arange(12) % 3


def read(path, lines=None, **options):
    if lines is not None:
        path.write_text("\n".join(lines) + "\n")
    return sm.read(path, scale="none", **options)


def series_matrix(probes, sep):
    samples = [f'"GSM{n}"' for n in range(12)]
    rows = [
        ["!Series_title", '"A study"'],
        [],
        ["!Sample_characteristics_ch1", *(f'"dose: d{kind}"' for kind in CLASSES)],
        ["!Sample_channel_count", *['"1"'] * 12],
        ["!series_matrix_table_begin"],
        ['"ID_REF"', *samples],
        *([probe, *values] for probe, values in zip(probes, X.T, strict=True)),
        ["!series_matrix_table_end"],
    ]
    return [sep.join(map(str, row)) for row in rows]


@pytest.mark.parametrize("transpose", [False, True])
@pytest.mark.parametrize(("probes", "sep"), [("abcde", "\t"), ("93715", "\t"), ("abcde", ",")])
def test_a_series_matrix_has_a_row_for_each_sample(tmp_path, probes, sep, transpose):
    lines = series_matrix(probes, sep)
    data = read(tmp_path / "a.txt", lines, transpose=transpose, label="dose")
    assert_array_equal(data.X, X)
    assert (data.ids[3], data.preparation.features) == ("GSM3", list(probes))
    assert_array_equal(data.labels.codes, CLASSES)
    with pytest.raises(ValueError, match="cut short"):
        read(tmp_path / "a.txt", lines[:-2])


@pytest.mark.parametrize(
    ("header", "shape", "first_id"),
    [
        ([], lambda n, row: row, "0"),
        ([], lambda n, row: [row], "0"),
        ([], lambda n, row: [f"r{n}", *row], "r0"),
        ([], lambda n, row: [f"r{n}", row], "r0"),
        ([["name", *"abcde"]], lambda n, row: [f"r{n}", *row], "r0"),
        (
            [],
            lambda n, row: {
                "id": f"request{n}",
                "custom_id": f"r{n}",
                "response": {"status_code": 200, "body": {"data": [{"embedding": row}]}},
            },
            "r0",
        ),
    ],
)
def test_a_json_line_may_be_an_array_or_wrap_its_vector(tmp_path, header, shape, first_id):
    rows = [*header, *(shape(n, row) for n, row in enumerate(X.tolist()))]
    data = read(tmp_path / "a.jsonl", map(json.dumps, rows))
    assert_allclose(data.X, X, rtol=1e-6)
    assert data.ids[0] == first_id


def test_json_arrays_of_different_lengths_are_an_error(tmp_path):
    with pytest.raises(ValueError, match="differ in length"):
        read(tmp_path / "a.jsonl", ["[1, 2]", "[3, 4]", "[5]"])


@pytest.mark.parametrize("classes", [["EU", "NA", "SA"], ["-1", "0", "1"], ["None", "a", "nan"]])
def test_only_a_question_mark_is_a_missing_class_in_arff(tmp_path, classes):
    head = ["@relation r", "@attribute a numeric", f"@attribute class {{{','.join(classes)}}}"]
    rows = [f"{x},{classes[kind]}" for x, kind in zip(X[:, 0], CLASSES, strict=True)]
    labels = read(tmp_path / "a.arff", [*head, "@data", *rows, "0.5,?"]).labels
    assert list(map(str, labels.classes)) == classes
    assert_array_equal(labels.codes, [*CLASSES, -1])


@pytest.mark.parametrize("label", ["y", "labels", None])
@pytest.mark.parametrize("axis", [0, -1])
@pytest.mark.parametrize("shape", [(4, 3), (4, 4), (14, 14), (4, 4, 3)])
def test_a_stack_of_images_gives_a_row_for_each(tmp_path, shape, axis, label):
    images = np.random.default_rng(0).normal(size=(12, *shape))
    arrays = {"images": np.moveaxis(images, 0, axis)} | ({label: CLASSES} if label else {})
    savemat(path := tmp_path / "a.mat", arrays)
    assert_array_equal(read(path).X, images.reshape(12, -1))


def test_classes_show_which_way_a_matrix_lies_but_names_do_not(tmp_path):
    np.savez(path := tmp_path / "a.npz", X=X.T, labels=CLASSES)
    assert_array_equal(read(path).X, X)
    np.savez(path, X=X, labels=list("abcde"))
    assert_array_equal(read(path).X, X)


@pytest.mark.parametrize(("name", "keys"), [("nm", 400.5 + 2 * np.arange(12)), ("Gene", CLASSES)])
def test_numbers_that_name_the_features_are_no_sample(tmp_path, name, keys):
    rows = [[name, *"abcde"], *np.c_[keys, X].tolist()]
    data = read(tmp_path / "a.csv", (",".join(map(str, row)) for row in rows), transpose=True)
    assert_array_equal(data.X, X.T)
