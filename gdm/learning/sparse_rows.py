"""The sparsest vectors `white @ w` in the span of orthonormal columns, for ER-SpUD.

Sizes are measured against the root mean square entry of such a vector, when w is a unit row.
"""

import numpy as np

from gdm.coding.coder import unit_atoms

L1_STEPS = 60
# Thresholds that round every candidate, and then the chosen ones. They must fall more slowly than
# the error, which shrinks by about the vector's share of non-zeros in each step.
ROUGH, FINE = np.geomspace(0.5, 1e-3, 16), np.geomspace(1e-2, 1e-9, 120)
# Smaller entries count as zero, whatever the noise. This allows for signals stored in float32.
ZERO = 1e-5
LEAST_GAIN = 0.02


def sparser_basis(
    white: np.ndarray, present: np.ndarray, constraints: np.ndarray
) -> tuple[np.ndarray, bool]:
    """Return the best basis of rows w, and whether it is clearly sparser than the `present` one.

    Its rivals minimise ‖white @ w‖₁ with r·w = 1, one for each row r of `constraints`.
    """
    count = white.shape[1]
    found = _rounded(white, _least_l1(white, unit_atoms(constraints)), ROUGH)
    candidates = unit_atoms(np.vstack([present, found, np.eye(count)]))
    sizes = _sizes(white, candidates)
    # A quarter of Gaussian noise lies within a third of its deviation.
    quartiles = np.quantile(sizes[candidates.any(axis=1)], 0.25, axis=1, method="lower")
    noise = min(3 * quartiles.min(), 0.4)
    density = _density(sizes, noise)
    leading = candidates[_sparsest_independent(candidates, density)]
    # With noise, rounding can spoil a row or pull two onto one, so the rounded must compete too.
    rounded = _rounded(white, leading, np.maximum(FINE, 2.5 * noise))
    candidates = np.vstack([candidates, rounded])
    density = np.append(density, _density(_sizes(white, rounded), noise))
    chosen = _sparsest_independent(candidates, density)
    return candidates[chosen], bool(density[chosen].sum() < density[:count].sum() - LEAST_GAIN)


def _sizes(white: np.ndarray, w: np.ndarray) -> np.ndarray:
    return np.abs(w @ white.T) * np.sqrt(len(white))


def _density(sizes: np.ndarray, noise: float) -> np.ndarray:
    """Without noise, this is nearly in proportion to each vector's count of non-zeros."""
    return np.log1p(sizes / max(noise, ZERO)).mean(axis=1)


def _least_l1(white: np.ndarray, constraints: np.ndarray) -> np.ndarray:
    """Solve the linear programs roughly, by ADMM on all at once."""
    single, r = white.astype(np.float32), constraints.astype(np.float32)
    w, shrink = r, np.float32(1 / np.sqrt(len(white)))
    dual = np.zeros((len(r), len(white)), np.float32)
    for _ in range(L1_STEPS):
        shifted = w @ single.T + dual
        dual = np.clip(shifted, -shrink, shrink)
        w = (shifted - 2 * dual) @ single
        w += r * (1 - np.vecdot(r, w))[:, None]
    return unit_atoms(w.astype(np.float64))


def _rounded(white: np.ndarray, w: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    """Make nearly sparse vectors exactly so, by zeroing small entries and projecting back."""
    for threshold in thresholds / np.sqrt(len(white)):
        vectors = w @ white.T
        vectors *= np.abs(vectors) > threshold
        w = unit_atoms(vectors @ white, w)
    return w


def _sparsest_independent(candidates: np.ndarray, density: np.ndarray) -> list[int]:
    """Choose, sparsest first, the candidates that clearly raise the rank."""
    chosen, outside, count = [], candidates.copy(), candidates.shape[1]
    for _ in range(count):
        novelty = np.vecdot(outside, outside)
        chosen.append(int(np.where(novelty > min(0.05, 0.5 / count), density, np.inf).argmin()))
        new = outside[chosen[-1]] / np.sqrt(novelty[chosen[-1]])
        outside -= np.outer(outside @ new, new)
    return chosen
