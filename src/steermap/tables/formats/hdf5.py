"""HDF5 files, which hold AnnData or 10x Genomics counts."""

from pathlib import Path

from steermap.runtime.wording import listed
from steermap.tables.formats.errors import damage_errors, import_extra
from steermap.tables.formats.h5ad import read_h5ad
from steermap.tables.formats.tenx import read_tenx_hdf5, tenx_groups
from steermap.tables.options import ReadOptions
from steermap.tables.table import Table


def read_hdf5(path: Path, options: ReadOptions) -> Table:
    if path.suffix.lower() == ".h5ad":  # Installing h5py alone would not be enough.
        import_extra("anndata", "anndata", "h5ad files")
    h5py = import_extra("h5py", "anndata", "HDF5 files")
    errors = OSError, KeyError, TypeError, AttributeError, RuntimeError
    with damage_errors(path, "AnnData or 10x counts", *errors), h5py.File(path, "r") as file:
        if "obs" in file:
            return read_h5ad(path, file, options)
        if tenx_groups(file):
            return read_tenx_hdf5(file, options)
        found = listed(list(file)) or "nothing"
    raise ValueError(
        f"{path.name} is an HDF5 file, but neither AnnData nor 10x counts: it holds {found}. "
        "Save the data as h5ad, npz or Parquet."
    )
