# mypy: allow-untyped-defs, allow-untyped-calls
"""A vector of 32 floats for numba, whose own vectoriser can't follow a lattice's indices.

LLVM makes each operation two AVX-512 instructions, or more and narrower ones on other processors.
"""

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

LANES = 32  # numba's cache doesn't watch this file: after editing it, delete __pycache__.
_VECTOR = ir.VectorType(ir.FloatType(), LANES)


class _Lanes(types.Type):
    def __init__(self):
        super().__init__(name="Lanes")


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager, kind):
        super().__init__(manager, kind, _VECTOR)


_lanes = _Lanes()


def _is_packed(array):
    return array.dtype == types.float32 and array.layout == "C"


def _address(context, builder, signature, args):
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    index = context.cast(builder, args[1], signature.args[1], types.intp)
    return builder.gep(builder.bitcast(data, _VECTOR.as_pointer()), [index], source_etype=_VECTOR)


@intrinsic
def load(_, array, index):
    """The index-th vector of a contiguous float32 array."""

    def emit(context, builder, signature, args):
        return builder.load(_address(context, builder, signature, args), align=4, typ=_VECTOR)

    return (_lanes(array, index), emit) if _is_packed(array) else None


@intrinsic
def store(_, array, index, value):
    def emit(context, builder, signature, args):
        builder.store(args[2], _address(context, builder, signature, args), align=4)

    return (types.none(array, index, _lanes), emit) if _is_packed(array) else None


@intrinsic
def spread(_, value):
    """The same number in every lane."""

    def emit(context, builder, signature, args):
        single = builder.insert_element(_VECTOR(ir.Undefined), args[0], ir.IntType(32)(0))
        return builder.shuffle_vector(single, single, ir.VectorType(ir.IntType(32), LANES)(None))

    return _lanes(types.float32), emit


@intrinsic
def multiply_add(_, a, b, c):
    """a × b + c"""

    def emit(context, builder, signature, args):
        kind = ir.FunctionType(_VECTOR, [_VECTOR] * 3)
        name = f"llvm.fmuladd.v{LANES}f32"
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), args)

    return _lanes(_lanes, _lanes, _lanes), emit


@intrinsic
def subtract(_, a, b):
    return _lanes(_lanes, _lanes), lambda context, builder, signature, args: builder.fsub(*args)


@intrinsic
def add(_, a, b):
    return _lanes(_lanes, _lanes), lambda context, builder, signature, args: builder.fadd(*args)


@intrinsic
def multiply(_, a, b):
    return _lanes(_lanes, _lanes), lambda context, builder, signature, args: builder.fmul(*args)


@intrinsic
def put_lane(_, a, b, lane):
    """a, with one lane taken from b."""

    def emit(context, builder, signature, args):
        bit = builder.shl(ir.IntType(LANES)(1), args[2])
        mask = builder.bitcast(bit, ir.VectorType(ir.IntType(1), LANES))
        return builder.select(mask, args[1], args[0])

    return _lanes(_lanes, _lanes, types.uint32), emit
