"""The estimator interface that every learner shares."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, replace
from functools import partial
from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from gdm.arrays import Items, as_atoms, as_signals, is_univariate
from gdm.coding.code import Code, synthesise
from gdm.coding.coder import Coder, signal_lengths, unit_atoms
from gdm.coding.encode import check_count, check_shapes, make_coder
from gdm.errors import InputError
from gdm.learning.loop import Rule, iterate
from gdm.learning.start import starting_atoms
from gdm.learning.state import Fit, Progress
from gdm.learning.stream import absorb
from gdm.learning.units import in_own_units

Callback = Callable[[np.ndarray], object] | None


@dataclass(eq=False, repr=False)
class Learner(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """A scikit-learn transformer that learns a dictionary of multichannel atoms.

    Signals are (n_signals, n_channels, n_times), (n_signals, n_times) if univariate, a list if
    their lengths differ, or MNE Epochs. Bad signals or parameters raise `InputError`.

    Args:
        n_atoms: The number of atoms.
        sparsity: The most terms in the code of a signal.
        atom_length: Samples in an atom, which may then stand at any shift. None means no shifts.
        max_iter: The most passes over the signals.
        tol: Stop when a pass gains less than this share of the explained or the unexplained
            energy, whichever is smaller, and no escape pays. 0 runs every pass.
        escape: Replace idle and duplicate atoms, split merged ones and recentre shifted ones,
            wherever that lowers the error.
        init: (n_atoms, n_channels, atom_length) starting atoms. None draws them from the signals.
        random_state: A seed or a NumPy generator.

    Attributes:
        atoms_: (n_atoms, n_channels, atom_length), each of unit Frobenius norm.
        usage_: (n_atoms,) each atom's share of the sum of squared coefficients.
        explained_: The share of the training signals' energy that is explained.
        history_: (n_iter_,) the share left unexplained after each pass.
        n_iter_: The number of passes.
        converged_: Whether `tol`, and not `max_iter`, ended the fit.
        sparsity_: The sparsity that the learner ended with, and that `encode` uses.
    """

    n_atoms: int = 8
    sparsity: int = 1
    atom_length: int | None = None
    _: KW_ONLY
    max_iter: int = 200
    tol: float = 1e-3
    escape: bool = True
    init: Any = None
    random_state: Any = None

    rotates: ClassVar[bool] = False
    """Whether atoms are learned only up to a rotation of their channels."""
    shifts: ClassVar[bool] = True
    """Whether atoms may be shorter than signals."""
    precision: ClassVar[type] = np.float32

    def fit(self, X: Any, y: Any = None, callback: Callback = None) -> Self:
        """Learn atoms from the signals `X`, calling `callback(atoms)` after each pass."""
        coder, scale = self._training_coder(X)
        progress = Progress(self._rng(), sparsity=self._sizes(coder.signals)[1])
        report = callback and (lambda atoms: callback(_published(atoms)))
        fit, converged = self._learn(coder, progress, report)
        self._keep(fit, progress, converged, scale * np.sqrt(fit.atom_energy))
        return self

    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """Make one pass over a batch of signals, weighing it against the batches before."""
        if hasattr(self, "atoms_"):
            coder, scale = self._coder_for(X)
            atoms, progress = self.atoms_.astype(self.precision), self._progress
            past = (self._evidence / scale) ** 2
        else:
            coder, scale = self._training_coder(X)
            progress = Progress(self._rng(), sparsity=self._sizes(coder.signals)[1])
            atoms = self._start(coder, progress)
            past = np.zeros(len(atoms))
        if coder.total_energy > 0:
            progress = Progress(progress.rng, progress.history, sparsity=progress.sparsity)
            fit, weights = absorb(self._rule(coder), atoms, past, progress, self.escape)
            self._keep(fit, progress, False, scale * np.sqrt(weights))
        return self

    def encode(self, X: Any) -> Code:
        """Return the sparse code of the signals `X`."""
        fit, scale = self._fit_to(X)
        coefficient = fit.code.coefficient * np.float64(scale)
        return replace(fit.code, coefficient=coefficient, univariate=is_univariate(X))

    def decode(self, code: Code) -> Items:
        """Return the signals that `code` stands for, shaped like those that were encoded."""
        check_is_fitted(self)
        return synthesise(self.atoms_, code)

    def transform(self, X: Any) -> np.ndarray:
        """Return (n_signals, n_atoms): each atom's coefficient or, with shifts, their norm."""
        code = self.encode(X)
        if self.atom_length is None and code.coefficient.ndim == 2:
            return code.by_atom(code.coefficient, len(self.atoms_))
        return np.sqrt(code.by_atom(code.term_energy(), len(self.atoms_)))

    def score(self, X: Any, y: Any = None) -> float:
        """Return the share of the energy of `X` that its code explains."""
        fit = self._fit_to(X)[0]
        _refuse_silence(fit.coder)
        return 1 - fit.error

    def check(self, n_channels: int, n_times: int) -> None:
        """Raise the `InputError` that the parameters would cause on signals of this shape."""
        self._training_coder(np.ones((1, n_channels, n_times), self.precision))

    # A learner is its `_update`, and whichever of the hooks after it that it needs to replace.
    # They see signals in `precision` and arbitrary units, and must not write to their arguments.

    def _update(self, fit: Fit, progress: Progress) -> np.ndarray:
        """Return better unit atoms than `fit.atoms`."""
        raise NotImplementedError

    def _coder(self, signals: Items, atom_length: int) -> Coder:
        return make_coder(signals, atom_length)

    def _encode(self, coder: Coder, atoms: np.ndarray, progress: Progress) -> Fit:
        """Code the training signals. New signals go straight to the coder."""
        return Fit(coder, atoms, *coder.encode(atoms, progress.sparsity))

    def _constrain(self, atoms: np.ndarray) -> np.ndarray:
        """Return the nearest atoms that the learner allows, after each update and escape."""
        return atoms

    def _sizes(self, signals: Items) -> tuple[int, int]:
        """Return the number of atoms and the sparsity to start with."""
        return self.n_atoms, self.sparsity

    def _check_parameters(self) -> None:
        check_count("max_iter", self.max_iter, least=0)
        if self.atom_length is not None:
            check_count("atom_length", self.atom_length)
        if not isinstance(self.tol, Real) or not 0 <= float(self.tol) < 1:
            raise InputError(f"tol must be at least 0 and below 1, not {self.tol!r}.")
        if not isinstance(self.escape, bool | np.bool_):
            raise InputError(f"escape must be True or False, not {self.escape!r}.")

    def _start(self, coder: Coder, progress: Progress) -> np.ndarray:
        n_atoms = self._sizes(coder.signals)[0]
        if self.init is None:
            return starting_atoms(coder, n_atoms, progress.rng, progress.sparsity, self.escape)
        atoms, shape = as_atoms(self.init, "starting atom"), (n_atoms, *coder.atom_shape)
        if isinstance(atoms, list) or atoms.shape != shape:
            given = "atoms of unequal lengths" if isinstance(atoms, list) else atoms.shape
            raise InputError(f"init must have shape {shape}, not {given}.")
        return unit_atoms(atoms / np.abs(atoms).max(axis=(1, 2), keepdims=True)).astype(coder.dtype)

    def _learn(self, coder: Coder, progress: Progress, callback: Callback) -> tuple[Fit, bool]:
        """Return the final fit and whether it converged, adding to `progress.history` each pass."""
        return iterate(
            self._rule(coder),
            self._start(coder, progress),
            progress,
            max_iter=self.max_iter,
            tol=self.tol,
            escape=self.escape,
            callback=callback,
        )

    def _rule(self, coder: Coder) -> Rule:
        return Rule(partial(self._encode, coder), self._update, self._constrain)

    def _rng(self) -> np.random.Generator:
        try:
            return np.random.default_rng(self.random_state)
        except (TypeError, ValueError) as error:
            raise InputError(f"random_state {self.random_state!r} is no seed: {error}") from error

    def _training_coder(self, X: Any) -> tuple[Coder, float]:
        self._check_parameters()
        signals = as_signals(X)
        n_atoms, sparsity = self._sizes(signals)
        check_count("n_atoms", n_atoms)
        atom_length = self.atom_length or signals[0].shape[1]
        coder, scale = self._checked_coder(signals, n_atoms, len(signals[0]), atom_length, sparsity)
        _refuse_silence(coder)
        return coder, scale

    def _coder_for(self, X: Any) -> tuple[Coder, float]:
        check_is_fitted(self)
        n_atoms, n_channels, atom_length = self.atoms_.shape
        return self._checked_coder(as_signals(X), n_atoms, n_channels, atom_length, self.sparsity_)

    def _checked_coder(
        self, signals: Items, n_atoms: int, n_channels: int, atom_length: int, sparsity: int
    ) -> tuple[Coder, float]:
        lengths = signal_lengths(signals)
        if (self.atom_length is None or not self.shifts) and (lengths != atom_length).any():
            odd, name = int(np.argmax(lengths != atom_length)), type(self).__name__
            remedy = "Set atom_length to allow shifts" if self.shifts else f"{name} has no shifts"
            raise InputError(
                f"Signal {odd} has {lengths[odd]} samples, but the atoms {atom_length}. {remedy}."
            )
        check_shapes(signals, n_atoms, n_channels, atom_length, sparsity)
        signals, scale = in_own_units(signals, self.precision)
        return self._coder(signals, atom_length), scale

    def _fit_to(self, X: Any) -> tuple[Fit, float]:
        coder, scale = self._coder_for(X)
        atoms = self.atoms_.astype(self.precision)
        return Fit(coder, atoms, *coder.encode(atoms, self.sparsity_)), scale

    def _keep(self, fit: Fit, progress: Progress, converged: bool, evidence: np.ndarray) -> None:
        """`evidence` is the norm of each atom's coefficients so far, in the user's units."""
        shares = (evidence / (evidence.max() or 1)) ** 2
        self.atoms_ = _published(fit.atoms)
        self.usage_ = shares / (shares.sum() or 1)
        self.explained_ = 1 - fit.error
        self.history_ = np.array(progress.history)
        self.n_iter_ = len(progress.history)
        self.converged_ = converged
        self.sparsity_ = progress.sparsity
        self._n_features_out = len(fit.atoms)
        self._evidence = evidence
        self._progress: Progress = replace(progress, memory={})

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "atoms_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        return tags


def _published(atoms: np.ndarray) -> np.ndarray:
    return unit_atoms(atoms.astype(np.float64))


def _refuse_silence(coder: Coder) -> None:
    if coder.total_energy == 0:
        raise InputError("The signals are all zero, so there is nothing to explain.")
