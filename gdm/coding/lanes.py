"""A numba type that holds one float from each of 16 problems, in vector registers.

Matrices as small as a rotation are too short for the compiler to vectorise. Kernels written over
lanes read like scalar code and work on 16 problems at once. Arrays keep the lanes on their last
axis: `load(a, i, j)` reads `a[i, j, :]`. Indices are not checked.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from gdm.compiled import kernel

WIDTH = 16
_CACHE_LINE = 64
# numba's stubs count the typing context among an intrinsic's arguments, which callers never pass.
intrinsic: Any = extending.intrinsic


def aligned_zeros(shape: tuple[int, ...], dtype: Any = np.float32) -> np.ndarray:
    """Return zeros whose lanes do not straddle cache lines, which can cost a third more time."""
    spare = np.zeros(math.prod(shape) * np.dtype(dtype).itemsize + _CACHE_LINE, np.uint8)
    return np.ndarray(shape, dtype, spare, -spare.ctypes.data % _CACHE_LINE)


def aligned_copy(groups: np.ndarray) -> np.ndarray:
    copy = aligned_zeros(groups.shape, groups.dtype)
    copy[:] = groups
    return copy


def to_lanes(items: np.ndarray, dtype: Any = np.float32) -> np.ndarray:
    """Rearrange (n, ...) as (groups, ..., WIDTH), filling the last group with zeros."""
    padded: np.ndarray = np.zeros((-(-len(items) // WIDTH) * WIDTH, *items.shape[1:]), dtype)
    padded[: len(items)] = items
    return aligned_copy(np.moveaxis(padded.reshape(-1, WIDTH, *items.shape[1:]), 1, -1))


def from_lanes(groups: np.ndarray, count: int) -> np.ndarray:
    """Undo `to_lanes` for `count` items."""
    return np.moveaxis(groups, -1, 1).reshape(-1, *groups.shape[1:-1])[:count]


class _Lanes(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(name=f"Lanes({dtype})")


def _vector(dtype: Any) -> ir.VectorType:
    elements = {types.float32: ir.FloatType(), types.float64: ir.DoubleType()}
    return ir.VectorType(elements[dtype], WIDTH)


@register_model(_Lanes)
def _model(manager: Any, kind: _Lanes) -> Any:
    return models.PrimitiveModel(manager, kind, _vector(kind.dtype))


def _define(symbol: Callable[..., Any], instruction: str) -> None:
    type_callable(symbol)(lambda _: lambda a, b: a if isinstance(a, _Lanes) and a == b else None)
    lower_builtin(symbol, _Lanes, _Lanes)(
        lambda _, builder, __, pair: getattr(builder, instruction)(*pair, flags=("contract",))
    )


_define(operator.add, "fadd")
_define(operator.iadd, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")


def _address(context: Any, builder: Any, kind: Any, array: Any, index_kind: Any, index: Any) -> Any:
    if not (kind.layout == "C" and kind.ndim == len(index_kind) + 1):
        raise TypeError(f"{kind} does not hold lanes under {len(index_kind)} indices")
    view = context.make_array(kind)(context, builder, array)
    sizes = cgutils.unpack_tuple(builder, view.shape)
    offset = context.get_constant(types.intp, 0)
    for axis, value in enumerate(cgutils.unpack_tuple(builder, index)):
        position = context.cast(builder, value, index_kind[axis], types.intp)
        offset = builder.add(builder.mul(offset, sizes[axis]), position)
    return builder.gep(builder.bitcast(view.data, _vector(kind.dtype).as_pointer()), [offset])


@intrinsic
def load(_: Any, array: Any, *index: Any) -> Any:
    """Return `array[*index, :]`."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = _address(context, builder, array, values[0], signature.args[1], values[1])
        return builder.load(address, align=4)

    return _Lanes(array.dtype)(array, types.StarArgTuple.from_types(index)), build


