"""Which engines can minimise a coupling's loss, and which of them is the fastest."""

from steermap.coupling.kernels import Gaussian
from steermap.coupling.model import Coupling
from steermap.coupling.priors import Prior
from steermap.neighbors.space import Space
from steermap.runtime.memory import require_memory
from steermap.validation.parameters import check_choice

# Up to this many rows, "auto" takes the exact engine.
EXACT_ROWS = {Prior.DEGREE: 2000, Prior.EDGES: 500, Prior.BINARY: 0}
_FAST_ENGINES = {Prior.DEGREE: "sampled", Prior.EDGES: "grid", Prior.BINARY: "sampled"}
_BYTES_PER_PAIR = {"exact": 5, "reference": 160}


def choose_engine(engine: str, coupling: Coupling, space: Space, n_axes: int) -> str:
    fast, obstacle = _FAST_ENGINES[coupling.prior], _obstacle(coupling, n_axes)
    if check_choice("engine", engine, ("auto", "exact", fast, "reference")) == "auto":
        engine = "exact" if obstacle or space.n_rows <= EXACT_ROWS[coupling.prior] else fast
    if engine == fast and obstacle:
        raise ValueError(f"the {fast} engine needs {obstacle}; use engine='exact'")
    if engine in _BYTES_PER_PAIR:
        instead = f"The {fast} engine has no such limit"
        require_memory(
            _BYTES_PER_PAIR[engine] * space.n_rows**2,
            f"the {engine} engine on {space.n_rows:,} rows",
            f"{instead}, but needs {obstacle}." if obstacle else f"{instead}: use engine='{fast}'.",
        )
    return engine


def _obstacle(coupling: Coupling, n_axes: int) -> str | None:
    if coupling.prior is Prior.DEGREE and not isinstance(coupling.kernel, Gaussian):
        return "the Gaussian kernel"
    if coupling.prior is not Prior.BINARY and n_axes > 3:
        return "n_components of at most 3"
    return None
