"""One kernel calls another's machine code, where Numba would compile a second copy into the caller."""

import functools
import hashlib
import importlib
from typing import Any

import llvmlite.binding as llvm
from numba.core import cgutils


def _publish(module: str, name: str, argument_types: tuple[Any, ...]) -> str:
    """Compile or load a kernel, and return a symbol for it that is the same in every process."""
    callee = getattr(importlib.import_module(module), name)
    callee.compile(argument_types)
    compiled = callee.overloads[argument_types]
    symbol = f"{module}.{name}.{hashlib.sha256(repr(argument_types).encode()).hexdigest()[:16]}"
    llvm.add_symbol(symbol, compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name))
    return symbol


def call_kernel(context: Any, builder: Any, function: Any, signature: Any, args: Any) -> Any:
    publish = functools.partial(_publish, function.__module__, function.__name__, tuple(signature.args))
    context.active_code_library._reload_init.add(publish)  # it runs before the caller is read from the cache
    convention = context.call_conv
    shape = convention.get_function_type(signature.return_type, signature.args)
    callee = cgutils.get_or_insert_function(builder.module, shape, publish())
    status, result = convention.call_function(builder, callee, signature.return_type, signature.args, args)
    with cgutils.if_unlikely(builder, status.is_error):
        convention.return_status_propagate(builder, status)
    return result
