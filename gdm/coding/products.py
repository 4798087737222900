"""Inner products of signals with atoms, for each of their parts."""

import numpy as np

from gdm.compiled import FAST_MATH, kernel

# BLAS rearranges both factors first, which does not pay if one has so few rows and they are long.
THIN = 32
# Long rows are taken in stretches that stay in the processor's cache.
_STRETCH = 4096


def inner_products(a: np.ndarray, b: np.ndarray, out: np.ndarray) -> None:
    """Set out[i, part, k] to ⟨a[i, part], b[k, part]⟩, and leave any further columns alone."""
    if min(len(a), len(b)) <= min(THIN, a.shape[2] // 16):
        thin_products(a, b, out)
    else:
        np.matmul(a.swapaxes(0, 1), b.transpose(1, 2, 0), out=out.swapaxes(0, 1)[:, :, : len(b)])


def row_products(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Return a @ b.T."""
    out = np.empty((len(a), 1, len(b)), a.dtype)
    inner_products(a[:, None], b[:, None], out)
    return out[:, 0]


@kernel(fastmath=FAST_MATH)
def thin_products(a: np.ndarray, b: np.ndarray, out: np.ndarray) -> None:
    """`inner_products` in tiles of 4 x 3, which fill the registers. Last rows are repeated."""
    last_a, last_b, n_times, zero = len(a) - 1, len(b) - 1, a.shape[2], a.dtype.type(0)
    for p in range(a.shape[1]):
        for start in range(0, n_times, _STRETCH):
            for i in range(0, len(a), 4):
                j, k, m = min(i + 1, last_a), min(i + 2, last_a), min(i + 3, last_a)
                for x in range(0, len(b), 3):
                    y, z = min(x + 1, last_b), min(x + 2, last_b)
                    ix = iy = iz = jx = jy = jz = kx = ky = kz = mx = my = mz = zero
                    for t in range(np.uintp(start), np.uintp(min(start + _STRETCH, n_times))):
                        u, v, w = b[x, p, t], b[y, p, t], b[z, p, t]
                        ix, iy, iz = ix + a[i, p, t] * u, iy + a[i, p, t] * v, iz + a[i, p, t] * w
                        jx, jy, jz = jx + a[j, p, t] * u, jy + a[j, p, t] * v, jz + a[j, p, t] * w
                        kx, ky, kz = kx + a[k, p, t] * u, ky + a[k, p, t] * v, kz + a[k, p, t] * w
                        mx, my, mz = mx + a[m, p, t] * u, my + a[m, p, t] * v, mz + a[m, p, t] * w
                    if start:
                        ix, iy, iz = ix + out[i, p, x], iy + out[i, p, y], iz + out[i, p, z]
                        jx, jy, jz = jx + out[j, p, x], jy + out[j, p, y], jz + out[j, p, z]
                        kx, ky, kz = kx + out[k, p, x], ky + out[k, p, y], kz + out[k, p, z]
                        mx, my, mz = mx + out[m, p, x], my + out[m, p, y], mz + out[m, p, z]
                    out[i, p, x], out[i, p, y], out[i, p, z] = ix, iy, iz
                    out[j, p, x], out[j, p, y], out[j, p, z] = jx, jy, jz
                    out[k, p, x], out[k, p, y], out[k, p, z] = kx, ky, kz
                    out[m, p, x], out[m, p, y], out[m, p, z] = mx, my, mz
