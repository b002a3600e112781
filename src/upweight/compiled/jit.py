"""The one policy for compiling kernels.

Kernels release the GIL and never allocate: without Numba's reference counting a slice is free, threads
share no counters, and compiling is quicker. The caller passes in every output and scratch array.
"""

import functools
from collections.abc import Callable, Hashable
from typing import Any, TypeVar, cast

import numba
import numpy as np

from upweight.compiled.cache import KernelCache
from upweight.compiled.pipelines import InnerPipeline, KernelPipeline

Function = TypeVar("Function", bound=Callable[..., Any])

signed = cast(Callable[[Any], int], np.int64)  # in a kernel, int() would leave an unsigned number unsigned

_POLICY = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
_INNER = {"pipeline_class": InnerPipeline, "no_cpython_wrapper": True}


def _compile(function: Function, **options: Any) -> Any:
    dispatcher = numba.njit(**_POLICY, **options)(function)
    # Numba would compile a callee anew for each constant that it is passed.
    resolve = dispatcher.get_call_template
    dispatcher.get_call_template = lambda args, kwargs: resolve(
        tuple(map(numba.types.unliteral, args)), kwargs
    )
    return dispatcher


def kernel(function: Function) -> Function:
    """Compile a function that Python or another kernel calls, and keep the result on disk."""
    dispatcher = _compile(function, pipeline_class=KernelPipeline)
    dispatcher._cache = KernelCache(function)
    return cast(Function, dispatcher)


def inner(function: Function) -> Function:
    """Compile a function that only kernels call."""
    return cast(Function, _compile(function, **_INNER, forceinline=False))  # else it follows its first caller


def inlined(function: Function) -> Function:
    """Compile a few lines that belong inside their caller's loop."""
    return cast(Function, _compile(function, **_INNER, forceinline=True))


def view(function: Function) -> Function:
    """Paste a one-line function into its callers: the only way for it to return a slice."""
    return cast(Function, _compile(function, inline="always"))


def compact(function: Function) -> Function:
    """Put this under `kernel` or `inner` where no loop gains from being unrolled: it compiles sooner."""
    vars(function)["is_compact"] = True
    return function


class Shortcuts(dict[Any, Any]):
    """`shortcuts[kernel](...)` skips Numba's look at the arguments' types, which takes a microsecond for
    each named tuple. Every call must have the types of the first."""

    def __missing__(self, function: Any) -> Callable[..., Any]:
        def first_call(*args: Any) -> Any:
            self[function] = function.compile(tuple(map(numba.typeof, args)))
            return self[function](*args)

        return first_call


@functools.cache
def shortcuts_for(*traits: Hashable) -> Shortcuts:
    """`traits` must settle every type that can vary between the callers that share them."""
    return Shortcuts()
