"""Band-pass, notch and resampling, in one trip through the frequency domain.

The filters are MNE's own designs. Their product is applied to the spectrum, and the inverse
transform is taken at the new rate, so resampling makes the work smaller and not larger.
"""

import math
from fractions import Fraction
from functools import lru_cache

import numpy as np
from scipy import fft

from gdm.errors import InputError
from gdm.signals.settings import Preprocess

_VALUES_AT_ONCE = 2**18


class Filter:
    """Output sample k lies at input sample k * down / up, wherever a stretch begins."""

    def __init__(self, sfreq: float, target: float, preprocess: Preprocess) -> None:
        ratio = Fraction(target / sfreq).limit_denominator(max(2000, math.ceil(sfreq / target)))
        self.up, self.down = ratio.numerator, ratio.denominator
        band, notch = preprocess.band or (0, math.inf), tuple(preprocess.notch)
        self._design = (sfreq, None if ratio == 1 else target, band, notch)
        self.margin = len(_kernel(*self._design)) // 2

    def to_output(self, sample: int) -> int:
        """Return the first output sample at or after an input sample."""
        return -(-sample * self.up // self.down)

    def apply(
        self, data: np.ndarray, offset: int, start: int, stop: int, is_trial: bool = False
    ) -> np.ndarray:
        """Return output samples start to stop, from rows that begin at input sample `offset`.

        As in MNE, a recording is continued past its ends by odd reflection, and a trial by its
        last values.
        """
        if not self.margin:
            return data[:, start - offset : stop - offset]
        first, last = self.reach(start, stop)
        blocks = fft.next_fast_len((last - first) // self.down, real=True)
        response = _response(self._design, blocks * self.down, blocks * self.up)
        skip = start - first // self.down * self.up
        data = data[:, max(first - offset, 0) : last - offset]
        before = max(offset - first, 0)
        padding = ((0, 0), (before, last - first - before - data.shape[1]))
        output = np.empty((len(data), stop - start), np.float32)
        step = max(4, _VALUES_AT_ONCE // (blocks * self.down) // 4 * 4)
        for row in range(0, len(data), step):
            rows = data[row : row + step]
            level = rows.mean(axis=1, keepdims=True)  # A large offset would cost precision.
            rows = rows - level
            if is_trial:
                rows = np.pad(rows, padding, mode="edge")
            elif any(padding[1]):
                rows = np.pad(rows, padding, mode="reflect", reflect_type="odd")
            spectrum = fft.rfft(rows, blocks * self.down)[:, : len(response)]
            spectrum *= response
            rows = fft.irfft(spectrum, blocks * self.up)[:, skip : skip + stop - start]
            np.add(rows, level * (response[0] * self.down / self.up), out=output[row : row + step])
        return output

    def reach(self, start: int, stop: int) -> tuple[int, int]:
        """Return the input samples that these output samples depend on, in whole cycles."""
        first = (start * self.down // self.up - self.margin) // self.down
        last = -(-(-(-stop * self.down // self.up) + self.margin) // self.down)
        return first * self.down, last * self.down


@lru_cache(maxsize=8)
def _kernel(
    sfreq: float, target: float | None, band: tuple[float, float], notch: tuple[float, ...]
) -> np.ndarray:
    from mne.filter import create_filter
    from scipy.signal import fftconvolve

    low, high = band[0] or None, None if math.isinf(band[1]) else band[1]
    if (top := max(low or 0, high or 0)) >= sfreq / 2:
        raise InputError(f"band reaches {top:g} Hz, but it is sampled at only {sfreq:g} Hz")
    nyquist = min(sfreq, target or sfreq) / 2
    silent_from = high + min(max(high / 4, 2), sfreq / 2 - high) if high else math.inf
    kernels = [create_filter(None, sfreq, low, high)] if low or high else []
    for frequency in notch:
        half = frequency / 400 + 0.5
        if frequency - half < silent_from and frequency + half < nyquist:
            edges = frequency + half, frequency - half
            widths = {"l_trans_bandwidth": 0.5, "h_trans_bandwidth": 0.5}
            kernels.append(create_filter(None, sfreq, *edges, **widths))
        elif frequency - half < silent_from and frequency <= nyquist:  # Nothing lies above it.
            kernels.append(
                create_filter(None, sfreq, None, frequency - half, h_trans_bandwidth=0.5)
            )
    if target and silent_from > nyquist:  # Nothing may be left to alias.
        edge = max(0.9 * nyquist, min(high or 0, 0.98 * nyquist))
        kernels.append(create_filter(None, sfreq, None, edge, h_trans_bandwidth=nyquist - edge))
    kernel = np.ones(1)
    for other in kernels:
        kernel = fftconvolve(kernel, other)
    return kernel


@lru_cache(maxsize=16)
def _response(design: tuple, n_input: int, n_output: int) -> np.ndarray:
    """The kernel's real spectrum, up to the lower of the two Nyquist frequencies."""
    kernel = _kernel(*design)
    centred = np.roll(np.pad(kernel, (0, n_input - len(kernel))), -(len(kernel) // 2))
    spectrum = fft.rfft(centred).real[: min(n_input, n_output) // 2 + 1]
    return (spectrum * (n_output / n_input)).astype(np.float32)
