"""A store that version 0.1.0 wrote from simulated data. It must open, whole, in every later one.

Its first run is synthetic, and its second a whitened study of three subjects with an analysis.
"""

import shutil
from pathlib import Path

import numpy as np
import pytest
import xarray as xr

import gdm
from gdm.flows.findings import render_report
from gdm.flows.fits import Facts
from gdm.storage.cache import Cache, read_records
from gdm.storage.objects import open_store
from gdm.storage.runs import choose_run, read_runs
from gdm.storage.schema import VARIABLES

CHANNELS = ["C3", "C4", "Fz"]
# The sum of each variable's absolute values.
SUMS = {
    "atoms": 127.3206,
    "baseline_covariance": 4.262227,
    "baseline_spectrum": 60.78283,
    "distance": 327.5132,
    "example_trial": 563.8147,
    "half_covariance": 3.637003,
    "half_distance": 64.6823,
    "half_spectrum": 40.47094,
    "held_out": 3.379637,
    "latency": 183.085,
    "noise_floor": 7.54182,
    "score": 2470.93,
    "true_atoms": 12.75832,
    "unwhiten": 0.0003267486,
    "usage": 12.0,
}


@pytest.fixture
def store(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("format-1.zip"), tmp_path)
    return tmp_path


def test_every_variable_has_its_values(store):
    synthetic, recorded = (gdm.open_results(store, run=run).load() for run in (1, 2))
    assert set(synthetic.data_vars) | set(recorded.data_vars) == set(SUMS) <= set(VARIABLES)
    for name, total in SUMS.items():
        values = recorded[name] if name in recorded else synthetic[name]
        assert float(np.abs(values).sum()) == pytest.approx(total, rel=1e-5), name
    assert list(recorded["dictionary"].values[:2]) == ["01/1/left", "01/1/right"]
    assert list(recorded["channel"].values) == CHANNELS
    assert list(synthetic["snr_db"].values) == [10, np.inf]
    assert recorded.attrs["format_version"] == 1


def test_plain_xarray_reads_it_too(store):
    plain = xr.open_zarr(store / choose_run(open_store(store), 2).outputs[0].dataset)
    np.testing.assert_array_equal(plain["distance"], gdm.open_results(store)["distance"])


def test_its_runs_cache_and_analysis_are_read(store):
    objects = open_store(store)
    assert [run.status for run in read_runs(objects)] == ["complete", "complete"]
    assert gdm.open_analysis(store)
    assert "3 subjects" in render_report(objects, choose_run(objects, None))
    results = gdm.open_results(store)
    entries = {Facts.of(entry).digest: entry for entry in Cache(objects).entries.values()}
    records = read_records(objects, [entries[digest] for digest in results["digest"].values])
    np.testing.assert_array_equal([record["atoms"] for record in records], results["atoms"])
    assert Facts.of(entries[results["digest"].values[0]]).n_trials == 4
