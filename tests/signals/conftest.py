import mne
import pytest


@pytest.fixture(autouse=True)
def quiet_mne():
    """For the tests' own calls, which write files under names that MNE would not choose."""
    with mne.use_log_level("error"):
        yield
