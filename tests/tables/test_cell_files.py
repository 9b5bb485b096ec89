"""The forms that single-cell files take: parts of AnnData, 10x names, and Matrix Market numbers."""

import gzip
from pathlib import Path

import anndata
import h5py
import numpy as np
import pytest
import scanpy as sc
import zarr
from numpy.testing import assert_array_equal
from scipy import io, sparse

import steermap as sm
from steermap.model_file.saving import bundle, write_model
from steermap.tables.formats.detection import read_table
from steermap.tables.options import ReadOptions

rng = np.random.default_rng(0)
COUNTS = rng.poisson(rng.lognormal(1, 1, (3, 30))[np.arange(48) % 3]).astype(np.float32)
GENES = [f"g{number}" for number in range(30)]


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def cells(X=COUNTS):
    adata = anndata.AnnData(X.copy())
    adata.var_names = GENES
    return adata


def saved(adata, name="cells.h5ad"):
    adata.write_h5ad(name)
    return name


def assert_counts(data, counts=COUNTS, names=GENES):
    assert data.originals.names == names
    assert_array_equal(data.X, sm.CountsRecipe().fit_transform(counts))


@pytest.mark.parametrize("form", [saved, lambda adata: adata])
def test_one_type_of_feature_is_read(form):
    adata = cells()
    adata.var["feature_types"] = ["Gene Expression"] * 24 + ["Antibody Capture"] * 6
    assert_counts(sm.read(form(adata)), COUNTS[:, :24], GENES[:24])
    assert_counts(sm.read(form(adata), use_rep="antibody capture"), COUNTS[:, 24:], GENES[24:])


@pytest.mark.parametrize("form", [saved, lambda adata: adata])
def test_raw_is_read_with_its_own_genes(form):
    adata = cells()
    adata.raw = adata.copy()
    adata = adata[:, :10].copy()
    sc.pp.scale(adata)
    assert_counts(sm.read(form(adata), use_rep="raw"))
    with pytest.raises(ValueError, match="use_rep='raw'"):
        sm.read(form(adata), recipe="counts")
    adata.X = None
    assert_counts(sm.read(form(adata)))


def test_a_placeholder_for_x_is_no_matrix():
    adata = cells()
    adata.raw = adata.copy()
    with h5py.File(path := saved(adata), "r+") as file:
        anndata.io.write_elem(file, "X", None)
    assert_counts(sm.read(path))


@pytest.mark.filterwarnings("ignore")
def test_zarr_in_the_old_layout():
    cells().write_zarr("old.zarr")
    root = zarr.open_group("old.zarr", mode="r+", use_consolidated=False)
    root.attrs.put({})
    zarr.consolidate_metadata("old.zarr")
    assert_counts(sm.read("old.zarr"))


def test_the_graphs_representation_is_the_default_and_genes_describe_it():
    adata = cells()
    adata.obsm = {"X_pca": rng.normal(size=(48, 5)), "X_scVI": rng.normal(size=(48, 4))}
    adata.uns["neighbors"] = {"params": {"use_rep": "X_scVI"}}
    data = sm.read(saved(adata))
    assert_array_equal(data.X, adata.obsm["X_scVI"])
    assert data.originals.names == GENES


@pytest.mark.parametrize("has_loadings", [True, False])
@pytest.mark.parametrize("key", ["X_pca", "X_pca_harmony"])
def test_components_on_other_axes_are_refused(has_loadings, key):
    reference, query = cells(np.log1p(COUNTS[:30])), cells(np.log1p(COUNTS[28:]))
    for adata in reference, query:
        sc.pp.pca(adata, 5)
        adata.obsm[key] = adata.obsm["X_pca"]
        adata.varm = adata.varm if has_loadings else {}
    data = sm.read(saved(reference), use_rep=key)
    with Path("m.steermap").open("w+b") as file:
        write_model(bundle(sm.PCA().fit(data.X), None, data.preparation), file)
    with pytest.raises(ValueError, match="another PCA"):
        sm.apply("m.steermap", saved(query), "placed.csv")
    for same in reference, reference[:7, ::-1].copy():
        assert sm.apply("m.steermap", saved(same), "placed.csv") == same.n_obs


def write_tenx(matrix, barcodes, features, lines=GENES):
    Path(matrix).parent.mkdir(parents=True, exist_ok=True)
    io.mmwrite(matrix, sparse.coo_array(COUNTS.T.astype(int)))
    Path(barcodes).write_text("".join(f"cell{number}\n" for number in range(48)))
    text = "\n".join([*lines, ""]).encode()
    Path(features).write_bytes(gzip.compress(text) if features.endswith(".gz") else text)


@pytest.mark.parametrize(
    "names",
    [
        ("run/matrix_day3.mtx", "run/barcodes_day3.tsv", "run/features_day3.tsv.gz"),
        ("run/left_matrix.mtx", "run/left_barcodes.tsv", "run/study_features.tsv"),
        ("run/hg19/matrix.mtx", "run/hg19/barcodes.tsv", "run/hg19/genes.tsv"),
    ],
)
def test_the_names_of_10x_files(names):
    write_tenx(*names)
    for source in "run", names[0]:
        assert_counts(data := sm.read(source))
        assert data.ids[1] == "cell1"


def test_peaks_are_named_by_their_place():
    peaks = [f"chr1\t{start}\t{start + 1}" for start in range(30)]
    write_tenx("run/matrix.mtx", "run/barcodes.tsv", "run/peaks.bed", peaks)
    assert_counts(sm.read("run"), names=[f"chr1:{start}-{start + 1}" for start in range(30)])


def test_several_genomes_are_listed():
    for genome in "run/hg19", "run/mm10":
        write_tenx(f"{genome}/matrix.mtx", f"{genome}/barcodes.tsv", f"{genome}/genes.tsv")
    with pytest.raises(ValueError, match=r"hg19.*mm10"):
        sm.read("run")


def market(value):
    header = "%%MatrixMarket matrix coordinate real general\n% made, by hand\n2 2 2\n"
    Path("m.mtx").write_text(f"{header}1 1 {value}\n2 2 4.6d-01\n")
    return read_table("m.mtx", ReadOptions()).matrix.toarray()


def test_fortran_exponents_are_read():
    assert market("1.5D+02").tolist() == [[150, 0], [0, 0.46]]


@pytest.mark.parametrize("value", ["1,5", "1.5x", "1.5+102", "1 500", "1.5.2", "1e", "0x1F"])
def test_nothing_after_a_number_is_ignored(value):
    with pytest.raises(ValueError, match="the line '1 1 "):
        market(value)
