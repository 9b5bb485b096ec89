"""Each parameter of the other libraries' UMAP, TSNE and PCA works, does nothing, or is refused."""

import ast
import inspect
import pickle
import re
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist, pdist
from sklearn import decomposition, manifold
from sklearn.base import clone
from sklearn.datasets import make_blobs
from sklearn.neighbors import NearestNeighbors

import steermap as sm
from steermap.cli.settings import models_with_settings
from steermap.methods.compatibility import compatibility_fields

X, Y = make_blobs(90, 5, centers=3, cluster_std=[1, 2, 4], random_state=0)
OTHER_KNN = NearestNeighbors(n_neighbors=15).fit(X[:, :2]).kneighbors(X[:, :2])[::-1]


def umap_learns_defaults():
    """Read from its source, as importing it takes many seconds."""
    if (spec := find_spec("umap")) is None:
        return {}
    module = ast.parse(Path(spec.origin).with_name("umap_.py").read_text("utf-8"))
    cls = next(node for node in module.body if getattr(node, "name", "") == "UMAP")
    found = next(node for node in cls.body if getattr(node, "name", "") == "__init__").args
    pairs = zip(found.args[1:] + found.kwonlyargs, found.defaults + found.kw_defaults, strict=True)
    return {argument.arg: ast.literal_eval(default) for argument, default in pairs}


THEIRS = {
    sm.UMAP: umap_learns_defaults(),
    sm.SupervisedUMAP: umap_learns_defaults(),
    sm.TSNE: manifold.TSNE().get_params(),
    sm.PCA: decomposition.PCA().get_params(),
}
# A value that changes the map, and the other settings that it needs.
WORKS = {
    "n_neighbors": (5, {}),
    "n_components": (3, {}),
    "metric": ("taxicab", {}),
    "metric_kwds": ({"p": 3}, {"metric": "minkowski"}),
    "metric_params": ({"p": 3}, {"metric": "minkowski"}),
    "n_epochs": (12, {}),
    "max_iter": (12, {}),
    "learning_rate": (0.5, {}),
    "init": ("random", {}),
    "min_dist": (0.5, {}),
    "spread": (2.0, {}),
    "set_op_mix_ratio": (0.2, {}),
    "local_connectivity": (2, {}),
    "repulsion_strength": (2.0, {}),
    "negative_sample_rate": (2, {}),
    "a": (2.0, {"a": 1.0, "b": 1.0}),
    "b": (0.5, {"a": 1.0, "b": 1.0}),
    "random_state": (7, {"init": "random"}),
    "densmap": (True, {}),
    "dens_lambda": (0.5, {"densmap": True}),
    "dens_frac": (0.8, {"densmap": True}),
    "dens_var_shift": (1.0, {"densmap": True}),
    "precomputed_knn": (OTHER_KNN, {}),
    "perplexity": (5, {}),
    "early_exaggeration": (4, {}),
    "whiten": (True, {}),
    "target_weight": (0.9, {}),
}
NO_EFFECT = {
    "low_memory": False,
    "angular_rp_forest": True,
    "force_approximation_algorithm": True,
    "nearest_neighbor_backend": "pynndescent",
    "transform_queue_size": 8.0,
    "transform_seed": 1,
    "tqdm_kwds": {"desc": "epochs"},
    "compatibility_layout": False,
    "optimizer": "momentum",
    "negative_selection_range": 0.5,
    "negative_sample_scale_adaptation_samples": 0,
    "exclude_graph_neighbors": True,
    "recursive_coarsening_ratio": 2,
    "recursive_init_kwds": {"depth": 1},
    "coarse_layout_weights": "fuzzy_union",
    "coarsen_on_layout_weights": False,
    "init_rescale": "per_axis",
    "init_scale_factor": 2.0,
    "umato_n_hubs": 10,
    "umato_global_epochs": 10,
    "target_n_neighbors": 5,
    "angle": 0.2,
    "n_iter_without_progress": 1,
    "min_grad_norm": 1.0,
    "copy": False,
    "svd_solver": "randomized",
    "tol": 0.1,
    "iterated_power": 1,
    "n_oversamples": 2,
    "power_iteration_normalizer": "QR",
}
# A value, and the alternative that its error must name.
REFUSED = {
    "output_metric": ("haversine", "n_components=3"),
    "output_metric_kwds": ({"p": 3}, "n_components=3"),
    "target_metric": ("l2", "SteerMap"),
    "target_metric_kwds": ({"p": 3}, "SteerMap"),
    "transform_mode": ("graph", "graph_"),
    "unique": (True, "numpy.unique"),
    "disconnection_distance": (2.0, "precomputed_knn"),
    "negative_sample_scale": (2.0, "repulsion_strength"),
    "umato": (True, "global_weight"),
}


