"""Where a study runs: one file for each kind of Dask cluster."""
