"""Every engine, and the choice of the fastest one that supports a coupling."""

from steermap.coupling.model import Coupling
from steermap.coupling.priors import Prior
from steermap.engines.exact.pairs import ExactPairsEngine
from steermap.engines.exact.rows import ExactRowsEngine
from steermap.engines.grid.kl import GridEngine
from steermap.engines.grid.nerv import SteeredGridEngine
from steermap.engines.protocol import Engine
from steermap.engines.reference import ReferenceEngine
from steermap.engines.sampled.pairs import SampledPairsEngine
from steermap.engines.sampled.rows import SampledRowsEngine
from steermap.neighbors.space import Space
from steermap.runtime.memory import require_memory
from steermap.runtime.notices import warn
from steermap.validation.parameters import check_choice

ENGINES: tuple[type[Engine], ...] = (
    *(ExactRowsEngine, ExactPairsEngine),
    *(GridEngine, SteeredGridEngine),
    *(SampledRowsEngine, SampledPairsEngine),
)
# Up to this many rows, "auto" takes the exact engine.
EXACT_ROWS = {Prior.DEGREE: 2000, Prior.EDGES: 500, Prior.BINARY: 0}
# The engines that hold all pairs, and the bytes that each needs for one.
BYTES_PER_PAIR = {"exact": 5, "reference": 160}
# Above this many rows, "auto" warns when it has to take one of those.
_QUIET_ROWS = max(EXACT_ROWS.values())


def find_engine(name: str, coupling: Coupling, n_axes: int) -> type[Engine]:
    """The engine of this name that supports the coupling. None ever stands in for another loss."""
    if name == ReferenceEngine.name:
        return ReferenceEngine
    if obstacle := _obstacle(name, coupling, n_axes):
        instead = "reference" if _obstacle("exact", coupling, n_axes) else "exact"
        raise ValueError(f"the {name} engine needs {obstacle}; use engine='{instead}'")
    return next(engine for engine, obstacle in _candidates(name, coupling, n_axes) if not obstacle)


def choose_engine(asked: str, coupling: Coupling, space: Space, n_axes: int) -> str:
    """The name of the engine to use, which is sure to support the coupling and to fit in memory."""
    fast = _fast_engine(coupling.prior)
    name = check_choice("engine", asked, ("auto", "exact", fast, "reference"))
    if name == "auto":
        order = ("exact",) if space.n_rows <= EXACT_ROWS[coupling.prior] else (fast, "exact")
        name = next((each for each in order if not _obstacle(each, coupling, n_axes)), "reference")
    find_engine(name, coupling, n_axes)
    if name in BYTES_PER_PAIR:
        instead = f"The {fast} engine has no such limit"
        obstacle = _obstacle(fast, coupling, n_axes)
        require_memory(
            BYTES_PER_PAIR[name] * space.n_rows**2,
            f"the {name} engine on {space.n_rows:,} rows",
            f"{instead}, but needs {obstacle}." if obstacle else f"{instead}: use engine='{fast}'.",
        )
        if asked == "auto" and space.n_rows > _QUIET_ROWS:
            warn(
                f"the {name} engine compares all pairs of the {space.n_rows:,} rows in every step, "
                f"so the time grows with the square of their number. The faster {fast} engine "
                f"needs {obstacle}. UMAP is fast in any number of dimensions."
            )
    return name


def _fast_engine(prior: Prior) -> str:
    fast = (engine for engine in ENGINES if engine.name not in BYTES_PER_PAIR)
    return next(e.name for e in fast if any(support.prior is prior for support in e.supports))


def _candidates(
    name: str, coupling: Coupling, n_axes: int
) -> list[tuple[type[Engine], str | None]]:
    """The engines of this name for the coupling's prior, each with what stands in its way.

    Those made for its divergence come first, since what they lack is the most worth saying.
    """
    found = [
        (engine, support)
        for engine in ENGINES
        for support in engine.supports
        if engine.name == name and support.prior is coupling.prior
    ]
    found.sort(key=lambda pair: type(coupling.divergence) not in pair[1].divergences)
    return [(engine, support.obstacle(coupling, n_axes)) for engine, support in found]


def _obstacle(name: str, coupling: Coupling, n_axes: int) -> str | None:
    obstacles = [obstacle for _, obstacle in _candidates(name, coupling, n_axes)]
    return None if None in obstacles else next(iter(obstacles), "another prior")
