"""From raw texts to vectors, a map, and new rows on it."""

import json
import shutil
import zipfile

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.pipeline import make_pipeline

import steermap as sm
from steermap.cli import main
from steermap.preprocessing import text_models, texts
from steermap.preprocessing.texts import TextEmbedder

THINGS = ["card", "parcel", "refund", "password", "invoice", "kettle"]
FORMS = [
    "Where is my {}?",
    "I still wait for the {}, and nobody answers",
    "Please, if you can, send the {} again",
    '=the "{}" never came to my house',
    "Is there any news of that {} today",
]
TEXTS = [form.format(thing) for thing in THINGS for form in FORMS]
N = len(TEXTS)
TICKETS = pl.DataFrame({"body": TEXTS, "stars": np.arange(N) % 5, "kind": np.repeat(THINGS, 5)})
FRACTIONS = np.random.default_rng(0).normal(size=(3, N))


def letters(items):
    return HashingVectorizer(analyzer="char", n_features=16).transform(items)


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("STEERMAP_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def test_vectors_are_those_of_sentence_transformers(text_model, shared_data):
    stored = pl.read_parquet(shared_data / "tables" / "banking77_train.parquet")[::400]
    expected = np.array(stored["embedding"].to_list())
    np.testing.assert_allclose(TextEmbedder().transform(stored["text"]), expected, atol=3e-3)


def test_a_text_has_one_vector_in_any_batch(text_model, empty_cache):
    together = TextEmbedder().transform(TEXTS)
    shutil.rmtree(empty_cache)
    alone = np.vstack([TextEmbedder("all-MiniLM-L6-v2").transform([text]) for text in TEXTS])
    np.testing.assert_array_equal(together, alone)


def test_a_second_run_embeds_nothing_and_no_text_is_stored(text_model, empty_cache, monkeypatch):
    first = make_pipeline(TextEmbedder()).fit_transform(TEXTS)
    monkeypatch.delattr(texts, "encode")
    np.testing.assert_array_equal(TextEmbedder().transform(TEXTS[::-1]), first[::-1])
    (file,) = empty_cache.glob("*/*")
    assert b"password" not in file.read_bytes()


def test_a_damaged_cache_costs_only_time(text_model, empty_cache):
    first = TextEmbedder().transform(TEXTS[:2])
    next(empty_cache.glob("*/*")).write_bytes(b"not a database" * 99)
    with pytest.warns(UserWarning, match="cache of vectors cannot be used"):
        np.testing.assert_array_equal(TextEmbedder().transform(TEXTS[:2]), first)


def test_long_texts_are_counted_in_every_run(text_model):
    for _ in range(2):
        with pytest.warns(UserWarning, match="cut 2 texts short.* 256 tokens"):
            X = TextEmbedder().transform(["word " * 254, "word " * 255, "word " * 10**6])
        np.testing.assert_array_equal(X[0], X[2])


def test_an_unknown_script_is_placed_by_its_spelling(text_model):
    thai = ["บัตรของฉันอยู่ที่ไหน", "บัตรของฉันอยู่ที่ไหนครับ", "วันนี้อากาศดีมาก"]
    with pytest.warns(UserWarning, match="script of 3 texts.*multilingual"):
        card, same, weather = TextEmbedder().transform(thai)
    assert 0.99 > card @ same > 0.8 > 0.5 > card @ weather


def test_empty_texts_are_blank_rows(text_model):
    with pytest.warns(UserWarning, match="the text is empty in 3 rows"):
        data = sm.read(pd.Series([*TEXTS, "", None, " "]))
    assert np.isfinite(data.X).all()
    assert np.flatnonzero(data.blank_rows).tolist() == [N, N + 1, N + 2]


@pytest.mark.parametrize(
    ("table", "options", "features"),
    [
        (TICKETS, {}, ["body"]),
        (TICKETS.with_columns(price=FRACTIONS[0]), {}, ["body"]),
        (TICKETS.with_columns(title=pl.col("body").str.head(16)), {}, ["body"]),
        (TICKETS.with_columns(body=pl.col("body") + " from ann@example.org"), {}, ["body"]),
        (TICKETS.select(comment="body"), {}, ["comment"]),
        (TICKETS.select(text="kind"), {}, ["text"]),
        (TICKETS.rename({"body": "notes"}), {"embed": "NOTES"}, ["notes"]),
        (TICKETS.rename({"body": "notes"}), {}, ["stars"]),
        (TICKETS, {"exclude": "body"}, ["stars"]),
        (TICKETS, {"columns": "stars"}, ["stars"]),
        (TICKETS.with_columns(vector=FRACTIONS.T), {}, ["vector"]),
        (TICKETS.hstack(pl.DataFrame(FRACTIONS.T, [*"abc"])), {}, ["stars", *"abc"]),
    ],
)
def test_only_a_table_of_texts_is_embedded(table, options, features, text_model):
    assert sm.read(table, **options).preparation.features == features


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (TICKETS.with_columns(answer="body"), {}, "several columns hold texts"),
        (TICKETS.with_columns(a=FRACTIONS[0], b=FRACTIONS[1]), {}, "texts and measurements"),
        (TICKETS, {"embed": "body", "exclude": "body"}, "keeps out of every result"),
        (TICKETS, {"embed": "body", "columns": "stars"}, "one or the other"),
        (TICKETS, {"embedder": lambda items: [[1.0]]}, "a vector of numbers for each"),
        (TICKETS.select("stars"), {"embedder": letters}, "needs a column"),
        (TICKETS.with_columns(body=pl.lit("")), {"embed": "body"}, "is empty"),
    ],
)
def test_a_doubt_or_a_mistake_is_named(table, options, message):
    with pytest.raises(ValueError, match=message):
        sm.read(table, **options)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("lines.txt", "\n".join(TEXTS)),
        ("quoted.csv", TICKETS.select("body").write_csv()),
        ("bare.csv", "\r\n".join(["customer message", *TEXTS, ""])),
        ("titled.csv", "\n".join(["Tickets of May", "", "body", *TEXTS])),
        ("headless.csv", "\n".join(TEXTS)),
        ("table.txt", TICKETS.write_csv()),
        ("table.tsv", TICKETS.write_csv(separator="\t")),
    ],
    ids=lambda value: value[:9],
)
def test_files_of_texts_are_read_whole(name, content, tmp_path):
    (tmp_path / name).write_bytes(content.encode())
    assert sm.read(tmp_path / name, embedder=letters).text.to_list() == TEXTS


