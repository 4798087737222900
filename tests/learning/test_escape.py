"""Each kind of local optimum is built by hand; without escape, learning stays in it."""

import mne
import numpy as np
import pytest
from planted import best_matches, bursts, mixtures, unit

import gdm
from gdm.coding.encode import make_coder
from gdm.learning import escape, moves
from gdm.learning.state import Fit

SIGNALS, ATOMS = mixtures(0, (12, 4, 16), 600, sparsity=1, snr_db=30)


def worst_match(init, **parameters):
    learner = gdm.MDLA(len(init), init=init, random_state=0, **parameters).fit(SIGNALS)
    return best_matches(ATOMS, learner.atoms_).min()


def outside_the_atoms():
    rows, noise = ATOMS.reshape(12, -1), np.random.default_rng(0).standard_normal(64)
    return (noise - np.linalg.pinv(rows) @ rows @ noise).reshape(4, 16)


@pytest.mark.parametrize("spare", [ATOMS[5], outside_the_atoms()], ids=["duplicate", "idle"])
def test_an_atom_that_stands_for_two_is_split_at_the_cost_of_a_spare_one(spare):
    init = np.concatenate([[ATOMS[0] + ATOMS[1], spare], ATOMS[2:]])
    assert worst_match(init, escape=False) < 0.9
    assert worst_match(init) > 0.999


def test_an_atom_that_holds_much_of_another_is_offered_a_pure_replacement():
    signals, atoms = (np.float32(a) for a in mixtures(0, (24, 1, 128), 1000, 2, snr_db=20))
    mixed = unit(np.concatenate([[atoms[0] + 0.8 * atoms[1]], atoms[1:]]))
    assert np.vdot(mixed[0], mixed[1]) < moves.TWINS
    coder = make_coder(signals, 128)
    fit = Fit(coder, mixed, *coder.encode(mixed, 2))
    offer = next(moves._fresh_twin(fit, np.random.default_rng(0)))
    assert abs(np.vdot(offer[0], atoms[0])) > 0.98


def test_a_shifted_duplicate_is_replaced_and_an_atom_at_the_edge_recentred():
    trials, atoms = bursts(0, (3, 4, 40), [300] * 60, snr_db=20)
    late = np.pad(atoms, [(0, 0), (0, 0), (17, 0)])[:, :, :40]
    for init in late, np.array([atoms[0], np.roll(atoms[0], 2, axis=1), atoms[1] + atoms[2]]):
        for enabled in (True, False):
            learner = gdm.MDLA(3, 1, 40, init=init, escape=enabled, random_state=0).fit(trials)
            assert (best_matches(atoms, learner.atoms_, shifts=True).min() > 0.99) == enabled


@pytest.mark.parametrize("snr_db", [np.inf, 30])
@pytest.mark.parametrize("shifts", [False, True])
def test_usage_shows_the_atoms_that_the_signals_do_not_need(shifts, snr_db):
    signals, atoms = (
        bursts(0, (3, 4, 32), [200] * 60, snr_db=snr_db)
        if shifts
        else mixtures(0, (3, 4, 32), 200, 1, snr_db)
    )
    learner = gdm.MDLA(8, 1, 32 if shifts else None, random_state=0).fit(signals)
    busy = learner.usage_ > 0.02
    assert busy.sum() == 3
    # A burst at the very edge of a trial may need a copy of its atom with another offset.
    assert (learner.usage_ < 1e-3).sum() >= 5 - 2 * shifts
    assert best_matches(atoms, learner.atoms_[busy], shifts).min() > 0.999


def test_without_escape_the_second_of_two_equal_atoms_is_idle():
    learner = gdm.MDLA(13, init=ATOMS[[0, *range(12)]], escape=False, max_iter=0).fit(SIGNALS)
    assert learner.usage_[:2].min() == 0 < learner.usage_[2:].min()


def test_true_atoms_that_are_nearly_parallel_or_rare_are_kept():
    rng = np.random.default_rng(0)
    atoms = ATOMS.copy()
    atoms[1] = unit(atoms[:1] + 0.15 * atoms[1:2])[0]
    kinds = np.concatenate([rng.integers(11, size=600), [11] * 3])
    signals = atoms[kinds] * rng.uniform(1, 2, (603, 1, 1)) + rng.normal(0, 0.005, (603, 4, 16))
    learner = gdm.MDLA(12, init=atoms, random_state=0).fit(signals)
    assert np.vdot(atoms[0], atoms[1]) > 0.98
    assert np.einsum("kct,kct->k", atoms, learner.atoms_).min() > 0.999


def test_a_move_that_does_not_pay_is_undone_and_never_shown(monkeypatch):
    def harmful(fit, rng):
        yield {0: fit.atoms[1], 2: fit.atoms[3]}

    monkeypatch.setattr(escape, "ranked_moves", harmful)
    plain = gdm.MDLA(12, init=ATOMS, escape=False).fit(SIGNALS)
    learner = gdm.MDLA(12, init=ATOMS, random_state=0).fit(SIGNALS)
    assert learner.converged_
    assert learner.n_iter_ == plain.n_iter_ + escape.TRIAL_PASSES
    assert learner.history_.max() == plain.history_.max()
    np.testing.assert_array_equal(learner.atoms_, plain.atoms_)


@pytest.mark.parametrize("seed", range(5))
def test_challengers_win_as_if_every_total_were_added_anew(seed):
    rng = np.random.default_rng(seed)
    gains = np.float32(rng.normal(-1, 1, (30, 200)).clip(0))
    losses, left, expected = np.sort(rng.uniform(0, 12, 25)), gains, []
    for loss in losses:
        totals = left.sum(axis=1) - left.max(axis=1) * (loss > 2)
        if totals.max() <= loss:
            break
        expected.append(totals.argmax())
        left = np.maximum(left - left[totals.argmax()], 0)
    assert 3 < len(expected) < len(losses)
    assert moves._winners(gains, losses, 2.0) == expected


def test_escape_does_not_harm_the_fit_to_unseen_eeg(real_data):
    scores = []
    for path in sorted(real_data.glob("ssvep/subject0[1-4]/*_raw.fif")):
        raw = mne.io.read_raw_fif(path, preload=True, verbose="error").pick("eeg")
        samples = raw.filter(8, 30, verbose="error").get_data()[:, ::2]
        trials = np.array(np.split(samples[:, 2560 : 2560 + 32 * 512], 32, axis=1))
        learners = (gdm.MDLA(5, 8, 128, escape=on, random_state=0) for on in (True, False))
        scores.append([learner.fit(trials[::2]).score(trials[1::2]) for learner in learners])
    with_escape, without = np.mean(scores, axis=0)
    assert with_escape > without - 0.01 > 0.2
