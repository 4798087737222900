"""The grounds: distances between two atoms. A new one is a function and a line in `GROUNDS`."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from gdm.metrics import embeddings, waveforms
from gdm.metrics.angles import Angles
from gdm.metrics.chordal import chordal, lagged_chordal
from gdm.metrics.euclidean import euclidean
from gdm.metrics.names import look_up
from gdm.metrics.stacks import Rules, Stack


@dataclass(frozen=True)
class Ground:
    """A distance between atoms, given by `of_angles`, by `of_stacks` or by both."""

    of_angles: Callable[[Angles], np.ndarray] | None = None
    """A formula over the first axis of the principal angles, which all such grounds share."""
    of_stacks: Callable[[Stack, Stack, Rules], np.ndarray] | None = None
    """All distances between two stacks: of bases for a subspace ground, else of unit atoms."""
    over_lags: Callable[[Stack, Stack, Rules], np.ndarray] | None = None
    """A shortcut to the least distances over all lags. Without one, each lag is measured."""
    timeless: bool = False
    """Whether it ignores an atom's position in time, so that nothing needs to slide."""
    oriented: bool = False
    """Whether it changes when an atom's channels are rotated."""
    revision: int = 1
    """Raised whenever its values change, so that stored ones are not reused."""

    @property
    def subspace(self) -> bool:
        """Whether it sees only the span of an atom's rows."""
        return self.of_angles is not None


def geodesic(angles: Angles) -> np.ndarray:
    """‖θ‖₂, the length of the shortest path on the Grassmannian."""
    return _norm(angles.radians)


def chordal_from_angles(angles: Angles) -> np.ndarray:
    """‖sin θ‖₂."""
    return _norm(angles.sines)


def chordal_2norm(angles: Angles) -> np.ndarray:
    """sin θ_max."""
    return angles.sines[-1]


def projection(angles: Angles) -> np.ndarray:
    """‖2 sin(θ/2)‖₂."""
    return _norm(_chords(angles.sines, angles.cosines))


def projection_2norm(angles: Angles) -> np.ndarray:
    """2 sin(θ_max/2)."""
    return _chords(angles.sines[-1], angles.cosines[-1])


def fubini_study(angles: Angles) -> np.ndarray:
    """arccos Π cos θ."""
    return np.arctan2(binet_cauchy(angles), np.exp(angles.log_volume / 2))


def spectral(angles: Angles) -> np.ndarray:
    """sin θ_min. Not a metric."""
    return angles.sines[0]


def binet_cauchy(angles: Angles) -> np.ndarray:
    """√(1 − Π cos² θ)."""
    return np.sqrt(-np.expm1(angles.log_volume))


def martin(angles: Angles) -> np.ndarray:
    """√(−log Π cos² θ)."""
    return np.sqrt(-angles.log_volume)


def spatial(a: Stack, b: Stack, rules: Rules) -> np.ndarray:
    """The Euclidean distance between the atoms' `embeddings.spatial`."""
    return euclidean(*(side.derived(embeddings.spatial, rules.rank) for side in (a, b)))


def frequency(a: Stack, b: Stack, rules: Rules) -> np.ndarray:
    """The Euclidean distance between the atoms' `embeddings.frequency`."""
    return euclidean(*(side.derived(embeddings.frequency) for side in (a, b)))


GROUNDS = {
    "geodesic": Ground(geodesic),
    "chordal": Ground(chordal_from_angles, of_stacks=chordal, over_lags=lagged_chordal),
    "chordal_2norm": Ground(chordal_2norm),
    "projection": Ground(projection),
    "projection_2norm": Ground(projection_2norm),
    "fubini_study": Ground(fubini_study),
    "spectral": Ground(spectral),
    "binet_cauchy": Ground(binet_cauchy),
    "martin": Ground(martin),
    "frobenius": Ground(
        of_stacks=waveforms.frobenius, over_lags=waveforms.lagged_frobenius, oriented=True
    ),
    "unsigned": Ground(of_stacks=waveforms.unsigned, over_lags=waveforms.aligned, oriented=True),
    "aligned": Ground(of_stacks=waveforms.aligned, timeless=True, oriented=True),
    "procrustes": Ground(of_stacks=waveforms.procrustes),
    "spatial": Ground(of_stacks=spatial, timeless=True, oriented=True),
    "frequency": Ground(of_stacks=frequency, timeless=True),
}


def find_grounds(names: Iterable[str]) -> dict[str, Ground]:
    """Return the grounds of these names. An unknown one raises `InputError`."""
    return {name: look_up(GROUNDS, name, "ground") for name in names}


def _norm(values: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("k...,k...->...", values, values))


def _chords(sines: np.ndarray, cosines: np.ndarray) -> np.ndarray:
    """Return 2 sin(θ/2) without cancellation."""
    return sines * np.sqrt(2 / (1 + cosines))