def build(cls, **parameters):
    return cls(**({} if cls is sm.PCA else {"max_iter": 30}) | parameters)


def fit(cls, **parameters):
    return build(cls, **parameters).fit(X, Y if cls.needs_labels else None)


def result(cls, **parameters):
    model = fit(cls, **parameters)
    return np.vstack([model.embedding_, model.transform(X[:5] + 0.1)])


usual = cache(result)


@pytest.mark.parametrize(
    ("cls", "name"),
    [(cls, name) for cls, names in THEIRS.items() for name in names],
    ids=lambda value: getattr(value, "__name__", value),
)
def test_a_parameter_works_or_has_no_effect_or_is_refused(cls, name, capfd):
    entry = re.search(rf"^{name} : .*\n((?: .*\n)+)", cls.__doc__, re.M)[1]
    if name in NO_EFFECT:
        assert "No effect." in entry
        assert_array_equal(result(cls, **{name: NO_EFFECT[name]}), usual(cls))
    elif name in REFUSED:
        value, alternative = REFUSED[name]
        assert "raise an error" in entry
        with pytest.raises(ValueError, match=f"{name}=.* is not supported.*{alternative}"):
            fit(cls, **{name: value})
    elif (cls, name) == (sm.UMAP, "target_weight"):
        with pytest.raises(ValueError, match=r"target_weight.*SupervisedUMAP"):
            cls(target_weight=0.9).fit(X, Y)
    elif name == "n_jobs" or (cls is sm.PCA and name == "random_state"):
        assert "threads" in entry
        assert_array_equal(result(cls, **{name: 1}), usual(cls))
    elif name == "verbose":
        fit(cls, verbose=1)
        assert cls.__name__ in "".join(capfd.readouterr())
    elif name == "method":
        assert fit(cls, method="exact", engine="grid").engine_ == "exact"
    elif name == "output_dens":
        output = build(cls, output_dens=True).fit_transform(X, Y if cls.needs_labels else None)
        assert [part.shape for part in output] == [(90, 2), (90,), (90,)]
    else:
        assert name in WORKS, "a new parameter: implement it, or add it to compatibility.py"
        value, needed = WORKS[name]
        changed = result(cls, **needed | {name: value})
        assert np.isfinite(changed).all()
        assert not np.array_equal(changed, result(cls, **needed) if needed else usual(cls))


@pytest.mark.parametrize("cls", THEIRS)
def test_the_other_librarys_defaults_are_accepted_together(cls):
    model = cls(**THEIRS[cls]).fit(X, Y if cls.needs_labels else None)
    assert manifold.trustworthiness(X, model.embedding_) > 0.9
    for name in compatibility_fields(cls).keys() & THEIRS[cls].keys():
        assert inspect.signature(cls).parameters[name].default == THEIRS[cls][name]


@pytest.mark.parametrize("init", ["auto", "tswspectral", "recursive"])
def test_umap_learns_starts_are_the_spectral_one(init):
    assert_array_equal(result(sm.UMAP, init=init), usual(sm.UMAP))


def test_a_sets_the_scale_of_the_map():
    # With b = 1, the kernel sees only a·d², so a map of half the size has the same loss at 4a.
    Z = fit(sm.UMAP).embedding_
    assert sm.UMAP(a=4, b=1).stress(X, Z / 2) == pytest.approx(sm.UMAP(a=1, b=1).stress(X, Z))
    wide, narrow = (pdist(sm.UMAP(a=a, b=1).fit_transform(X[Y == 0])).mean() for a in (1, 4))
    assert wide / narrow == pytest.approx(2, rel=0.15)


@pytest.mark.parametrize("index", [(), (None,), (object(),)])
def test_precomputed_neighbours_replace_the_search(index, tmp_path):
    model = fit(sm.UMAP, precomputed_knn=(*OTHER_KNN, *index))
    expected = sm.UMAP(max_iter=0).fit(X[:, :2]).graph_
    assert_allclose(model.graph_.toarray(), expected.toarray(), atol=1e-4)
    sm.save(model, tmp_path / "m")
    loaded = sm.load(tmp_path / "m")
    assert_array_equal(loaded.transform(X + 0.1), model.transform(X + 0.1))
    assert_array_equal(clone(loaded).fit_transform(X), model.embedding_)
    assert len(loaded.update(X[:10] + 0.1).embedding_) == 100
    sm.save(model, tmp_path / "small", max_rows=30)
    assert sm.load(tmp_path / "small").precomputed_knn is None


