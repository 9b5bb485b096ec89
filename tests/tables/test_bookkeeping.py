"""Numbers that keep a table in order are no features."""

import numpy as np
import polars as pl
import pytest

import steermap as sm

N = 60
rng = np.random.default_rng(0)
NUMBERS = pl.DataFrame(rng.normal(size=(N, 3)), schema=list("abc"))
CODES = pl.Series(rng.integers(1, 9, N))


def features(source, **options):
    return sm.read(source, **options).preparation.features


def test_the_counters_of_cellprofiler():
    names = ["ImageNumber", "ObjectNumber", "Number_Object_Number", "Parent_Nuclei"]
    names += ["Metadata_Well", "Location_Center_X", "AreaShape_Center_Y", "AreaShape_Area"]
    assert features(NUMBERS.with_columns(**dict.fromkeys(names, CODES))) == [*"abc", names[-1]]
    assert "Parent_age" in features(NUMBERS.with_columns(Parent_age=CODES))


def test_the_intensities_of_maxquant():
    table = NUMBERS.rename(lambda name: f"LFQ intensity {name}")
    ids = pl.Series("Protein IDs", [f"P{row};Q{row}" for row in range(N)])
    data = sm.read(table.select(ids, pl.all(), Score=CODES, id=pl.int_range(N)))
    assert (data.preparation.features, data.preparation.id) == (table.columns, "Protein IDs")


def test_one_list_leaves_its_column_out():
    assert features(NUMBERS.with_columns(n=CODES.cast(pl.String).scatter(5, "6;2"))) == [*"abc"]


def test_a_named_index_in_feather(tmp_path):
    NUMBERS.with_columns(plot=CODES).to_pandas().set_index("plot").to_feather(
        tmp_path / "t.feather"
    )
    assert features(tmp_path / "t.feather") == [*"abc"]


def test_a_partition_is_a_feature_only_if_it_is_named(tmp_path):
    NUMBERS.with_columns(shard=CODES).to_pandas().to_parquet(tmp_path, partition_cols=["shard"])
    assert features(tmp_path) == [*"abc"]
    assert features(tmp_path, columns="a,shard") == ["a", "shard"]
    assert len(sm.read(tmp_path, label="shard").labels.classes) == 8


def test_class_numbers_only_colour_the_map():
    data = sm.read(NUMBERS.with_columns(cluster=CODES))
    assert (data.preparation.features, data.kept.columns) == ([*"abc"], ["cluster"])


@pytest.mark.parametrize("options", [{}, {"text": "review"}])
def test_texts_are_not_mapped_by_their_ratings(options, text_model):
    reviews = [f"the kettle boils water in {row} seconds" for row in range(N)]
    table = pl.DataFrame({"review": reviews, "rating": CODES, "length": CODES.reverse()})
    assert features(table, **options) == ["review"]
    assert features(table, columns="rating,length", **options) == ["rating", "length"]


def test_fractions_under_an_empty_header_are_ambiguous(tmp_path):
    (path := tmp_path / "t.csv").write_text(NUMBERS.write_csv().removeprefix("a"))
    with pytest.raises(ValueError, match=r"no name.*holds fractions"):
        sm.read(path)
    assert (len(features(path, id=0)), len(features(path, columns="*"))) == (2, 3)
