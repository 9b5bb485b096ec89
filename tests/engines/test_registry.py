"""Every kernel, prior, divergence and engine together: it matches the reference, or is refused."""

from dataclasses import dataclass
from functools import partial
from itertools import product

import numpy as np
import pytest
from sklearn.datasets import load_digits, load_iris

import steermap as sm
from steermap.coupling.affinities import Entropic
from steermap.coupling.divergences import Bernoulli, KullbackLeibler, NeRVDivergence
from steermap.coupling.kernels import Gaussian, Power, Student
from steermap.coupling.model import Coupling
from steermap.coupling.priors import Prior
from steermap.engines.edges import SortedGraph
from steermap.engines.input import EngineInput
from steermap.engines.registry import choose_engine, find_engine
from steermap.methods.neighbor_embedding import NeighborEmbedding
from steermap.neighbors.search import make_space
from steermap.optimize.schedules import Settings, classic, epochs, fast

N = 46  # At perplexity 15 every row is a neighbour, so the sparse affinities are the whole ones.
rng = np.random.default_rng(0)
SPACE = make_space(rng.normal(size=(N, 4)))
Z = (np.indices((7, 7)).reshape(2, -1).T[:N] * 0.7 + rng.normal(0, 0.05, (N, 2))).astype(np.float32)


class Quartic(Student):
    """A user's kernel that derives from one of ours, but has another formula."""

    def log(self, squares):
        return -np.log1p(squares + squares**2)

    def slope(self, squares):
        return -(1 + 2 * squares) / (1 + squares + squares**2)


class Hellinger:
    """A user's divergence."""

    def terms(self, log_p, log_q, rows):
        p, q = np.exp(log_p / 2), np.exp(log_q / 2)
        return (p - q) ** 2, q * (q - p)


KERNELS = {
    "gaussian": Gaussian(),
    "bandwidths": Gaussian(data_bandwidths=True),
    "student": Student(),
    "heavy": Student(0.5),
    "light": Student(4),
    "power": Power(1.6, 0.9),
    "own": Quartic(),
}
DIVERGENCES = {
    "kl": KullbackLeibler(),
    "nerv": NeRVDivergence.steered(0.4, 0.3, rng.integers(-1, 3, N).astype(np.int32)),
    "bernoulli": Bernoulli(0.1),
    "own": Hellinger(),
}
COMPILED = set(KERNELS) - {"own"}
ONE_WIDTH = COMPILED - {"bandwidths"}
# Written out again, so that an engine cannot pass by refusing everything.
SUPPORTED = {
    *product(["exact"], "D", ["kl", "nerv"], COMPILED),
    *product(["exact"], "E", ["kl", "nerv"], ONE_WIDTH),
    *product(["exact", "sampled"], "B", ["bernoulli"], ONE_WIDTH),
    *product(["grid"], "E", ["kl"], ONE_WIDTH - {"power"}),
    ("grid", "E", "nerv", "student"),
    *product(["sampled"], "D", ["kl", "nerv"], ["gaussian", "bandwidths"]),
}


@pytest.fixture
def no_softening(monkeypatch):
    """It is a documented bias of the sampled engine, and would hide a small mistake."""
    monkeypatch.setattr("steermap.engines.sampled.pairs._SOFTENING", 0.0)


