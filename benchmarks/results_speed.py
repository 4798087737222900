"""Queries, exports and synthetic signals. Usage: python benchmarks/results_speed.py [NAME...]"""

from races import bound, close, race  # isort: skip

import json
import tempfile
from functools import partial
from pathlib import Path

import mne
import numpy as np
import pandas as pd
import xarray as xr
from cohorts import cohort_dataset, table
from scipy import io, stats

import gdm
from gdm.storage import runs, schema
from gdm.storage.objects import create_store
from gdm.storage.writing import Array, DatasetWriter

rng = np.random.default_rng(0)
PLANE = {"ground": "spatial", "metric": "wasserstein"}
LABELS = ["subject", "session", "label"]


def write_store(folder, subjects):
    dataset = cohort_dataset(table(subjects, 2, 4), {"spatial": {"subject": 1}}, ["wasserstein"])
    objects, atoms = create_store(str(folder)), dataset["atoms"]
    tilings = {
        "distance": schema.distance_tiling(len(atoms)),
        "atoms": schema.row_tiling(atoms.shape, schema.block_rows(len(atoms), atoms[0].nbytes)),
    }
    arrays = [Array(k, dataset[k].dims, dataset[k].shape, tiling=v) for k, v in tilings.items()]
    writer = DatasetWriter(objects, "default.zarr")
    for array in arrays:
        writer.write_shard(array, (0, 0, 0, 0), dataset[array.name].values)
    variables = {name: dataset[name].values for name in ("usage", "latency")}
    coordinates = {name: (one.dims[0], one.values) for name, one in dataset.coords.items()}
    writer.commit(arrays, variables, coordinates, dataset.attrs)
    objects.create(
        "analysis.json", json.dumps({"links": rng.random((subjects, 100)).tolist()}).encode()
    )
    names = {"name": "default", "dataset": "default.zarr", "analysis": "analysis.json"}
    output = runs.Output(where={}, n_dictionaries=8 * subjects, **names)
    runs.finish_run(objects, runs.Run(number=1, status="complete", outputs=[output]))


def pairs(plain, rows, columns, values):
    """The same table as ours, by pandas."""
    labels = pd.DataFrame({name: plain[name].values for name in ["dictionary", *LABELS]})
    sides = labels.take(rows), labels.take(columns).add_prefix("other_")
    frame = pd.concat([side.reset_index(drop=True) for side in sides], axis=1)
    return frame.assign(**PLANE, distance=values)


def plain_list(plain):
    values = plain["distance"].sel(PLANE).values
    return pairs(plain, *np.indices(values.shape).reshape(2, -1), values.ravel())


def plain_nearest(plain):
    values = plain["distance"].sel(PLANE).values
    np.fill_diagonal(values, np.inf)
    rows, columns = np.arange(len(values))[:, None], np.argpartition(values, 10, axis=1)[:, :10]
    columns = columns[rows, values[rows, columns].argsort(axis=1)]
    return pairs(plain, rows.repeat(10), columns.ravel(), values[rows, columns].ravel())


def plain_means(plain):
    subject = plain["subject"].values
    frame = pd.DataFrame(plain["distance"].sel(PLANE).values, subject, subject)
    sizes = frame.groupby(level=0).size().to_numpy()
    sums = frame.groupby(level=0).sum().T.groupby(level=0).sum()
    return (sums / (np.outer(sizes, sizes) - np.diag(sizes))).stack().reset_index(name="distance")


def plain_evokeds(atoms, info):
    return [mne.EvokedArray(atom, info, verbose="error") for atom in atoms]


def plain_stored_evokeds(plain, dictionary):
    info = mne.create_info(plain["channel"].values.tolist(), 128, "eeg").set_montage("colin27_1005")
    return plain_evokeds(plain["atoms"].sel(dictionary=dictionary).values, info)


def plain_save(plain, path):
    chosen = {k: v.values for k, v in plain[["atoms", "usage", "latency"]].variables.items()}
    io.savemat(path, {k: v.astype(object) if v.dtype.kind == "T" else v for k, v in chosen.items()})


