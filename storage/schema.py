"""Every stored variable, declared once, and how it is cut into chunks and shards."""

import math
from typing import NamedTuple

ROOT = "zarr.json"
CHUNK_SIDE = 128
SHARD_SIDE = 2048
CHUNK_BYTES = 2**18
SHARD_BYTES = 2**26


class Variable(NamedTuple):
    dims: tuple[str, ...]
    description: str


def _variable(dims: str, description: str) -> Variable:
    return Variable(tuple(dims.split()), description)


# All are float32. NaN pads a dictionary that has fewer atoms than the largest.
VARIABLES = {
    "atoms": _variable("dictionary atom channel time", "Learned atoms, of unit Frobenius norm"),
    "usage": _variable("dictionary atom", "Each atom's share of the explained energy"),
    "distance": _variable("ground metric dictionary other", "Distance between two dictionaries"),
    "latency": _variable("dictionary atom quantile", "Seconds from the cue to the atom's centre"),
    "unwhiten": _variable(
        "dictionary channel whitened_channel", "Takes whitened channels back to the recorded ones"
    ),
    "baseline_covariance": _variable(
        "dictionary covariance_feature", "Logarithm of the trials' channel covariance"
    ),
    "baseline_spectrum": _variable("dictionary spectrum_feature", "The trials' Welch spectrum"),
    "noise_floor": _variable(
        "ground metric sampled", "Distance between dictionaries from two halves of the trials"
    ),
    "half_distance": _variable(
        "ground metric half sampled other_sampled", "Distances within each half of the trials"
    ),
    "held_out": _variable("sampled", "Share of one half's energy that the other's atoms leave"),
    "half_covariance": _variable("sampled half covariance_feature", "Each half's covariance"),
    "half_spectrum": _variable("sampled half spectrum_feature", "Each half's spectrum"),
    "example_trial": _variable("channel trial_time", "A trial of the first sampled dictionary"),
    "true_atoms": _variable("dictionary true_atom channel time", "Atoms that made the signals"),
    "score": _variable(
        "dictionary measure iteration", "Recovery after each pass; the last repeats once a fit ends"
    ),
}

# What a fit says of its dictionary. Each is a coordinate along `dictionary`.
FIT_COORDINATES = {
    "n_trials": "Signals that the dictionary was learned from",
    "n_dropped": "Trials left out",
    "dropped": "Trials left out, by reason, as JSON",
    "rank": "Lowest rank among the atoms",
    "explained": "Share of the signals' energy that the atoms explain",
    "converged": "Whether learning stopped before max_iter",
    "n_iter": "Passes over the signals",
    "coherence": "Largest absolute inner product of two atoms",
    "fingerprint": "Equal for one recording filed twice",
    "digest": "Hash of the atoms and their usage",
}

RESERVED_NAMES = {
    *VARIABLES,
    *FIT_COORDINATES,
    *(dim for variable in VARIABLES.values() for dim in variable.dims),
}


class Tiling(NamedTuple):
    chunks: tuple[int, ...]
    shards: tuple[int, ...]


def distance_tiling(count: int) -> Tiling:
    """Square chunks, so that a row, a column and a block all read little."""
    chunk = min(count, CHUNK_SIDE)
    shard = min(SHARD_SIDE, chunk * math.ceil(count / chunk))
    return Tiling((1, 1, chunk, chunk), (1, 1, shard, shard))


def block_rows(count: int, row_bytes: int) -> int:
    """Return how many dictionaries share a shard: a power of two, so that chunks divide it."""
    return min(_power_of_two(SHARD_BYTES // row_bytes), 2**13, _power_of_two(2 * count - 1))


def row_tiling(shape: tuple[int, ...], rows: int) -> Tiling:
    """Chunks of whole dictionaries, in shards of `rows` of them."""
    chunk = min(rows, _power_of_two(CHUNK_BYTES // (4 * math.prod(shape[1:]))))
    return Tiling((chunk, *shape[1:]), (rows, *shape[1:]))


def _power_of_two(at_most: int) -> int:
    return 1 << (max(at_most, 1).bit_length() - 1)