@pytest.mark.usefixtures("no_softening")
@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("divergence", DIVERGENCES)
@pytest.mark.parametrize("prior", "BDE")
def test_every_combination_matches_the_reference_or_is_refused(prior, divergence, kernel):
    coupling = Coupling(Entropic(15), KERNELS[kernel], Prior(prior), DIVERGENCES[divergence])
    target = coupling.target(SPACE)
    for name in "exact", "grid", "sampled":
        if (name, prior, divergence, kernel) not in SUPPORTED:
            with pytest.raises(ValueError, match="engine"):
                choose_engine(name, coupling, SPACE, 2)
            continue
        order = np.arange(N) if name == "exact" else np.random.default_rng(1).permutation(N)
        data = EngineInput(
            *(SPACE, order, 2, np.random.default_rng(2)),
            graph=lambda: SortedGraph(coupling.affinity.edges(SPACE), 2),
            target=lambda _: target,
        )
        engine = find_engine(name, coupling, 2).build(coupling, data)
        n_draws = 1000 if (name, prior) == ("sampled", "B") else 1
        for exaggeration in 1.0, 3.0:
            _, true = coupling.loss_and_gradient(target, Z.astype(float), exaggeration)
            draws = np.array([engine.gradient(Z[order], exaggeration) for _ in range(n_draws)])
            bias = 0.03 if name != "exact" and n_draws == 1 else 2e-4
            noise = np.linalg.norm(draws.std(axis=0)) / np.sqrt(n_draws)
            error = np.linalg.norm(draws.mean(axis=0) - true[order])
            assert error < bias * np.linalg.norm(true) + 1.4 * noise, name
    on_small_data = "exact" if ("exact", prior, divergence, kernel) in SUPPORTED else "reference"
    assert choose_engine("auto", coupling, SPACE, 2) in (on_small_data, "sampled")


@dataclass(kw_only=True, repr=False, eq=False)
class Custom(NeighborEmbedding):
    parts: tuple = ()
    solver: object = None

    def _coupling(self, space, labels):
        return Coupling(Entropic(10), *self.parts)

    def _solve(self, problem):
        return self.solver(problem) if self.solver else super()._solve(problem)


@pytest.mark.parametrize("prior", [Prior.DEGREE, Prior.EDGES])
@pytest.mark.parametrize("own", [(Quartic(), KullbackLeibler()), (Student(), Hellinger())])
def test_a_users_own_parts_are_fitted_by_their_own_formulas(own, prior):
    X = load_iris().data[::2] + np.random.default_rng(0).normal(0, 0.01, (75, 4))
    model = Custom(parts=(own[0], prior, own[1])).fit(X)
    usual = Custom(parts=(Student(), prior, KullbackLeibler())).fit_transform(X)
    assert model.engine_ == "reference"
    assert model.stress_ == pytest.approx(model.stress(X, model.embedding_), rel=1e-4)
    assert model.stress_ < model.stress(X, usual)
    assert np.isfinite(model.transform(X + 0.01)).all()


@pytest.mark.parametrize("schedule", [fast, classic, epochs])
@pytest.mark.parametrize("prior", Prior)
def test_a_schedule_runs_under_any_prior(prior, schedule):
    X = load_digits().data[:200]
    divergence = Bernoulli(0.1) if prior is Prior.BINARY else KullbackLeibler()
    parts = (Student(), prior, divergence)
    # Under the other priors the loss is N times as large.
    rate = 0.1 if schedule is classic and prior is not Prior.EDGES else None
    solver = partial(schedule, settings=Settings(learning_rate=rate))
    Z = Custom(parts=parts, solver=solver).fit_transform(X)
    assert sm.assess(X, Z, k=10).trustworthiness > 0.95


@pytest.mark.parametrize("dof", [0.5, 3.0])
def test_tsne_with_other_tails_on_the_fast_engine(dof):
    X, y = (part[:700] for part in load_digits(return_X_y=True))
    fast, exact = (sm.TSNE(dof=dof, engine=engine).fit(X) for engine in ("auto", "exact"))
    assert fast.engine_ == "grid"
    assert fast.stress(X, fast.embedding_) < 1.06 * exact.stress_
    assert fast.stress(X, fast.embedding_) < fast.stress(X, sm.TSNE().fit_transform(X))
    placed = fast.transform(X[:100] + 0.5)
    nearest = np.linalg.norm(placed[:, None] - fast.embedding_, axis=2).argmin(axis=1)
    assert np.mean(y[nearest] == y[:100]) > 0.95
