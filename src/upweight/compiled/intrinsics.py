"""Machine operations that Numba has no word for, in portable LLVM. None of them checks bounds."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

_WORD = ir.IntType(64)


def _element(context: Any, builder: Any, array_type: Any, array: Any, index: Any) -> Any:
    return builder.gep(context.make_array(array_type)(context, builder, array).data, [index])


def _splat(builder: Any, value: Any, n_lanes: int = 64) -> Any:
    first = builder.insert_element(
        ir.Constant(ir.VectorType(value.type, n_lanes), ir.Undefined), value, _WORD(0)
    )
    return builder.shuffle_vector(first, first, ir.Constant(ir.VectorType(ir.IntType(32), n_lanes), None))


@intrinsic
def add_lanes(_: Any, array: Any, index: Any, amounts: Any) -> Any:
    """array[index : index + len(amounts)] += amounts, as one vector addition."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        lanes = ir.VectorType(ir.DoubleType(), amounts.count)
        vector = ir.Constant(lanes, ir.Undefined)
        for lane in range(amounts.count):
            vector = builder.insert_element(vector, builder.extract_value(args[2], lane), _WORD(lane))
        target = builder.bitcast(_element(context, builder, array, args[0], args[1]), lanes.as_pointer())
        builder.store(builder.fadd(builder.load(target, align=8), vector), target, align=8)

    return types.void(array, types.int64, amounts), build


@intrinsic
def add_any_order(_: Any, total: Any, amount: Any) -> Any:
    """total + amount, where the compiler may regroup a loop's additions in order to vectorise it."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.fadd(*args, flags=("reassoc", "nsz"))

    return types.float64(types.float64, types.float64), build


@intrinsic
def nonzero_mask(_: Any, array: Any, start: Any) -> Any:
    """Bit k is set where array[start + k] != 0, for 64 doubles."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        lanes = ir.VectorType(ir.DoubleType(), 64)
        source = builder.bitcast(_element(context, builder, array, *args), lanes.as_pointer())
        differs = builder.fcmp_unordered("!=", builder.load(source, align=8), ir.Constant(lanes, None))
        return builder.bitcast(differs, _WORD)

    return types.uint64(array, types.int64), build


@intrinsic
def lowest_bit(_: Any, mask: Any) -> Any:
    """The position of the lowest set bit."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], ir.IntType(1)(0))

    return types.uint64(types.uint64), build


@intrinsic
def bit_length(_: Any, number: Any) -> Any:
    """As int.bit_length, for a number that is not negative."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.sub(_WORD(64), builder.ctlz(args[0], ir.IntType(1)(0)))

    return types.int64(types.int64), build


@intrinsic
def float_bits(_: Any, value: Any) -> Any:
    """The 64 bits of a double, as a signed integer."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.bitcast(args[0], _WORD)

    return types.int64(types.float64), build


def _prefetcher(to_write: bool) -> Any:
    def typed(_: Any, array: Any, index: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
            small, pointer = ir.IntType(32), ir.IntType(8).as_pointer()
            shape = ir.FunctionType(ir.VoidType(), [pointer, small, small, small])
            function = builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=shape)
            address = builder.bitcast(_element(context, builder, array, *args), pointer)
            builder.call(function, [address, small(int(to_write)), small(3), small(1)])

        return types.void(array, types.int64), build

    return intrinsic(typed)


# Start to load array[index] into the cache; the second also takes it from other cores. Any index is harmless.
prefetch, claim = _prefetcher(to_write=False), _prefetcher(to_write=True)


def _compare_64(ordered: bool) -> Any:
    def typed(_: Any, array: Any, start: Any, threshold: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            lanes = ir.VectorType(args[2].type, 64)
            source = builder.bitcast(_element(context, builder, array, *args[:2]), lanes.as_pointer())
            compare = builder.fcmp_ordered if ordered else builder.fcmp_unordered
            return builder.bitcast(
                compare("<=", builder.load(source, align=4), _splat(builder, args[2])), _WORD
            )

        return types.uint64(array, types.int64, array.dtype), build

    return intrinsic(typed)


# Bit k is set where array[start + k] <= threshold, for 64 floats; in the second, also where it is NaN.
mask_at_most, mask_at_most_or_nan = _compare_64(ordered=True), _compare_64(ordered=False)


@intrinsic
def set_where(_: Any, array: Any, start: Any, mask: Any, value: Any) -> Any:
    """array[start + k] = value for each bit k of the mask, in an array of bytes."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        filled, chosen = _splat(builder, args[3]), builder.bitcast(args[2], ir.VectorType(ir.IntType(1), 64))
        target = builder.bitcast(_element(context, builder, array, *args[:2]), filled.type.as_pointer())
        builder.store(builder.select(chosen, filled, builder.load(target, align=1)), target, align=1)

    return types.void(array, types.int64, types.uint64, types.uint8), build


@intrinsic
def count_16_below(_: Any, array: Any, start: Any, value: Any) -> Any:
    """How many of array[start : start + 16] are below the value."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        repeated = _splat(builder, args[2], 16)
        source = builder.bitcast(_element(context, builder, array, *args[:2]), repeated.type.as_pointer())
        compare = builder.fcmp_ordered if isinstance(array.dtype, types.Float) else builder.icmp_signed
        below = compare("<", builder.load(source, align=4), repeated)
        return builder.ctpop(builder.zext(builder.bitcast(below, ir.IntType(16)), _WORD))

    return types.int64(array, types.int64, array.dtype), build
