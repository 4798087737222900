"""Shortlist the atoms worth registering on a signal, without finding any rotation.

‖U·Zᵀ‖² = ⟨UᵀU, ZᵀZ⟩ is unchanged when U or Z is rotated. With the identity, which is what white
noise adds, taken out of UᵀU and the rest normalised, it peaks at the atom that Z is a rotation of.
"""

import numpy as np

from gdm.coding.lanes import WIDTH, if_above, load, spread, store
from gdm.compiled import kernel

# The kernels score this many atoms for each value that they load.
BLOCK = 4


class Screen:
    """Scores one dictionary by Gram matrices or by cross products, whichever is less work.

    Atom k may not take the last `forbidden[k]` shifts of a signal.
    """

    def __init__(self, atoms: np.ndarray, forbidden: np.ndarray) -> None:
        n_atoms, n_channels, self.length = atoms.shape
        self.forbidden = forbidden
        squared_norms = np.square(atoms @ atoms.mT).sum(axis=(1, 2)) - 1 / self.length
        self.scales = np.maximum(squared_norms, 1e-6) ** -0.5
        self.by_gram = (self.length + 1) / 2 < n_channels**2
        weights = np.pad(atoms, [(0, -n_atoms % BLOCK), (0, 0), (0, 0)])
        if self.by_gram:
            time, lag = np.tril_indices(self.length)
            weights = (weights.mT @ weights)[:, None, time, time - lag] * np.where(lag, 2, 1)
        blocks = weights.reshape(-1, BLOCK, *weights.shape[1:])
        self.weights = np.ascontiguousarray(np.moveaxis(blocks, 1, -1), np.float32)

    def shortlist(
        self, residual: np.ndarray, last_shift: np.ndarray, taken: np.ndarray, count: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the best `count` atoms, each at its best shift, as two (groups, count, WIDTH).

        No shift is past a signal's `last_shift` (groups, WIDTH), and no atom is among those that
        it has `taken` (groups, any, WIDTH), which must leave `count` others.
        """
        atoms, shifts = np.empty((2, len(residual), count, WIDTH), np.int32)
        band = np.empty((self.length, self.length if self.by_gram else 1, WIDTH), np.float32)
        scores = np.empty((len(self.weights) * BLOCK, WIDTH), np.float32)
        best, where = np.zeros((2, len(self.scales), WIDTH), np.float32)
        rules = self.weights, self.by_gram, self.forbidden
        for g, end in enumerate(last_shift.max(axis=1).astype(int).tolist()):
            _scan(residual[g], last_shift[g], end, *rules, band, scores, best, where)
            _top(best, where, self.scales, taken[g], scores, atoms[g], shifts[g])
        return atoms, shifts


@kernel(_nrt=False)
def _scan(
    signals: np.ndarray,
    last_shift: np.ndarray,
    end: int,
    weights: np.ndarray,
    by_gram: bool,
    forbidden: np.ndarray,
    band: np.ndarray,
    scores: np.ndarray,
    best: np.ndarray,
    where: np.ndarray,
) -> None:
    """Set `best` to each atom's highest centred score, and `where` to the shift that has it.

    band[t % length, lag] holds entry (t, t − lag) of ZᵀZ for the samples under the atoms.
    """
    length, last = len(band), load(last_shift)
    for t in range(end + length):
        for lag in range(min(band.shape[1], t + 1)):
            product = spread(0)
            for c in range(len(signals)):
                product += load(signals, c, t) * load(signals, c, t - lag)
            store(product, band, t % length, lag)
        shift = t - length + 1
        if shift < 0:
            continue
        if by_gram:
            _score_by_gram(band, weights, shift, scores)
        else:
            _score_by_cross(signals, weights, shift, scores)
        energy = spread(0)
        for row in range(length):
            energy += load(band, row, 0)
        for atom in range(len(best)):
            score = load(scores, atom) - energy / spread(length)
            score = if_above(spread(shift + forbidden[atom]), last, spread(-np.inf), score)
            record = load(best, atom) if shift else spread(-np.inf)
            store(if_above(score, record, spread(shift), load(where, atom)), where, atom)
            store(if_above(score, record, score, record), best, atom)


@kernel(_nrt=False)
def _score_by_gram(band: np.ndarray, weights: np.ndarray, shift: int, scores: np.ndarray) -> None:
    for block in range(len(weights)):
        a = b = c = d = spread(0)
        row, entry = shift % len(band), np.uintp(0)
        for t in range(len(band)):
            for lag in range(t + 1):
                value = load(band, row, lag)
                a += value * spread(weights[block, 0, entry, 0])
                b += value * spread(weights[block, 0, entry, 1])
                c += value * spread(weights[block, 0, entry, 2])
                d += value * spread(weights[block, 0, entry, 3])
                entry += np.uintp(1)
            row = row + 1 if row + 1 < len(band) else 0
        store(a, scores, BLOCK * block)
        store(b, scores, BLOCK * block + 1)
        store(c, scores, BLOCK * block + 2)
        store(d, scores, BLOCK * block + 3)


@kernel(_nrt=False)
def _score_by_cross(signals: np.ndarray, weights: np.ndarray, at: int, scores: np.ndarray) -> None:
    for block in range(len(weights)):
        aa = bb = cc = dd = spread(0)
        for row in range(len(signals)):
            for channel in range(len(signals)):
                a = b = c = d = spread(0)
                for t in range(weights.shape[2]):
                    value = load(signals, channel, at + t)
                    a += value * spread(weights[block, row, t, 0])
                    b += value * spread(weights[block, row, t, 1])
                    c += value * spread(weights[block, row, t, 2])
                    d += value * spread(weights[block, row, t, 3])
                aa, bb, cc, dd = aa + a * a, bb + b * b, cc + c * c, dd + d * d
        store(aa, scores, BLOCK * block)
        store(bb, scores, BLOCK * block + 1)
        store(cc, scores, BLOCK * block + 2)
        store(dd, scores, BLOCK * block + 3)


@kernel(_nrt=False)
def _top(
    best: np.ndarray,
    where: np.ndarray,
    scales: np.ndarray,
    taken: np.ndarray,
    scratch: np.ndarray,
    atoms: np.ndarray,
    shifts: np.ndarray,
) -> None:
    for k in range(len(taken)):
        for lane in range(WIDTH):
            best[taken[k, lane], lane] = -np.inf
    for k in range(len(atoms)):
        record, winner = spread(-np.inf), spread(0)
        for atom in range(len(scales)):
            score = load(best, atom) * spread(scales[atom])
            winner = if_above(score, record, spread(atom), winner)
            record = if_above(score, record, score, record)
        store(winner, scratch, 0)
        for lane in range(WIDTH):
            atom = int(scratch[0, lane])
            atoms[k, lane], shifts[k, lane] = atom, where[atom, lane]
            best[atom, lane] = -np.inf