def plain_signals(n_signals, n_channels, n_times, n_atoms, sparsity):
    atoms = rng.uniform(-1, 1, (n_atoms, n_channels * n_times))
    atoms /= np.linalg.norm(atoms, axis=1, keepdims=True)
    supports = rng.random((n_signals, n_atoms)).argpartition(sparsity, axis=1)[:, :sparsity]
    signals = np.einsum("is,isd->id", rng.uniform(-1, 1, supports.shape), atoms[supports])
    noise = rng.standard_normal(signals.shape)
    noise *= 0.1 * np.sqrt(np.vecdot(signals, signals) / np.vecdot(noise, noise))[:, None]
    return (signals + noise).reshape(n_signals, n_channels, n_times)


def store(folder, subjects):
    write_store(folder, subjects)
    size, results = f"{8 * subjects:,} dictionaries", gdm.open_results(folder)
    open_plain = partial(xr.open_dataset, folder / "default.zarr", engine="zarr", cache=False)
    plain, first = open_plain(), results["dictionary"].values[0]
    bound(f"`open_results`, {size}", partial(gdm.open_results, folder), "xarray's open", open_plain)
    bound(
        f"`open_analysis`, {size}",
        partial(gdm.open_analysis, folder),
        "its JSON",
        lambda: json.loads((folder / "analysis.json").read_bytes()),
    )
    queries = {
        "list_distances": (partial(gdm.list_distances, results), plain_list),
        "nearest": (partial(gdm.nearest, results), plain_nearest),
        "group_means": (partial(gdm.group_means, results, "subject"), plain_means),
    }
    for name, (ours, peer) in queries.items():
        race(
            f"`{name}`, {size}",
            ours,
            {"xarray and pandas": partial(peer, plain)},
            lambda ours, theirs: close(*(np.sort(one["distance"]) for one in (ours, theirs))),
        )
    race(
        f"`dictionary_to_evokeds`, {size}",
        lambda: gdm.signals.dictionary_to_evokeds(results, first),
        {"xarray and MNE": lambda: plain_stored_evokeds(plain, first)},
        lambda ours, theirs: close(ours[-1].data, theirs[-1].data),
    )
    bound(
        f"`save_mat`, {size}",
        lambda: gdm.signals.save_mat(results, folder / "ours.mat"),
        "xarray's reading and SciPy's writing",
        lambda: plain_save(plain, folder / "plain.mat"),
    )
    bound(
        f"`nearest`, {size}",
        queries["nearest"][0],
        "reading the distances",
        lambda: plain["distance"].values,
    )


def signals(*shape):
    names = "n_signals", "n_channels", "n_times", "n_atoms", "sparsity"
    settings = dict(zip(names, shape, strict=True))
    race(
        "`make_signals`, {:,} x {} x {} from {} atoms, sparsity {}".format(*shape),
        lambda: gdm.make_signals(0, snr_db=20, **settings)[0],
        {"NumPy": lambda: plain_signals(*shape)},
        lambda ours, theirs: np.isclose(ours.std(), theirs.std(), rtol=0.2),
    )


def rotations(count, channels):
    bound(
        f"`random_rotations`, {count:,} of {channels} channels",
        lambda: gdm.signals.random_rotations(count, channels),
        "SciPy's, by the same QR",
        lambda: stats.ortho_group.rvs(channels, count, rng),
    )


def evokeds(*shape):
    atoms, info = rng.normal(size=shape), mne.create_info(shape[1], 128, "eeg")
    bound(
        "`atoms_to_evokeds`, {} x {} x {}".format(*shape),
        lambda: gdm.signals.atoms_to_evokeds(atoms, info),
        "MNE's constructor",
        lambda: plain_evokeds(atoms, info),
    )


if __name__ == "__main__":
    for subjects in (4, 40, 400):
        with tempfile.TemporaryDirectory() as folder:
            store(Path(folder), subjects)
    for work, shapes in {
        signals: ((100, 1, 16, 8, 1), (2000, 10, 20, 135, 3), (20_000, 3, 100, 500, 10)),
        rotations: ((100, 3), (2000, 10), (200, 64)),
        evokeds: ((2, 3, 16), (5, 64, 128), (50, 306, 250)),
    }.items():
        for shape in shapes:
            work(*shape)
