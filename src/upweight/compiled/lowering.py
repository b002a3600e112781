"""Numba's translation to LLVM, made brief for what kernels do most: index arrays and count through ranges.

Numba copies an array's description to the stack for each access. LLVM removes all that, but writing and
removing it is much of a first run. The meaning stays Python's, and bounds are checked where Numba would.
"""

import functools
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.compiler_machinery import register_pass
from numba.core.lowering import Lower
from numba.core.typed_passes import NativeLowering
from numba.np.arrayobj import load_item, store_item

from upweight.compiled.calls import call_kernel

_N_ITEMS, _ITEM_SIZE, _DATA, _SHAPE, _STRIDES = range(2, 7)  # fields of an array's description
_WORD = ir.IntType(64)


def extreme(builder: Any, name: str, first: Any, second: Any) -> Any:
    """The "min" or "max" of two signed words."""
    shape = ir.FunctionType(_WORD, [_WORD, _WORD])
    return builder.call(builder.module.declare_intrinsic(f"llvm.s{name}.i64", fnty=shape), [first, second])


def _each(index_type: Any) -> list[Any]:
    return list(index_type) if isinstance(index_type, types.BaseTuple) else [index_type]


def _is_plain(array_type: Any, index_type: Any) -> bool:
    """Whether an array is indexed by integers and by slices that have no step."""
    return isinstance(array_type, types.Array) and all(
        isinstance(each, types.Integer) or (isinstance(each, types.SliceType) and not each.has_step)
        for each in _each(index_type)
    )


