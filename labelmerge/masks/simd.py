"""Machine operations that Numba lacks, for use inside kernels. Like indexing, they obey NUMBA_BOUNDSCHECK."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, cast

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

BLOCK = 32
"""The number of bytes that `matching_bytes` compares."""


def _operation(definition: Callable[..., Any]) -> Callable[..., int]:
    return cast(Callable[..., int], intrinsic(definition))


def _pointer(context: Any, builder: Any, array_type: Any, array: Any, offset: Any, target: Any, size: int) -> Any:
    """The address of `size` bytes at `offset` in a contiguous byte array."""
    if array_type.dtype != types.uint8 or array_type.layout != "C" or array_type.ndim != 1:
        raise TypeError(f"expected contiguous bytes, not {array_type}")
    fields = context.make_array(array_type)(context, builder, array)
    if context.enable_boundscheck:
        with builder.if_then(builder.icmp_signed("<", offset, offset.type(0))):
            context.call_conv.return_user_exc(builder, IndexError, ("negative offset",))
        cgutils.do_boundscheck(context, builder, builder.add(offset, offset.type(size - 1)), fields.nitems)
    return builder.bitcast(builder.gep(fields.data, [offset]), target.as_pointer())


@_operation
def matching_bytes(_: Any, data: Any, first: Any, second: Any) -> Any:
    """How many leading bytes of the BLOCK at offset `first` equal those at offset `second`."""

    def build(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        block = ir.VectorType(ir.IntType(8), BLOCK)
        a, b = (
            builder.load(_pointer(context, builder, data, arguments[0], offset, block, BLOCK), align=1)
            for offset in arguments[1:]
        )
        differences = builder.bitcast(builder.icmp_unsigned("!=", a, b), ir.IntType(BLOCK))
        return builder.zext(builder.cttz(differences, cgutils.false_bit), ir.IntType(64))

    return types.int64(data, types.int64, types.int64), build


@_operation
def load_word(_: Any, data: Any, offset: Any) -> Any:
    """The four bytes at `offset`, the first one lowest."""

    def build(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        pointer = _pointer(context, builder, data, arguments[0], arguments[1], ir.IntType(32), 4)
        return builder.zext(builder.load(pointer, align=1), ir.IntType(64))

    return types.int64(data, types.int64), build


@_operation
def store_long(_: Any, data: Any, offset: Any, value: Any) -> Any:
    """Writes the eight bytes of `value` at `offset`, the lowest one first."""

    def build(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        pointer = _pointer(context, builder, data, arguments[0], arguments[1], ir.IntType(64), 8)
        builder.store(arguments[2], pointer, align=1)
        return context.get_dummy_value()

    return types.none(data, types.int64, types.int64), build
