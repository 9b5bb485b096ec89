import pytest

# The sizes above which each module turns to its way for large data.
LOWERED_SWITCHES = {
    "steermap.neighbors.dense.EXACT_ROWS": 64,
    "steermap.spectral.eigen._DIRECT_ROWS": 0,
    "steermap.methods.kernel_pca._DIRECT_ROWS": 0,
}


@pytest.fixture(autouse=True)
def lowered_switches(request, monkeypatch):
    """In a "-large" case, also cross the size switches that no parameter reaches."""
    parameters = request.node.callspec.params if hasattr(request.node, "callspec") else {}
    if parameters.get("case", "").endswith("-large"):
        for switch, size in LOWERED_SWITCHES.items():
            monkeypatch.setattr(switch, size)
