"""No output holds an excluded, hidden or unnamed private column, nor a path of the machine."""

import base64
import re
import zipfile
import zlib
from contextlib import suppress
from pathlib import Path

import numpy as np
import openpyxl
import polars as pl
import pytest
from PIL import Image

import steermap as sm
from steermap.cli import main

N = 60
WORDS = ["the", "patient", "said", "that", "pain", "was", "worse", "after", "lunch", "today"]
SALARIES = 54321.125 + 1000 * np.arange(N) ** 1.5


def unpacked(content):
    """Return the bytes, and those of every packed array that they hold."""
    parts = [content]
    for planes in re.findall(rb'"planes": (\[.*?\])', content):
        planes = [zlib.decompress(base64.b64decode(p)) for p in re.findall(rb'"(.*?)"', planes)]
        parts.append(np.column_stack([np.frombuffer(p, np.uint8) for p in planes]).tobytes())
    return b"\n".join(parts)


def content_of(folder):
    parts = []
    for file in filter(Path.is_file, folder.rglob("*")):
        parts.append(unpacked(file.read_bytes()))
        with suppress(zipfile.BadZipFile), zipfile.ZipFile(file) as archive:
            parts += map(archive.read, archive.namelist())
    assert parts
    return b"\n".join(parts)


def marks_in(content):
    """A marked text has the form zq + mark + zq, as NumPy or as UTF-8 writes it."""
    marks = {
        mark.decode() for mark in re.findall(rb"zq([a-z]{4,9})zq", content.replace(b"\0", b""))
    }
    forms = SALARIES[7].tobytes(), np.float32(SALARIES[7]).tobytes(), b"54321.125"
    return marks | ({"salary"} if any(form in content for form in forms) else set())


def random_table(rng, folder, first_row=0):
    def sentences(mark):
        return [" ".join([*rng.choice(WORDS, 6), f"zq{mark}zq"]) for _ in range(N)]

    def letters():
        return "".join(rng.choice(list("abcdefgh"), 8))

    rows = range(first_row, first_row + N)
    photos = [folder / f"zqphotozq{row}.png" for row in rows]
    for photo in photos:
        Image.new("L", (2, 2)).save(photo)
    columns = {name: rng.normal(size=N) + 5 * (np.arange(N) % 2) for name in "abcd"} | {
        "kind": ["ash", "elm"] * (N // 2),
        "contact": [f"zqemailzq{row}@example.org" for row in rows],
        "who": [f"{letters()} zqpersonzq" for _ in rows],
        "story": sentences("story"),
        "photo": list(map(str, photos)),
        "patient_id": [f"zqcodezq{row}" for row in rows],
        "text": sentences("text"),
        "diagnosis": rng.choice(["zqillnesszq", "none found"], N),
        "salary": SALARIES,
        "wanted": sentences("kept"),
    }
    return pl.DataFrame(columns).select(rng.permutation(list(columns)).tolist())


def write(table, path, hidden):
    if path.suffix != ".xlsx":
        return getattr(table, f"write_{path.suffix[1:]}")(path)
    sheet = (book := openpyxl.Workbook()).active
    for row in table.columns, *table.rows():
        sheet.append(row)
    for cell in sheet[1]:
        sheet.column_dimensions[cell.column_letter].hidden = cell.value in hidden
    return book.save(path)


@pytest.fixture
def home(tmp_path, monkeypatch):
    # The figure is pixels, which no search can read, and takes most of a run's time.
    monkeypatch.setattr("steermap.api.result.Analysis._write_figures", lambda *_: None)
    monkeypatch.setattr("steermap.cli.comparing.write_comparison_images", lambda *_: None)
    (home := tmp_path / "zqfolderzq" / "work").mkdir(parents=True)
    return home


def run(line, output):
    assert main([*line.split(), "-o", str(output)]) == 0
    return content_of(output)


@pytest.mark.parametrize(("seed", "suffix"), list(enumerate(["csv", "parquet", "xlsx"])))
def test_every_command_writes_only_the_marks_that_were_kept(home, seed, suffix):
    rng, secret = np.random.default_rng(seed), ["patient_id", "text", "diagnosis", "salary"]
    old, new, model = home / f"old.{suffix}", home / f"new.{suffix}", home / "map"
    write(random_table(rng, home), old, secret)
    write(random_table(rng, home, N), new, secret)
    flags = "--label kind" + f" --exclude {','.join(secret)}" * (suffix != "xlsx")
    tsne = "--method tsne --set perplexity=10 --set max_iter=250"
    lines = {
        "map": f"map {old} {flags} {tsne}",
        "like": f"map {old} {flags} {tsne} --like {model}",
        "sample": f"map {old} {flags} --method pca --fit-sample 40",
        "assess": f"assess {old} {flags} --map {model / 'map.csv'}",
        "compare": f"compare {old} {flags} --methods pca",
        "apply": f"apply {model} {new} --report",
        "update": f"update {model} {new}",
    }
    for name, line in lines.items():
        content = run(f"{line} --keep wanted", home / name)
        assert marks_in(content) == {"kept"}, name
        assert b'"sheets"' not in content


def test_the_search_finds_each_mark_that_is_asked_for(home):
    random_table(np.random.default_rng(0), home).write_csv(home / "t.csv")
    content = run(
        f"map {home}/t.csv --method pca --columns a,b --keep * --images photo", home / "o"
    )
    expected = {"email", "person", "story", "photo", "folder", "code", "text", "illness", "salary"}
    assert marks_in(content) == expected | {"kept"}
    assert b'"sheets"' in content


def test_the_summary_and_the_widget_list_what_they_hold(home):
    table = random_table(np.random.default_rng(0), home).drop("salary")
    result = sm.analyze(table, method="pca", label="kind", keep="wanted", exclude="diagnosis")
    page = result.explore()._page
    assert marks_in(unpacked(page.encode())) == {"code", "text", "kept"}
    for view in page, repr(result):
        assert "the features, patient_id, kind, text, wanted" in view


def test_new_rows_may_exclude_more_but_never_less(home, capsys):
    table = random_table(np.random.default_rng(0), home).drop("salary")
    table.write_csv(path := home / "t.csv")
    run(f"map {path} --method pca --exclude diagnosis,contact", home / "map")
    apply = f"apply {home / 'map'} {path} --report"
    assert marks_in(run(f"{apply} --keep diagnosis", home / "all")) == {"code", "text"}
    assert marks_in(run(f"{apply} --exclude text,patient_id,contact", home / "none")) == set()
    for flags, cause in ("--id contact", "keeps out of every"), ("--exclude a", "made from 'a'"):
        assert main([*f"{apply} {flags} -o {home / 'no'}".split()]) != 0
        assert cause in " ".join(capsys.readouterr().err.split())


def test_an_unread_image_is_named_without_its_folder(home):
    X = np.random.default_rng(0).normal(size=(N, 3))
    page = sm.report(X, X[:, :2], images=[str(home / "gone.png")] * N)
    assert "gone.png" in page.html
    assert marks_in(page.html.encode()) == set()
