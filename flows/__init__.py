"""Study files, planning, Prefect flows and Dask clusters."""
