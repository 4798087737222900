import os
from pathlib import Path

for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
    os.environ.setdefault(variable, "1")

import pytest  # noqa: E402
from hypothesis import settings  # noqa: E402

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def real_data():
    """The folder of public recordings."""
    if "GDM_TEST_DATA" not in os.environ:
        pytest.skip("GDM_TEST_DATA is unset")
    folder = Path(os.environ["GDM_TEST_DATA"]).absolute()
    assert folder.is_dir(), f"GDM_TEST_DATA names no folder: {folder}"
    return folder