def test_a_table_with_bare_commas_is_not_taken_for_lines(tmp_path):
    (tmp_path / "t.txt").write_text(TICKETS.select("kind", "body").write_csv(quote_style="never"))
    with pytest.raises(ValueError, match="cells"):
        sm.read(tmp_path / "t.txt", embedder=letters)


def test_a_list_holds_texts_unless_it_names_files():
    result = sm.analyze(TEXTS, TICKETS["kind"], embedder=letters, method="pca")
    np.testing.assert_allclose(result.data.X, letters(TEXTS).toarray(), rtol=1e-6)
    with pytest.raises(FileNotFoundError):
        sm.read(["week 1.csv", "week 2.csv"])


def test_paths_of_images_are_embedded_and_stay_out_of_the_results():
    table = pl.DataFrame({"file": [f"/home/ann/{row}.png" for row in range(N)]})
    data = sm.read(table, embed="file", embedder=letters)
    assert (data.X.shape, data.text, data.kept.width) == ((N, 16), None, 0)


def test_a_function_must_be_given_again(tmp_path):
    sm.analyze(TICKETS, embedder=letters, method="pca").write(tmp_path)
    TICKETS.write_csv(new := tmp_path / "new.csv")
    job = tmp_path / "model.steermap", new, tmp_path / "placed.csv"
    with pytest.raises(ValueError, match="embedded by a function"):
        sm.apply(*job)
    with pytest.raises(ValueError, match="vectors of 2 numbers"):
        sm.apply(*job, embedder=lambda items: np.ones((len(items), 2)))
    sm.apply(*job, embedder=letters)
    placed, mapped = (pl.read_csv(tmp_path / name)["map_1"] for name in ("placed.csv", "map.csv"))
    np.testing.assert_allclose(placed, mapped, atol=1e-4)


def test_the_commands_take_raw_texts(text_model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    TICKETS[:-4].write_csv("old.csv")
    TICKETS[-4:].write_csv("new.csv")
    (tmp_path / "one.txt").write_text(TEXTS[-1])
    assert main(["map", "old.csv", "-o", "out"]) == 0
    assert main(["apply", "out", "new.csv", "-o", "four.csv"]) == 0
    assert main(["apply", "out", "one.txt", "-o", "one.csv"]) == 0
    four, one = (pl.read_csv(name).select("map_1", "map_2") for name in ("four.csv", "one.csv"))
    assert four.row(-1) == one.row(0)
    assert main(["update", "out", "new.csv", "-o", "grown"]) == 0
    assert pl.read_csv("grown/map.csv")["body"].str.strip_prefix("'").to_list() == TEXTS


def test_a_folder_is_known_by_its_name_and_content(text_model, tmp_path):
    folder = shutil.copytree(text_model.folder, tmp_path / "private" / "mini")
    sm.analyze(TICKETS[:8], embedder=folder, method="pca").write(out := tmp_path / "out")
    with zipfile.ZipFile(out / "model.steermap") as archive:
        stored = b"".join(map(archive.read, archive.namelist()))
    assert b'"mini"' in stored
    assert not any(b"private/" in file.read_bytes() for file in out.iterdir())
    TICKETS[:2].write_csv(new := tmp_path / "new.csv")
    job = out / "model.steermap", new, tmp_path / "placed.csv"
    with pytest.raises(ValueError, match="a folder named 'mini'"):
        sm.apply(*job)
    assert sm.apply(*job, embedder=folder) == 2
    (folder / "1_Pooling").mkdir()
    (folder / "1_Pooling" / "config.json").write_text(json.dumps({"pooling_mode_cls_token": True}))
    with pytest.raises(ValueError, match="a different one"):
        sm.apply(*job, embedder=folder)


def test_a_model_file_downloads_nothing(text_model, tmp_path, monkeypatch):
    preparation = sm.read(TICKETS).preparation
    saved = preparation.to_dict()
    saved["options"]["embedder"] = "someone/else"
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.delattr(text_models, "_download")
    with pytest.raises(ValueError, match=r"not on this machine.*embedder='sentence-transformers/"):
        type(preparation).from_dict(saved).matrix(TICKETS)


def test_errors_say_what_to_do_without_a_network_or_the_extra(text_model, monkeypatch, tmp_path):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    with pytest.raises(ConnectionError, match="copy the model to a folder"):
        sm.read(TICKETS)
    monkeypatch.setattr(text_models, "find_spec", lambda name: None)
    with pytest.raises(ValueError, match=r"steermap\[text\]"):
        sm.read(TICKETS)
