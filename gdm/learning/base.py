"""The estimator interface that every learner shares."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, replace
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from gdm.arrays import Items, as_signals, is_univariate
from gdm.coding.code import Code, synthesise
from gdm.coding.coder import Coder, unit_atoms
from gdm.coding.encode import check_count, check_shapes, make_coder
from gdm.coding.pursuit import PlainCoder
from gdm.coding.recode import recode
from gdm.errors import InputError
from gdm.learning import checks
from gdm.learning.loop import Rule, iterate
from gdm.learning.start import starting_atoms
from gdm.learning.state import Fit, Progress
from gdm.learning.stream import Stream
from gdm.learning.units import in_own_units
from gdm.sensors import channel_names, recorded_signals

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
        n_features_in_: n_channels × atom_length.
        channel_names_: The channels taken from Epochs, which later ones must have too; else None.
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
    """The dtype of training. New signals without shifts or rotations are coded in their own."""

    def fit(self, X: Any, y: Any = None, callback: Callback = None) -> Self:
        """Learn atoms from the signals `X`, calling `callback(atoms)` after each pass."""
        coder, scale, progress = self._begin(X)
        report = callback and (lambda atoms: callback(self._published(atoms)))
        fit, converged = self._learn(coder, progress, report)
        self._keep(fit, progress, converged, Stream(fit.atom_energy, scale))
        self.channel_names_ = channel_names(X)
        return self

    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """Make one pass over a batch of signals, weighing it against the batches before."""
        if hasattr(self, "atoms_"):
            atoms: np.ndarray = self.atoms_.astype(self.precision)
            coder, scale = self._prepare(self._later_signals(X), atoms.shape, self.sparsity_)
            progress, stream = replace(self._progress, code=None, memory={}), self._stream
        else:
            coder, scale, progress = self._begin(X)
            atoms = self._start(coder, progress)
            stream, self.channel_names_ = Stream(np.zeros(len(atoms)), scale), channel_names(X)
        if coder.total_energy > 0:
            fit = stream.absorb(self._rule(coder), atoms, scale, progress, self.escape)
            self._keep(fit, progress, False, stream)
        return self

    def encode(self, X: Any) -> Code:
        """Return the sparse code of the signals `X`."""
        coder, scale = self._coder_of(X)
        code = self._fit_to(coder).code
        coefficient = code.coefficient * np.float64(scale)
        return replace(code, coefficient=coefficient, univariate=is_univariate(X))

    def decode(self, code: Code) -> Items:
        """Return the signals that `code` stands for, shaped like those that were encoded."""
        self._check_fitted()
        return synthesise(self.atoms_, code)

    def transform(self, X: Any) -> np.ndarray:
        """Return (n_signals, n_atoms): each atom's coefficient or, with shifts, their norm."""
        code = self.encode(X)
        if self.atom_length is None and code.coefficient.ndim == 2:
            return code.by_atom(code.coefficient, len(self.atoms_))
        return np.sqrt(code.by_atom(code.term_energy(), len(self.atoms_)))

    def score(self, X: Any, y: Any = None) -> float:
        """Return the share of the energy of `X` that its code explains."""
        coder = self._coder_of(X)[0]
        checks.refuse_silence(coder)
        return 1 - self._fit_to(coder).error

    def check(self, n_channels: int, n_times: int) -> None:
        """Raise the `InputError` that the parameters would cause on signals of this shape."""
        self._begin(np.ones((1, n_channels, n_times), self.precision))

    # A learner is its `_update`, and whichever of the hooks after it that it needs to replace.
    # They see signals in arbitrary units, and must not write to their arguments.

    def _update(self, fit: Fit, progress: Progress) -> np.ndarray:
        """Return better unit atoms than `fit.atoms`."""
        raise NotImplementedError

    def _coder(self, signals: Items, atom_length: int) -> Coder:
        return make_coder(signals, atom_length)

    def _encode(self, coder: Coder, atoms: np.ndarray, progress: Progress) -> Fit:
        """Code the training signals. New signals go straight to the coder."""
        if progress.code is not None and type(coder) is PlainCoder and coder.orthogonal:
            return Fit(coder, atoms, *recode(coder, atoms, progress.code))
        return Fit(coder, atoms, *coder.encode(atoms, progress.sparsity))

    def _constrain(self, atoms: np.ndarray) -> np.ndarray:
        """Return the nearest atoms that the learner allows, after each update and escape."""
        return atoms

    def _published(self, atoms: np.ndarray) -> np.ndarray:
        """Return the atoms as users get them, in float64."""
        return unit_atoms(atoms.astype(np.float64))

    def _sizes(self, signals: Items) -> tuple[int, int]:
        """Return the number of atoms and the sparsity to start with."""
        return self.n_atoms, self.sparsity

    def _check_parameters(self) -> None:
        check_count("max_iter", self.max_iter, least=0)
        if self.atom_length is not None:
            check_count("atom_length", self.atom_length)
        checks.check_tolerance(self.tol)
        checks.check_flag("escape", self.escape)

    def _start(self, coder: Coder, progress: Progress) -> np.ndarray:
        n_atoms = self._sizes(coder.signals)[0]
        if self.init is None:
            return starting_atoms(coder, n_atoms, progress.rng, self.escape)
        return checks.as_start(self.init, n_atoms, coder)

    def _learn(self, coder: Coder, progress: Progress, callback: Callback) -> tuple[Fit, bool]:
        """Return the final fit and whether it converged, adding to `progress.history` each pass."""
        return self._iterate(coder, self._start(coder, progress), progress, callback, self.escape)

    def _iterate(
        self, coder: Coder, atoms: np.ndarray, progress: Progress, callback: Callback, escape: bool
    ) -> tuple[Fit, bool]:
        return iterate(
            self._rule(coder),
            atoms,
            progress,
            max_iter=self.max_iter,
            tol=self.tol,
            escape=escape,
            callback=callback,
        )

    def _recoded(self, coder: Coder, atoms: np.ndarray, progress: Progress) -> Fit:
        """Code the final atoms as `encode` will, for a learner that trains with another coder."""
        fit = Fit(coder, atoms, *coder.encode(atoms, progress.sparsity))
        if progress.history:
            progress.history[-1] = fit.error
        return fit

    def _rule(self, coder: Coder) -> Rule:
        return Rule(partial(self._encode, coder), self._update, self._constrain)

    def _begin(self, X: Any) -> tuple[Coder, float, Progress]:
        self._check_parameters()
        signals = as_signals(X, finite=False)
        n_atoms, sparsity = self._sizes(signals)
        check_count("n_atoms", n_atoms)
        shape = n_atoms, len(signals[0]), self.atom_length or signals[0].shape[1]
        coder, scale = self._prepare(signals, shape, sparsity)
        checks.refuse_silence(coder)
        return coder, scale, Progress(checks.as_generator(self.random_state), sparsity=sparsity)

    def _prepare(
        self, signals: Items, shape: tuple[int, int, int], sparsity: int, training: bool = True
    ) -> tuple[Coder, float]:
        """Return the coder for a dictionary of `shape`, and the unit that its signals are in."""
        if not self.shifts and self.atom_length not in (None, signals[0].shape[1]):
            raise InputError(
                f"{type(self).__name__} has no shifts, so its atoms are as long as the signals: "
                f"{signals[0].shape[1]} samples, not {self.atom_length}. "
                "Leave out atom_length (in a study, atom_seconds), or use a learner such as MDLA."
            )
        if self.atom_length is None or not self.shifts:
            checks.check_unshifted(signals, shape[2], type(self).__name__, self.shifts)
        check_shapes(signals, *shape, sparsity)
        # Coding with shifts or rotations is not worth compiling a second time, for float64.
        dtype = self.precision if training or self.atom_length or self.rotates else signals[0].dtype
        signals, scale = in_own_units(signals, dtype, training)
        return self._coder(signals, shape[2]), scale

    def _coder_of(self, X: Any) -> tuple[Coder, float]:
        """Prepare new signals for the fitted atoms."""
        self._check_fitted()
        signals = self._later_signals(X)
        return self._prepare(signals, self.atoms_.shape, self.sparsity_, training=False)

    def _later_signals(self, X: Any) -> Items:
        return as_signals(recorded_signals(X, self.channel_names_), finite=False)

    def _fit_to(self, coder: Coder) -> Fit:
        atoms = self.atoms_.astype(coder.dtype, copy=False)
        return Fit(coder, atoms, *coder.encode(atoms, self.sparsity_))

    def _keep(self, fit: Fit, progress: Progress, converged: bool, stream: Stream) -> None:
        self.atoms_: np.ndarray = self._published(fit.atoms)
        self.usage_ = stream.weights / (stream.weights.sum() or 1)
        self.explained_ = 1 - fit.error
        self.history_ = np.array(progress.history)
        self.n_iter_ = len(progress.history)
        self.converged_ = converged
        self.sparsity_ = progress.sparsity
        self.n_features_in_ = fit.atoms[0].size
        self._n_features_out = len(fit.atoms)
        self._stream: Stream = stream
        self._progress: Progress = Progress(progress.rng, progress.history, sparsity=self.sparsity_)

    def _check_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():  # scikit-learn's check takes as long as a small code.
            check_is_fitted(self)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "atoms_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        return tags
