"""Which atoms to give up, and what to put in their place.

An idle or duplicate atom costs little to lose, so it makes way for a challenger that gains more.
That finds a missing atom, and one of two that a merged atom stands for; the next update turns the
merged one into the other. Once nothing of the kind is left, gambles try what estimates cannot see.
"""

from collections.abc import Iterator

import numpy as np

from gdm.coding.coder import rounding
from gdm.learning.challengers import Challengers, grow_challengers
from gdm.learning.state import Fit

Moves = dict[int, np.ndarray]

FEWEST_CHALLENGERS = 16
# What the loss of an atom costs, as a share of the mean atom's energy, if it is worth challenging
# and if it is idle or a duplicate.
CHEAP, IDLE = 0.4, 0.15
# A gamble gives up the cheapest atom if the challenger promises this share of its cost.
BOLDNESS = 0.05
# Atoms this similar may owe it to one of them holding a part of the other.
TWINS = 0.75
# So may these, if they are twice as similar as the median atom is to its nearest.
FAR_TWINS = 0.5
# A twin that grows back this similar to what it was is left alone.
REGROWN = 0.9


def propose_moves(fit: Fit, rng: np.random.Generator) -> Moves:
    """Return, by index, new unit atoms that promise more than the old ones give."""
    return next(ranked_moves(fit, rng, thorough=False))


def ranked_moves(fit: Fit, rng: np.random.Generator, thorough: bool = True) -> Iterator[Moves]:
    """Yield the moves that promise to pay, which may be none, and then one gamble at a time."""
    if fit.error <= rounding(fit.coder.dtype):
        yield {}
        return
    victims, losses = cheapest_atoms(fit)
    mean_energy = fit.atom_energy.sum() / len(fit.atoms)
    n_cheap = int(losses.searchsorted(CHEAP * mean_energy))
    recentred = fit.coder.recentring(fit.atoms, fit.code)
    if not (n_cheap or thorough):
        yield recentred
        return
    count = max(FEWEST_CHALLENGERS, min(4 * n_cheap, len(victims)))
    challengers = grow_challengers(fit, count, rng)
    losses = np.maximum(losses, rounding(fit.coder.dtype) * fit.coder.total_energy)
    winners = challengers.atoms[_winners(challengers.gains, losses, IDLE * mean_energy)]
    yield recentred | dict(zip(victims, winners, strict=False))
    yield from _bets_on_challenger(fit, challengers, victims[0], losses[0])
    yield from _fresh_twin(fit, rng)


def cheapest_atoms(fit: Fit) -> tuple[list[int], np.ndarray]:
    """Rank atoms by the energy lost if their nearest neighbours, which then stay, stood in.

    Returns the ranking and its losses.
    """
    energy, nearest = fit.atom_energy, fit.similarity.argmax(axis=1)
    losses = energy * (1 - np.minimum(fit.similarity[np.arange(len(energy)), nearest], 1) ** 2)
    stand_in = np.where(energy > 0, nearest, -1).tolist()
    victims, needed = [], set()
    for atom in losses.argsort(kind="stable").tolist():
        if atom not in needed:
            victims.append(atom)
            needed.add(stand_in[atom])
    return victims, losses[victims]


def _winners(gains: np.ndarray, losses: np.ndarray, idle: float) -> list[int]:
    """Return the best challenger for each of the rising `losses`, as long as it gains more.

    No gain is claimed twice. Any seed fits its own patch, be it noise or an artefact; that counts
    only against a loss below `idle`. Totals can only fall, so just the leading one is added anew.
    """
    winners: list[int] = []
    claimed = np.zeros(gains.shape[1], gains.dtype)
    totals = gains.sum(axis=1) - (gains.max(axis=1) if losses[0] > idle else 0)
    while len(winners) < len(losses) and totals.max(initial=0) > losses[len(winners)]:
        best, loss = int(totals.argmax()), losses[len(winners)]
        left = np.maximum(gains[best] - claimed, 0)
        totals[best] = left.sum() - (left.max() if loss > idle else 0)
        if totals.argmax() == best and totals[best] > loss:
            winners.append(best)
            claimed += left
            totals[best] = 0
    return winners


def _bets_on_challenger(
    fit: Fit, challengers: Challengers, victim: int, loss: float
) -> Iterator[Moves]:
    """Try a challenger that gains in many patches for the cheapest atom, then for its nearest."""
    totals, own = challengers.gains.sum(axis=1), challengers.gains.max(axis=1)
    support = totals - 2 * own  # Any seed fits its own patch, noise and all.
    if support.max(initial=0) <= 0:
        return
    rival = challengers.atoms[support.argmax()]
    if totals[support.argmax()] > BOLDNESS * loss:
        yield {victim: rival}
    nearest = int(fit.coder.similarity(np.concatenate([fit.atoms, rival[None]]))[-1, :-1].argmax())
    yield {nearest: rival}


def _fresh_twin(fit: Fit, rng: np.random.Generator) -> Iterator[Moves]:
    """Grow each of the two most similar atoms again, from what is left unexplained without it."""
    nearest = np.sort(fit.similarity.max(axis=1))
    if nearest[-1] < min(TWINS, max(FAR_TWINS, 2 * nearest[len(nearest) // 2])):
        return
    for twin in divmod(int(fit.similarity.argmax()), len(fit.atoms)):
        others = np.delete(fit.atoms, twin, axis=0)
        without = Fit(fit.coder, others, *fit.coder.encode(others, fit.code.atom.shape[1]))
        challengers = grow_challengers(without, FEWEST_CHALLENGERS, rng)
        for best in challengers.atoms[np.argsort(-challengers.gains.sum(axis=1))[:1]]:
            if fit.coder.similarity(np.array([fit.atoms[twin], best]))[0, 1] < REGROWN:
                yield {twin: best}
