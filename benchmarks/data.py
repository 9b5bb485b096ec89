"""The public data sets, by name, from a folder of .npz files."""

import gzip
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse
from sklearn.datasets import load_diabetes, load_digits
from sklearn.decomposition import PCA, TruncatedSVD
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import normalize, scale

import steermap as sm
from steermap.runtime.files import whole_file

FASHION = "fashion_pca50"
# Where Debian's dataset-fashion-mnist puts the images, if the data folder has no copy of them.
DEBIAN_IMAGES = Path("/usr/share/datasets/fashion-mnist")


def load(folder: Path, name: str, n_rows: int | None = None) -> tuple[Any, Any]:
    if name == "fashion_shifted":
        X, y = _shifted_fashion(folder)
    elif name == "fashion_blended":
        X, y = _blended_fashion(folder, n_rows or 10_000_000)
    elif name in _PREPARED:
        X, y = _PREPARED[name](folder)
    else:
        X, y = stored(folder, name)
    return X[:n_rows], np.array(y[:n_rows])


def _banking(folder: Path) -> tuple[Any, Any]:
    table = pl.read_parquet(folder / "tables" / "banking77_train.parquet")
    (vectors,) = [column for column in table if column.dtype.is_nested()]
    codes = np.unique(table["intent"], return_inverse=True)[1]
    return np.array(vectors.to_list(), np.float32), codes


def _dblp(folder: Path) -> tuple[Any, Any]:
    X, y = load(folder, "dblp_minilm")
    return X.astype(np.float32) / 400, y


def _news(folder: Path) -> tuple[Any, Any]:
    counts, y = load(folder, "20ng_sparse")
    weights = TfidfTransformer().fit_transform(counts)
    return normalize(TruncatedSVD(100, random_state=0).fit_transform(weights)), y


def _worm(folder: Path) -> tuple[Any, Any]:
    """Scaled to the median depth, logged, the 2,000 most variable genes, then 50 components."""
    counts, y = stored(folder, "worm_neuron_counts")
    counts = counts.toarray() if sparse.issparse(counts) else counts
    depths = counts.sum(axis=1, keepdims=True, dtype=np.float32)
    logged = np.log1p(counts * (np.median(depths) / depths))
    variable = np.argsort(logged.var(axis=0))[-2000:]
    return PCA(50, random_state=0).fit_transform(logged[:, variable]), y


def _genomes(folder: Path) -> tuple[Any, Any]:
    X, populations = load(folder, "genomes_pca50")
    return X, np.unique(populations, return_inverse=True)[1]


def _wine(folder: Path) -> tuple[Any, Any]:
    table = pl.read_csv(
        folder / "tables" / "winequality-red.csv", separator=";", infer_schema_length=None
    )
    table = table.unique(maintain_order=True)
    return scale(table.drop("quality").to_numpy()), table["quality"].to_numpy()


def _labelled(
    name: str, folder: Path, labels: str | None = None, **reading: Any
) -> tuple[Any, Any]:
    """The labelled rows of a table, as the command reads it."""
    tables = folder / "tables"
    data = sm.read(tables / name, labels=labels and tables / labels, **reading)
    return data.X[data.labels.known], data.labels.codes[data.labels.known]


_PREPARED: dict[str, Callable[[Path], tuple[Any, Any]]] = {
    "banking": _banking,
    "dblp": _dblp,
    "news": _news,
    "worm": _worm,
    "genomes": _genomes,
    "wine": _wine,
    "digits": lambda folder: load_digits(return_X_y=True),
    "beans": partial(_labelled, "Dry_Bean_Dataset.xlsx", label="Class"),
    "flowsom": partial(_labelled, "flowsom.fcs", labels="flowsom_gates.csv"),
    "pbmc": partial(_labelled, "pbmc68k_reduced.h5ad", label="bulk_labels"),
    "mice": partial(_labelled, "Data_Cortex_Nuclear.csv", label="class"),
    "penguins": partial(_labelled, "penguins.csv", label="species"),
    "diabetes": lambda folder: load_diabetes(return_X_y=True),
}


def stored(folder: Path, name: str) -> tuple[Any, Any]:
    path = folder / "arrays" / f"{name}.npz"
    stored = np.load(path)
    return stored["X"] if "X" in stored else sparse.load_npz(path).tocsr(), stored["y"]


def relabel(y: Any, how: str) -> Any:
    """ "true", "shuffled", or random classes: "even 3" or "skewed 3", each half the one before."""
    rng = np.random.default_rng(1)
    if how == "true":
        return y
    if how == "shuffled":
        return rng.permutation(y)
    shape, count = how.split()
    shares = (0.5 if shape == "skewed" else 1.0) ** np.arange(int(count))
    return rng.choice(int(count), len(y), p=shares / shares.sum())


def _fashion_images(folder: Path) -> tuple[Any, Any]:
    source = folder / "fashion-mnist" if (folder / "fashion-mnist").is_dir() else DEBIAN_IMAGES

    def read(kind: str, header: int) -> Any:
        files = [source / f"{part}-{kind}-ubyte.gz" for part in ("train", "t10k")]
        parts = [gzip.decompress(file.read_bytes())[header:] for file in files]
        return np.frombuffer(b"".join(parts), np.uint8)

    return read("images-idx3", 16).reshape(-1, 28, 28), read("labels-idx1", 8)


def _every_shift(folder: Path) -> tuple[Any, Any]:
    """50 principal components of every image in each of 25 shifts, by up to two pixels."""
    kept = Path(tempfile.gettempdir()) / "steermap-fashion-shifts.npy"
    images, labels = _fashion_images(folder)
    if not kept.exists():
        framed = np.pad(images, [(0, 0), (2, 2), (2, 2)])
        windows = np.lib.stride_tricks.sliding_window_view(framed, (28, 28), axis=(1, 2))

        def pixels(shift: Any, image: Any) -> Any:
            return windows[image, shift // 5, shift % 5].reshape(-1, 784).astype(np.float32) / 255

        pca = PCA(50, random_state=0).fit(pixels(*_drawn_shifts(20_000)))
        X = np.stack([pca.transform(pixels(shift, slice(None))) for shift in range(25)])
        with whole_file(kept) as temporary, temporary.open("wb") as file:
            np.save(file, X)
    return np.load(kept, mmap_mode="r"), labels


def _drawn_shifts(n_rows: int) -> Any:
    return np.divmod(np.random.default_rng(0).permutation(25 * 70_000)[:n_rows], 70_000)


def _shifted_fashion(folder: Path) -> tuple[Any, Any]:
    """A million of those, in random order."""
    (X, labels), (shift, image) = _every_shift(folder), _drawn_shifts(1_000_000)
    return np.array(X[shift, image]), labels[image]


def _blended_fashion(folder: Path, n_rows: int) -> tuple[Any, Any]:
    """Any number of rows, each a shifted image that is blended with two of its 30 nearest."""
    (X, labels), rng = _every_shift(folder), np.random.default_rng(0)
    nearest, blends = sm.neighbor_graph(X[12], 30).indices, np.empty((n_rows, 50), np.float32)
    images = rng.integers(70_000, size=n_rows)
    for start in range(0, n_rows, 100_000):
        own = images[start : start + 100_000, None]
        parts = np.c_[own, nearest[own, rng.integers(30, size=(len(own), 2))]]
        weights = np.sort(rng.dirichlet([4] * 3, len(own)))[:, ::-1].astype(np.float32)
        shifted = X[rng.integers(25, size=own.shape), parts]
        blends[start : start + 100_000] = np.einsum("ij,ijk->ik", weights, shifted)
    return blends, labels[images]