class _BriefLower(Lower):
    def lower_block(self, block: Any) -> None:
        self.pre_block(block)
        for statement in block.body:  # Numba would word an error message for each, in case it failed
            self.loc = statement.loc
            self.lower_inst(statement)

    def alloca_lltype(self, name: str, lltype: Any, datamodel: Any = None) -> Any:
        return cgutils.alloca_once(self.builder, lltype)  # Numba would measure it, for a debugger

    def lower_getitem(self, result_type: Any, expression: Any, array: Any, index: Any, signature: Any) -> Any:
        if not _is_plain(self.typeof(array.name), self.typeof(index.name)):
            return super().lower_getitem(result_type, expression, array, index, signature)
        address, kept_axes = self._locate(array, index)
        if kept_axes:
            found = self._describe_view(signature.return_type, self.loadvar(array.name), address, kept_axes)
        else:
            found = load_item(self.context, self.builder, self.typeof(array.name), address)
        return self.context.cast(self.builder, found, signature.return_type, result_type)

    def lower_setitem(self, array: Any, index: Any, value: Any, signature: Any) -> None:
        array_type = self.typeof(array.name)
        if _is_plain(array_type, self.typeof(index.name)):
            address, kept_axes = self._locate(array, index)
            if not kept_axes:
                item = self._cast_var(value, array_type.dtype)
                store_item(self.context, self.builder, array_type, item, address)
                return
        super().lower_setitem(array, index, value, signature)

    def lower_binop(self, result_type: Any, expression: Any, operator: Any) -> Any:
        signature = self.fndesc.calltypes[expression]
        if not all(isinstance(kind, types.Number) for kind in signature.args):
            return super().lower_binop(result_type, expression, operator)
        operands = tuple(map(self._cast_var, (expression.lhs, expression.rhs), signature.args))
        result = self.context.get_function(operator, signature)(self.builder, operands)
        return self.context.cast(self.builder, result, signature.return_type, result_type)

    def lower_expr(self, result_type: Any, expression: Any) -> Any:
        if expression.op == "getiter" and self.typeof(expression.value.name) == types.range_state64_type:
            return self._start_range(self.loadvar(expression.value.name))
        return super().lower_expr(result_type, expression)

    def _lower_call_normal(self, callee: Any, expression: Any, signature: Any) -> Any:
        if (
            not isinstance(callee, types.Dispatcher)
            or "no_cpython_wrapper" in callee.dispatcher.targetoptions
        ):
            return super()._lower_call_normal(callee, expression, signature)
        args = self.fold_call_args(callee, signature, expression.args, expression.vararg, expression.kws)
        return call_kernel(self.context, self.builder, callee.dispatcher.py_func, signature, args)

    def _locate(self, array: Any, index: Any) -> tuple[Any, list[tuple[int, Any]]]:
        """The address of the first item picked, and the number and length of each axis that is left."""
        builder, description, array_type = self.builder, self.loadvar(array.name), self.typeof(array.name)
        given, index_type = self.loadvar(index.name), self.typeof(index.name)
        given = cgutils.unpack_tuple(builder, given) if isinstance(index_type, types.BaseTuple) else [given]
        shape = [builder.extract_value(description, [_SHAPE, axis]) for axis in range(array_type.ndim)]
        firsts, kept_axes = [], []
        for axis, (value, kind) in enumerate(zip(given, _each(index_type), strict=True)):
            if isinstance(kind, types.SliceType):
                first, stop = (self._clip(builder.extract_value(value, end), shape[axis]) for end in range(2))
                kept_axes.append((axis, extreme(builder, "max", builder.sub(stop, first), _WORD(0))))
            else:
                first = self.context.cast(builder, value, kind, types.intp)
                if kind.signed and getattr(kind, "literal_value", -1) < 0:
                    first = self._count_from_end(first, shape[axis])
                if self.context.enable_boundscheck:
                    cgutils.do_boundscheck(self.context, builder, first, shape[axis], axis)
            firsts.append(first)
        kept_axes += list(enumerate(shape))[len(firsts) :]
        firsts += [_WORD(0)] * (len(shape) - len(firsts))
        strided = range(len(shape) if array_type.layout == "A" else 0)
        strides = [builder.extract_value(description, [_STRIDES, axis]) for axis in strided]
        data = builder.extract_value(description, _DATA)
        address = cgutils.get_item_pointer2(
            self.context, builder, data, shape, strides, array_type.layout, firsts
        )
        return address, kept_axes

    def _describe_view(self, view_type: Any, whole: Any, address: Any, axes: list[tuple[int, Any]]) -> Any:
        builder, view = self.builder, self.context.get_constant_null(view_type)
        view = builder.insert_value(view, address, _DATA)
        view = builder.insert_value(view, builder.extract_value(whole, _ITEM_SIZE), _ITEM_SIZE)
        view = builder.insert_value(view, functools.reduce(builder.mul, (n for _, n in axes)), _N_ITEMS)
        for position, (axis, length) in enumerate(axes):
            view = builder.insert_value(view, length, [_SHAPE, position])
            stride = builder.extract_value(whole, [_STRIDES, axis])
            view = builder.insert_value(view, stride, [_STRIDES, position])
        return view

    def _start_range(self, bounds: Any) -> Any:
        """An iterator holds where the next value is, the stop, the step, and where the count left is."""
        builder = self.builder
        start, stop, step = cgutils.unpack_tuple(builder, bounds, 3)
        short_of_step = builder.select(builder.icmp_signed(">", step, _WORD(0)), _WORD(-1), _WORD(1))
        count = builder.sdiv(builder.add(builder.sub(stop, start), builder.add(step, short_of_step)), step)
        next_at, count_at = (cgutils.alloca_once_value(builder, value) for value in (start, count))
        return cgutils.make_anonymous_struct(builder, [next_at, stop, step, count_at])

    def _count_from_end(self, position: Any, length: Any) -> Any:
        is_negative = self.builder.icmp_signed("<", position, _WORD(0))
        return self.builder.select(is_negative, self.builder.add(position, length), position)

    def _clip(self, position: Any, length: Any) -> Any:
        position = extreme(self.builder, "max", self._count_from_end(position, length), _WORD(0))
        return extreme(self.builder, "min", position, length)


@register_pass(mutates_CFG=False, analysis_only=False)
class BriefLowering(NativeLowering):
    _name = "upweight_lowering"
    lowering_class = _BriefLower