@pytest.mark.parametrize("settings", [{}, {"densmap": True}, {"engine": "sampled"}])
def test_rows_that_an_intersection_leaves_without_edges_are_mapped(settings):
    rows = np.vstack([X, X[0] + 40])
    model = sm.UMAP(set_op_mix_ratio=0, n_epochs=50, **settings).fit(rows)
    assert model.graph_[-1].nnz == 0
    assert manifold.trustworthiness(rows, model.embedding_) > 0.75  # Chance is 0.5.


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"a": 1.0}, "a and b must be given together"),
        ({"n_epochs": [10, 20]}, "use callback"),
        ({"precomputed_knn": OTHER_KNN[::-1]}, "precomputed_knn is not a neighbour graph"),
        ({"precomputed_knn": sm.NeighborGraph(*OTHER_KNN)}, "graph="),
        ({"precomputed_knn": ([[0, 1], [1, 0]], [[0, 1], [0, 1]])}, "has 2 rows.*has 90"),
    ],
)
def test_mistakes_are_explained(settings, message):
    with pytest.raises(ValueError, match=message):
        fit(sm.UMAP, **settings)


@pytest.mark.parametrize("flag", ["ensure_all_finite", "force_all_finite"])
@pytest.mark.parametrize("cls", [sm.UMAP, sm.SupervisedUMAP])
def test_methods_take_the_finite_flags(cls, flag):
    model, y, options = build(cls), Y if cls.needs_labels else None, {flag: False}
    assert_array_equal(model.fit_transform(X, y=y, **options), usual(cls)[:90])
    assert_array_equal(
        model.fit(X, y, **options).transform(X[:5] + 0.1, **options), usual(cls)[90:]
    )
    assert len(model.update(X[:5] + 0.1, **options).embedding_) == 95
    with pytest.raises(ValueError, match="SimpleImputer"):
        model.fit(np.where(X > 8, np.nan, X), y, **options)


def test_the_learning_rate_is_scikit_learns():
    rows = np.random.default_rng(0).normal(size=(400, 3))
    ours = sm.TSNE(early_exaggeration=1.5, max_iter=9, schedule="classic").fit(rows)
    assert ours.learning_rate_ == pytest.approx(400 / 1.5 / 4)
    # Its first step is the same when that rate is given.
    given = clone(ours).set_params(learning_rate=ours.learning_rate_, exaggeration=1.5).fit(rows)
    assert_allclose(given.embedding_, clone(ours).set_params(exaggeration=1.5).fit_transform(rows))
    assert fit(sm.TSNE, learning_rate=200).learning_rate_ == 200
    assert not hasattr(sm.TSNE(), "learning_rate_")


def test_compatibility_parameters_survive_copies_and_files(tmp_path):
    model = fit(sm.UMAP, low_memory=False)
    sm.save(model, tmp_path / "m")
    for copy in clone(model), pickle.loads(pickle.dumps(model)), sm.load(tmp_path / "m"):
        assert copy.get_params() == model.get_params()
        assert repr(copy) == "UMAP(low_memory=False, max_iter=30)"


def test_compare_takes_them_but_does_not_list_them():
    models = models_with_settings(["umap", "tsne"], {"angle": 0.1}, "euclidean")
    assert models["tsne"].angle == 0.1
    with pytest.raises(ValueError, match="min_dist") as error:
        models_with_settings(["umap", "tsne"], {"nonsense": 1}, "euclidean")
    assert "low_memory" not in str(error.value)


def test_parameters_of_other_algorithms_and_versions_are_explained():
    for name in manifold.MDS().get_params().keys() - sm.MDS().get_params().keys():
        with pytest.raises(TypeError, match=r"not SMACOF|Use metric|as the metric"):
            sm.MDS(**{name: 1})
    with pytest.raises(ValueError, match="not SMACOF"):
        sm.MDS(metric=False).fit(cdist(X, X))
    with pytest.raises(TypeError, match="Use max_iter"):
        sm.TSNE(n_iter=500)
    assert "not the SMACOF" in sm.MDS.__doc__.splitlines()[0]


def test_the_manual_names_every_parameter_that_does_not_simply_work():
    page = (Path(__file__).parents[2] / "docs" / "switching.md").read_text("utf-8")
    names = {name for cls in THEIRS for name in compatibility_fields(cls)}
    assert {name for name in names if f"`{name}`" not in page} == set()
