from steermap.tables.formats.h5ad import read_h5ad as read_hdf5
