"""Arrays of records for compiled code, which cannot create NumPy arrays."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numba.np.arrayobj import populate_array

_CACHE_LINE = 64


def _array_at(context: Any, builder: Any, kind: Any, data: Any, shape: list[Any]) -> Any:
    array = context.make_array(kind)(context, builder)
    strides = [cgutils.intp_t(kind.dtype.size)]
    for size in reversed(shape[1:]):
        strides.insert(0, builder.mul(strides[0], size))
    data = builder.bitcast(data, array.data.type)
    populate_array(array, data, shape, strides, strides[-1], meminfo=None)
    return array._getvalue()


@intrinsic
def records_in(typing: Any, rows: Any, dtype: Any) -> Any:
    """The memory of contiguous floats as records, with one for each row of the last axis."""
    kind = types.Array(dtype.dtype, rows.ndim - 1, "C")

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        source = context.make_array(rows)(context, builder, values[0])
        shape = cgutils.unpack_tuple(builder, source.shape)[:-1]
        return _array_at(context, builder, kind, source.data, shape)

    return (kind(rows, dtype), emit) if rows.layout == "C" else None


@intrinsic
def allocate_records(typing: Any, count: Any, dtype: Any) -> Any:
    """Return `count` uninitialised records on the heap, and the address for `free_records`.

    They are not on the stack, because a thread's stack may be as small as 128 KB.
    """
    kind = types.Array(dtype.dtype, 1, "C")
    result_type = types.Tuple((kind, types.voidptr))

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        integer = cgutils.intp_t
        malloc_type = ir.FunctionType(cgutils.voidptr_t, [integer])
        malloc = cgutils.get_or_insert_function(builder.module, malloc_type, "malloc")
        size = builder.add(builder.mul(values[0], integer(dtype.dtype.size)), integer(_CACHE_LINE))
        address = builder.call(malloc, [size])
        with cgutils.if_unlikely(builder, cgutils.is_null(builder, address)):
            context.call_conv.return_user_exc(builder, MemoryError, ("out of memory",))
        negated = builder.neg(builder.ptrtoint(address, integer))
        data = builder.gep(address, [builder.and_(negated, integer(_CACHE_LINE - 1))])
        array = _array_at(context, builder, kind, data, [values[0]])
        return context.make_tuple(builder, result_type, [array, address])

    return result_type(types.intp, dtype), emit


free_records = types.ExternalFunction("free", types.void(types.voidptr))
