"""Eight floats that compiled code treats as one number, so that one instruction serves eight.

Formulas written for plain numbers also work on lanes. In a record, a field whose last axis has
`LANES` entries can be read and written as lanes, or as nested tuples of them.
"""

import itertools
import math
import operator
from collections.abc import Callable, Iterator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model
from numba.extending import type_callable as typed_as

LANES = 8
type Lanes = Any

_VECTOR = ir.VectorType(ir.DoubleType(), LANES)
_INDEX = ir.IntType(32)


class LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__("Lanes")


_LANES = LanesType()
register_model(LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _spread(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    """Lanes as they are, and a plain number in every lane."""
    if kind == _LANES:
        return value
    number = context.cast(builder, value, kind, types.float64)
    first = builder.insert_element(_VECTOR(ir.Undefined), number, _INDEX(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INDEX, LANES)(None))


def _define(function: Callable[..., Any], arity: int, emit: Callable[..., Any]) -> None:
    """Give `function` a meaning where at least one argument is lanes."""

    def result_type(*kinds: Any) -> Any:
        known = all(kind == _LANES or isinstance(kind, types.Number) for kind in kinds)
        return _LANES if known and _LANES in kinds else None

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(values, signature.args, strict=True)
        return emit(builder, *(_spread(context, builder, *pair) for pair in pairs))

    typers = {1: lambda a: result_type(a), 2: lambda a, b: result_type(a, b)}
    typed_as(function)(lambda context: typers[arity])
    for kinds in itertools.product((LanesType, types.Number), repeat=arity):
        if LanesType in kinds:
            lower_builtin(function, *kinds)(lower)


def _square_root(builder: Any, value: Any) -> Any:
    kind = ir.FunctionType(_VECTOR, [_VECTOR])
    name = f"llvm.sqrt.v{LANES}f64"
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), [value])


def larger(a: Lanes, b: Lanes) -> Lanes:
    """`max` in each lane."""
    return max(a, b)


_define(operator.add, 2, ir.IRBuilder.fadd)
_define(operator.sub, 2, ir.IRBuilder.fsub)
_define(operator.mul, 2, ir.IRBuilder.fmul)
_define(operator.truediv, 2, ir.IRBuilder.fdiv)
_define(operator.neg, 1, ir.IRBuilder.fneg)
_define(math.sqrt, 1, _square_root)
_define(larger, 2, lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), b, a))


@intrinsic
def every_lane(typing: Any, number: Any) -> Any:
    """A plain number as lanes."""
    return _LANES(number), lambda context, builder, _, values: _spread(
        context, builder, values[0], number
    )


@intrinsic
def highest(typing: Any, lanes: Any) -> Any:
    """The largest of the lanes that are not NaN."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = ir.FunctionType(ir.DoubleType(), [_VECTOR])
        name = f"llvm.vector.reduce.fmax.v{LANES}f64"
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values)

    return types.float64(_LANES), emit


def _nested(kind: Any, field: Any) -> Any:
    """Tuples of `kind`, nested like the axes of `field` before the last."""
    for size in reversed(field.shape[:-1]):
        kind = types.UniTuple(kind, size)
    return kind


def _addresses(context: Any, builder: Any, field: Any, array: Any, lane: Any = None) -> Iterator:
    """Of each row of lanes in a record's field, or of one lane in each row."""
    data = context.make_array(field)(context, builder, array).data
    for row in range(math.prod(field.shape[:-1])):
        address = builder.gep(data, [_INDEX(row * LANES)])
        if lane is None:
            yield builder.bitcast(address, _VECTOR.as_pointer())
        else:
            yield builder.gep(address, [lane])


def _load(context: Any, builder: Any, kind: Any, addresses: Iterator) -> Any:
    if not isinstance(kind, types.BaseTuple):
        return builder.load(next(addresses), align=8)
    parts = [_load(context, builder, each, addresses) for each in kind]
    return context.make_tuple(builder, kind, parts)


def _leaves(builder: Any, kind: Any, value: Any) -> Iterator[tuple[Any, Any]]:
    if isinstance(kind, types.BaseTuple):
        for index, each in enumerate(kind):
            yield from _leaves(builder, each, builder.extract_value(value, index))
    else:
        yield value, kind


@intrinsic
def read(typing: Any, field: Any) -> Any:
    """A record's field as lanes."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        addresses = _addresses(context, builder, field, values[0])
        return _load(context, builder, signature.return_type, addresses)

    return _nested(_LANES, field)(field), emit


@intrinsic
def read_lane(typing: Any, field: Any, lane: Any) -> Any:
    """One lane of a record's field, as plain numbers."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        addresses = _addresses(context, builder, field, *values)
        return _load(context, builder, signature.return_type, addresses)

    return _nested(types.float64, field)(field, types.intp), emit


@intrinsic
def write(typing: Any, field: Any, value: Any) -> Any:
    """Fill a record's field from nested lanes or numbers. A single one goes everywhere."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        leaves = [_spread(context, builder, *leaf) for leaf in _leaves(builder, value, values[1])]
        addresses = _addresses(context, builder, field, values[0])
        for address, leaf in zip(addresses, itertools.cycle(leaves)):
            builder.store(leaf, address, align=8)

    return types.void(field, value), emit


@intrinsic
def add_to_lane(typing: Any, field: Any, lane: Any, value: Any) -> Any:
    """Add nested floats to one lane of a record's field."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        addresses = _addresses(context, builder, field, *values[:2])
        for address, (leaf, _) in zip(addresses, _leaves(builder, value, values[2]), strict=True):
            builder.store(builder.fadd(builder.load(address), leaf), address)

    return types.void(field, types.intp, value), emit
