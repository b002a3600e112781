"""Savings on the first run, when everything is compiled. They lean on Numba's internals."""

import copy
import functools
import gc
import operator
from typing import Any

from numba.core import ir, types
from numba.core import typed_passes as typed
from numba.core import untyped_passes as untyped
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.compiler_machinery import FunctionPass, PassManager, register_pass
from numba.core.types.misc import unliteral
from numba.cpython.builtins import do_minmax
from numba.extending import intrinsic

from upweight.compiled.lowering import BriefLowering, extreme


def _chooser(name: str, beats: Any) -> Any:
    @intrinsic
    def choose(typing: Any, first: Any, second: Any) -> Any:
        kind = typing.unify_types(unliteral(first), unliteral(second))

        def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            if kind == types.int64:  # LLVM vectorises this more surely than a comparison
                return extreme(builder, name, *args)
            return do_minmax(context, builder, signature.args, args, beats)

        return kind(kind, kind), build

    return choose


_CHOOSERS = {"min": _chooser("min", operator.lt), "max": _chooser("max", operator.gt)}


@register_pass(mutates_CFG=False, analysis_only=False)
class _InlineChoices(FunctionPass):
    """Numba would compile `min` and `max` as functions of their own, for each pair of types."""

    _name = "upweight_inline_choices"

    def __init__(self) -> None:  # abstract in Numba
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        for block in state.func_ir.blocks.values():
            for assignment in block.find_insts(ir.Assign):
                if isinstance(assignment.value, ir.Global) and assignment.value.name in _CHOOSERS:
                    assignment.value.value = _CHOOSERS[assignment.value.name]
        return True


_PASSES = (
    untyped.TranslateByteCode,
    untyped.FixupArgs,
    untyped.IRProcessing,
    untyped.DeadBranchPrune,
    untyped.GenericRewrites,
    untyped.InlineInlinables,
    _InlineChoices,
    untyped.ReconstructSSA,
    typed.NopythonTypeInference,
    typed.PreLowerStripPhis,
    BriefLowering,
    typed.NoPythonBackend,
)


class _KernelLibrary(JITCodeLibrary):
    """Optimised once. Numba's two earlier passes prepare for pruning reference counts, and we have none."""

    def __init__(self, codegen: Any, function: Any) -> None:
        super().__init__(codegen, function.__qualname__)
        self._is_compact = hasattr(function, "is_compact")

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout
        for function in module.functions:
            is_wrapper = function.name.startswith("_ZN7cpython")  # unpacks arguments: much code, little work
            if (is_wrapper or self._is_compact) and not function.is_declaration:
                function.add_function_attribute("noinline")
                function.add_function_attribute("optnone" if is_wrapper else "optsize")

    def _optimize_final_module(self) -> None:
        passes, builder = self._codegen._module_pass_manager()
        passes.run(self._final_module, builder)


class _InnerLibrary(_KernelLibrary):
    """A callee is optimised and turned into machine code inside each kernel, so its own copy never runs."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


@functools.cache
def _remembering(typing: Any) -> Any:
    """A typing context that types each built-in operation once. Numba tries every template at each use."""
    recall = functools.cache(lambda function, args: typing.resolve_function_type(function, args, {}))

    def resolve(function: Any, args: Any, kwargs: Any) -> Any:
        if kwargs or isinstance(function, types.Dispatcher) or function == "static_getitem":
            return typing.resolve_function_type(function, args, kwargs)
        return recall(function, tuple(args))

    remembering = copy.copy(typing)
    remembering.resolve_function_type = resolve
    return remembering


class _Pipeline(Compiler):
    def define_pipelines(self) -> list[Any]:
        self.state.typingctx = _remembering(self.state.typingctx)
        manager = PassManager("upweight")
        for stage in _PASSES:
            manager.add_pass(stage)
        manager.finalize()
        return [manager]


class KernelPipeline(_Pipeline):
    def compile_extra(self, function: Any) -> Any:
        self.state.library = _KernelLibrary(self.state.targetctx.codegen(), function)
        self.state.library.enable_object_caching()
        was_collecting = gc.isenabled()
        gc.disable()  # compiling makes millions of objects, and the collector would walk all others each time
        try:
            return super().compile_extra(function)
        finally:
            if was_collecting:
                gc.enable()


class InnerPipeline(_Pipeline):
    def compile_extra(self, function: Any) -> Any:
        self.state.library = _InnerLibrary(self.state.targetctx.codegen(), function)
        self.state.flags.no_compile = True
        compiled = super().compile_extra(function)
        handle: Any = [].append  # Numba files each variant under a distinct built-in function
        compiled.target_context.insert_user_function(handle, compiled.fndesc, [compiled.library])
        return compiled._replace(entry_point=handle)
