"""The one policy for compiling kernels.

Kernels release the GIL and never allocate: without Numba's reference counting a slice is free, threads
share no counters, and compiling is quicker. The caller passes in every output and scratch array.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

from upweight.compiled.cache import KernelCache

Function = TypeVar("Function", bound=Callable[..., Any])

_POLICY = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


def _compile(function: Function, **options: Any) -> Any:
    dispatcher = numba.njit(**_POLICY, **options)(function)
    # Numba would compile a callee anew for each constant that it is passed.
    resolve = dispatcher.get_call_template
    dispatcher.get_call_template = lambda args, kwargs: resolve(tuple(map(numba.types.unliteral, args)), kwargs)
    return dispatcher


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, and keep the result on disk."""
    dispatcher = _compile(function)
    dispatcher._cache = KernelCache(function)
    return cast(Function, dispatcher)


def inner(function: Function) -> Function:
    """Compile a function that only kernels call."""
    return cast(Function, _compile(function, no_cpython_wrapper=True))


def inlined(function: Function) -> Function:
    """Compile a few lines that belong inside their caller's loop."""
    return cast(Function, _compile(function, no_cpython_wrapper=True, forceinline=True))


def view(function: Function) -> Function:
    """Paste a one-line function into its callers: the only way for it to return a slice."""
    return cast(Function, _compile(function, inline="always"))
