"""Methods by name: a method's name is its class's, in lower case."""

from importlib import import_module
from typing import Any

_CLASSES = (
    "SteerMap",
    *("ClassNeRV", "NeRV", "SNE", "SymmetricSNE", "TSNE", "LargeVis", "UMAP", "GraphCoupling"),
    *("PCA", "CCPCA", "KernelPCA", "MDS", "Isomap", "LaplacianEigenmaps", "LLE", "DiffusionMap"),
    *("DDHDS", "NCA", "SupervisedIsomap", "ClassiMap", "SupervisedUMAP", "CatSNE"),
)
METHODS = {name.lower(): name for name in _CLASSES}


def make_method(name: str, **parameters: Any) -> Any:
    # Imported here, so that the command's help can list the names without loading NumPy.
    from steermap.methods.compatibility import check_parameter_name
    from steermap.validation.parameters import check_choice

    class_name = METHODS[check_choice("method", str(name).lower(), METHODS)]
    model = getattr(import_module("steermap"), class_name)()
    for parameter in parameters:
        check_parameter_name(model, parameter)
    return model.set_params(**parameters)