@intrinsic
def store(_: Any, value: Any, array: Any, *index: Any) -> Any:
    """Set `array[*index, :]` to `value`."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = _address(context, builder, array, values[1], signature.args[2], values[2])
        builder.store(values[0], address, align=4)

    return types.void(_Lanes(array.dtype), array, types.StarArgTuple.from_types(index)), build


def _spread(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    dtype = signature.return_type.dtype
    value = context.cast(builder, values[0], signature.args[0], dtype)
    first = builder.insert_element(_vector(dtype)(None), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), WIDTH)(None))


@intrinsic
def spread(_: Any, number: Any) -> Any:
    """Return `number` in every lane, as float32."""
    return _Lanes(types.float32)(number), _spread


@intrinsic
def spread64(_: Any, number: Any) -> Any:
    """Return `number` in every lane, as float64."""
    return _Lanes(types.float64)(number), _spread


@intrinsic
def spread_like(_: Any, number: Any, array: Any) -> Any:
    """Return `number` in every lane, in the dtype of `array`."""
    return _Lanes(array.dtype)(number, array), _spread


@intrinsic
def lane_numbers(_: Any, array: Any) -> Any:
    """Return 0, 1, 2 and so on across the lanes, in the dtype of `array`."""
    return _Lanes(array.dtype)(array), lambda *_: _vector(array.dtype)(list(range(WIDTH)))


def _llvm_function(name: str, reduces: bool = False) -> Any:
    def function(_: Any, value: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            kind = ir.FunctionType(context.get_value_type(signature.return_type), [values[0].type])
            full_name = f"llvm.{name}.v{WIDTH}f{value.dtype.bitwidth}"
            callee = cgutils.get_or_insert_function(builder.module, kind, full_name)
            return builder.call(callee, values, fastmath=("nnan", "nsz") if reduces else ())

        return (value.dtype if reduces else value)(value), build

    return intrinsic(function)


# Of each lane.
sqrt, magnitude = _llvm_function("sqrt"), _llvm_function("fabs")
# Of all the lanes, none of which may be NaN.
highest = _llvm_function("vector.reduce.fmax", reduces=True)
lowest = _llvm_function("vector.reduce.fmin", reduces=True)


@intrinsic
def if_above(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """Return `then` in the lanes where a > b, and `otherwise` in the rest."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", *values[:2]), *values[2:])

    return then(a, a, then, then), build


@kernel(_nrt=False)
def gather(items: np.ndarray, chosen: np.ndarray, out: np.ndarray) -> None:
    """Set out[:, :, lane] to items[chosen[lane]]."""
    for row in range(len(out)):
        for lane in range(0, WIDTH, 4):  # Four neighbours are stored as one.
            a, b = items[chosen[lane], row], items[chosen[lane + 1], row]
            c, d = items[chosen[lane + 2], row], items[chosen[lane + 3], row]
            for t in range(out.shape[1]):
                values = a[t], b[t], c[t], d[t]
                out[row, t, lane], out[row, t, lane + 1] = values[:2]
                out[row, t, lane + 2], out[row, t, lane + 3] = values[2:]


@kernel(_nrt=False)
def multiply_transposed(a: np.ndarray, b: np.ndarray, out: np.ndarray) -> None:
    """Set `out` to a·bᵀ in each lane."""
    # Two rows of each at a time halve the loads. An odd last row is computed twice.
    for i in range(0, a.shape[0], 2):
        k = min(i + 1, a.shape[0] - 1)
        for j in range(0, b.shape[0], 2):
            m = min(j + 1, b.shape[0] - 1)
            ij = im = kj = km = spread(0)
            for t in range(a.shape[1]):
                ij += load(a, i, t) * load(b, j, t)
                im += load(a, i, t) * load(b, m, t)
                kj += load(a, k, t) * load(b, j, t)
                km += load(a, k, t) * load(b, m, t)
            store(ij, out, i, j)
            store(im, out, i, m)
            store(kj, out, k, j)
            store(km, out, k, m)


@kernel(_nrt=False)
def subtract_product(a: np.ndarray, b: np.ndarray, out: np.ndarray) -> None:
    """Take aᵀ·b from `out` in each lane."""
    # Two rows of `b` and of `out` at a time, read in order. An odd last row of `b` counts once.
    for i in range(0, len(out), 2):
        k = min(i + 1, len(out) - 1)
        for t in range(0, len(b), 2):
            u = min(t + 1, len(b) - 1)
            ti, tk = load(a, t, i), load(a, t, k)
            ui, uk = spread(u > t) * load(a, u, i), spread(u > t) * load(a, u, k)
            for j in range(out.shape[1]):
                first, second = load(b, t, j), load(b, u, j)
                upper = load(out, i, j) - ti * first - ui * second
                lower = load(out, k, j) - tk * first - uk * second
                store(upper, out, i, j)
                store(lower, out, k, j)
