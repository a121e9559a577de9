"""Eight numbers at a time, or sixteen in single precision, for loops too short for the compiler's own vectorizer.

Compiled, a value is an LLVM vector, which any processor can run. In plain Python it is an array.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

LANES, SINGLE_LANES = 8, 16
_BYTES = 64
Lanes = Any


def load(row: Any, start: int) -> Lanes:
    return row[start : start + _BYTES // row.itemsize].copy()


def store(row: Any, start: int, values: Lanes) -> None:
    row[start : start + len(values)] = values


def spread(value: Any) -> Lanes:
    return np.full(_BYTES // np.asarray(value).itemsize, value)


def lesser(a: Lanes, b: Lanes) -> Lanes:
    return np.where(a < b, a, b)


def greater(a: Lanes, b: Lanes) -> Lanes:
    return np.where(a > b, a, b)


def below(a: Lanes, b: Lanes) -> int:
    """Return a bit for each lane in which a < b."""
    return int((a < b) @ (1 << np.arange(len(a))))


def ones_in(words: Lanes) -> Lanes:
    return np.array([int(word).bit_count() for word in words], np.uint64)


def as_floats(counts: Lanes) -> Lanes:
    return counts.astype(np.float64)


def as_singles(first: Lanes, second: Lanes) -> Lanes:
    """Join two lanes of counts, each below 2^31."""
    return np.concatenate([first, second]).astype(np.float32)


class _Vector(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype, self.count = dtype, 8 * _BYTES // dtype.bitwidth
        super().__init__(f"Lanes({dtype})")


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Vector) -> None:
        super().__init__(manager, kind, ir.VectorType(manager.lookup(kind.dtype).get_value_type(), kind.count))


_FLOATS, _SINGLES, _WORDS = _Vector(types.float64), _Vector(types.float32), _Vector(types.uint64)


def _define(function: Any, result: Any, *arguments: Any) -> Callable[[Any], None]:
    """Compile calls with these types by an emitter, which takes LLVM's builder and the arguments."""

    def define(emit: Any) -> None:
        def type_of(*given: Any) -> Any:
            return result if given == arguments else None

        typer = (lambda a: type_of(a)) if len(arguments) == 1 else (lambda a, b: type_of(a, b))
        type_callable(function)(lambda _: typer)
        lower_builtin(function, *arguments)(lambda _, builder, __, values: emit(builder, *values))

    return define


def _filled(builder: Any, value: Any) -> Any:
    count = SINGLE_LANES if value.type == ir.FloatType() else LANES
    nothing = ir.VectorType(value.type, count)(ir.Undefined)
    first = builder.insert_element(nothing, value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, nothing, ir.VectorType(ir.IntType(32), count)(None))


def _bits_below(builder: Any, a: Any, b: Any) -> Any:
    return builder.zext(builder.bitcast(builder.fcmp_ordered("<", a, b), ir.IntType(a.type.count)), ir.IntType(64))


def _counted(builder: Any, words: Any) -> Any:
    kind = ir.FunctionType(words.type, [words.type])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.ctpop.v{LANES}i64"), [words])


def _converted(builder: Any, counts: Any) -> Any:
    """Write counts into the mantissa of 2^52, and take that away. Most processors convert only one word at a time."""
    shift = _filled(builder, ir.DoubleType()(2.0**52))
    return builder.fsub(builder.bitcast(builder.or_(counts, builder.bitcast(shift, counts.type)), shift.type), shift)


def _joined(builder: Any, first: Any, second: Any) -> Any:
    places = ir.VectorType(ir.IntType(32), SINGLE_LANES)
    counts = builder.trunc(builder.shuffle_vector(first, second, places(list(range(SINGLE_LANES)))), places)
    return builder.sitofp(counts, ir.VectorType(ir.FloatType(), SINGLE_LANES))


def _scaled(builder: Any, a: Any, factor: Any) -> Any:
    factor = factor if a.type.element == factor.type else builder.fptrunc(factor, a.type.element)
    return builder.fmul(a, _filled(builder, factor), flags=_FUSED)


_FUSED = ("contract",)
for _real in (_FLOATS, _SINGLES):
    _define(operator.add, _real, _real, _real)(lambda builder, a, b: builder.fadd(a, b, flags=_FUSED))
    _define(operator.sub, _real, _real, _real)(lambda builder, a, b: builder.fsub(a, b, flags=_FUSED))
    _define(operator.mul, _real, _real, types.float64)(_scaled)
    _define(lesser, _real, _real, _real)(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
    _define(below, types.int64, _real, _real)(_bits_below)
    _define(spread, _real, _real.dtype)(_filled)
_define(operator.mul, _FLOATS, _FLOATS, _FLOATS)(lambda builder, a, b: builder.fmul(a, b, flags=_FUSED))
_define(operator.truediv, _FLOATS, _FLOATS, _FLOATS)(lambda builder, a, b: builder.fdiv(a, b))
_define(greater, _FLOATS, _FLOATS, _FLOATS)(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
_define(operator.add, _WORDS, _WORDS, _WORDS)(lambda builder, a, b: builder.add(a, b))
_define(operator.and_, _WORDS, _WORDS, _WORDS)(lambda builder, a, b: builder.and_(a, b))
_define(spread, _WORDS, types.uint64)(_filled)
_define(ones_in, _WORDS, _WORDS)(_counted)
_define(as_floats, _FLOATS, _WORDS)(_converted)
_define(as_singles, _SINGLES, _WORDS, _WORDS)(_joined)


def _is_row(kind: Any) -> bool:
    return isinstance(kind, types.Array) and kind.ndim == 1 and kind.layout == "C"


def _address(context: Any, builder: Any, kind: Any, row: Any, start: Any) -> Any:
    array = context.make_array(kind)(context, builder, row)
    for index in (
        (start, builder.add(start, start.type(_Vector(kind.dtype).count - 1))) if context.enable_boundscheck else ()
    ):
        cgutils.do_boundscheck(context, builder, index, array.nitems)
    return builder.bitcast(builder.gep(array.data, [start]), context.get_value_type(_Vector(kind.dtype)).as_pointer())


type_callable(load)(lambda _: lambda row, start: _Vector(row.dtype) if _is_row(row) else None)
type_callable(store)(lambda _: lambda row, start, values: types.none if _is_row(row) else None)


@lower_builtin(load, types.Array, types.Integer)
def _emit_load(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.load(_address(context, builder, signature.args[0], *values), align=4)


@lower_builtin(store, types.Array, types.Integer, _Vector)
def _emit_store(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    builder.store(values[2], _address(context, builder, signature.args[0], *values[:2]), align=4)
    return context.get_dummy_value()
