import zipfile

import numpy as np
import polars as pl
import pytest
from scipy.spatial.distance import cdist

import steermap as sm
from steermap.groups import phrases
from steermap.groups.naming import described_rows, group_words

GROUPS = np.repeat([0, 1, 2], 60)
X = np.random.default_rng(0).normal(size=(180, 3)) + 20 * np.eye(3)[GROUPS]
# Three topics, and the words of that language that surround them in every group.
LANGUAGES = {
    "English": (" ", "exchange rate|direct debit|proof of identity", "hello kindly help today"),
    "German": (" ", "überweisung|neue karte|gebühr", "ich die und bitte nicht meine"),
    "Hindi": (" ", "विनिमय दर|क्रेडिट कार्ड|शुल्क", "मेरा है क्या में नहीं"),
    "Arabic": (" ", "سعر الصرف|بطاقة|رسوم", "في من هل على لماذا"),
    "Korean": (" ", "환율|신용 카드|수수료", "저는 어떻게 있나요 제가"),
    "Chinese": ("", "汇率|信用卡|手续费", "我的 请问 为什么 怎么 了 吗"),
    "Japanese": ("", "為替レート|カード|手数料", "私の です は 何 を 教えて"),
    "Thai": ("", "ค่าธรรมเนียม|บัตรเครดิต|โอนเงิน", "ฉัน ของ ทำไม ได้ ครับ ช่วย"),
    "emoji": ("", "👍🏽|👩‍💻|🇫🇷", "😀 🎉 🙏 ✨"),
}


def written(topics, fillers="hello kindly help today", space=" ", seed=0):
    """Each text holds a form of its group's topic, at a random place among fillers."""
    rng, texts = np.random.default_rng(seed), []
    for group in GROUPS:
        words = rng.choice(fillers.split(), 4).tolist()
        words.insert(rng.integers(5), rng.choice(topics.split("|")[group].split("/")))
        texts.append(space.join(words))
    return texts


def terms(texts, groups=GROUPS):
    return group_words(groups, pl.Series(texts, dtype=pl.String))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("language", LANGUAGES)
def test_the_topic_is_found_whole_and_alone_in_any_script(language, seed):
    space, topics, fillers = LANGUAGES[language]
    assert terms(written(topics, fillers, space, seed)) == [[each] for each in topics.split("|")]


def test_forms_of_one_word_are_not_repeated():
    found = terms(written("currency/currencies|verify/verification|transfer/transaction"))
    assert [len(own) for own in found] == [1, 1, 2]
    assert terms(written("top-up/Top up|fee|pin"))[0] == ["top up"]


def test_what_one_person_wrote_names_nothing_even_if_it_was_sent_again():
    texts = written("refund|fee|pin")[:120] + ["Ada Quill, Elm Street. Ada Quill!"] * 5
    texts += ["pin lost", "pin blocked", "forgot pin", "pin?"]
    assert terms(texts, GROUPS[:129])[2] == ["pin"]


def test_groups_that_write_alike_have_no_terms():
    rng = np.random.default_rng(0)
    words = [f"word{number}" for number in range(10)]
    assert terms([" ".join(rng.choice(words, 5)) for _ in GROUPS]) == [[], [], []]


@pytest.mark.parametrize("blank", [None, "", " \n", "?! 123", pytest.param("x" * 2000, id="long")])
def test_texts_without_words_give_no_terms(blank):
    assert terms([blank] * 180) == [[], [], []]
    long = [text + " and" * 500 for text in written("refund|fee|pin")[:120]]
    assert [own[:1] for own in terms(long + [blank] * 60)] == [["refund"], ["fee"], []]


def test_a_sample_gives_the_same_terms_in_any_row_order(monkeypatch):
    monkeypatch.setattr(phrases, "_READ_CHARACTERS", 1)
    texts = np.array(written("ant/bee/cow|dog/elk/fox|gnu/hen/owl"))
    orders = [np.random.default_rng(seed).permutation(180) for seed in range(3)]
    assert all(terms(texts))
    assert all(terms(texts[order], GROUPS[order]) == terms(texts) for order in orders)


def test_levels_nest_and_recover_planted_families():
    rng, leaves = np.random.default_rng(0), np.repeat(np.arange(9), 70)
    data = rng.normal(size=(630, 12)) + np.c_[12 * np.eye(9)[leaves], 40 * np.eye(3)[leaves // 3]]
    families = np.array(["bird", "fish", "tree"])[leaves // 3]
    texts = [
        f"{families[row]}, kind{'abcdefghi'[leaf] * 3}, {row}" for row, leaf in enumerate(leaves)
    ]
    found = sm.clusters(data, texts)
    coarse, own, fine = found.levels
    assert [len(set(level.names)) for level in found.levels] == [3, 9, 27]
    assert own.names == found.names and found.cut(3).n_found == 9
    assert found.table["parent_name"].str.head(4)[found.labels].to_list() == families.tolist()
    assert found.table["parent"][found.labels].to_list() == coarse.labels.tolist()
    for cluster, children in enumerate(found.table["child_names"]):
        held = np.unique(fine.labels[found.labels == cluster])
        assert children.split("; ") == [fine.names[each] for each in held]
    finest = found.cut(27)
    assert finest.table["grandparent"][finest.labels].to_list() == coarse.labels.tolist()
    without_texts = sm.clusters(data)
    assert np.array_equal(without_texts.levels[0].labels, coarse.labels)
    assert "parent" not in without_texts.table


def test_typical_rows_are_those_nearest_to_the_mean():
    found = sm.clusters(X, [None] * 180)
    assert found.names == ["cluster 0", "cluster 1", "cluster 2"]
    for cluster, typical in enumerate(found.table.select("^typical_row.*$").rows()):
        rows = np.flatnonzero(found.labels == cluster)
        distances = cdist(X[rows].mean(axis=0, keepdims=True), X[rows])[0]
        assert list(typical) == rows[np.argsort(distances)[:3]].tolist()


def test_typical_texts_differ_stay_text_and_stay_out_of_the_model(tmp_path):
    forms = ["=1+1 owes me", "=1+1  OWES me!", "", "quite another matter " * 30]
    table = pl.DataFrame(X).with_columns(note=pl.Series(forms * 45))
    table.write_csv(tmp_path / "t.csv")
    result = sm.analyze(sm.read(tmp_path / "t.csv", text="note"), method="pca")
    result.write(tmp_path / "out")
    for row in pl.read_csv(tmp_path / "out/clusters.csv").to_dicts():
        formula, long = sorted([row["typical_text_1"], row["typical_text_2"]])
        assert formula.startswith("'=1+1") and len(long) == 300 and row["typical_text_3"] is None
        assert table["note"][row["typical_row_1"]][:4] in row["typical_text_1"]
    (model,) = (tmp_path / "out").glob("model*")
    with zipfile.ZipFile(model) as saved:
        held = b"".join(map(saved.read, saved.namelist()))
    assert not any("matter".encode(encoding) in held for encoding in ("utf-8", "utf-32-le"))


def test_many_groups_share_a_sample_that_stands_for_all_their_rows():
    sizes = [5, 200, *[4000] * 198]
    groups = np.repeat(np.arange(200), sizes)
    rows, weights = described_rows(groups)
    taken = np.bincount(groups[rows])
    assert len(rows) < 101_000 and taken[:2].tolist() == [5, 200] and taken[2:].min() > 400
    np.testing.assert_allclose(taken * weights, sizes)
