"""How a kernel shares its work between threads, without the GIL.

A round of boosting takes some 200 µs in several parallel steps, and waking a Python thread takes 30. So
helper threads wait in compiled code, and a kernel posts its own call for them to join::

    @kernel
    def work(seat, ...):                                  # seat comes first; 0 means "alone"
        task = first_task(seat, n_tasks, this_call())
        while task < n_tasks:
            ...                                           # scratch[worker_of(seat)] is this thread's own
            task = next_task(seat, task, n_tasks)

Every thread runs the whole function; the caller is worker 0, and leaves the loop last. Each worker takes
its own run of tasks first, which keeps data in one core's cache, and then takes what others have left. The
caller never waits for a helper that has not started, so a busy machine slows it no more than it must.
"""

import os
import platform
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from upweight.compiled.jit import compact, inner, kernel

# A team's memory is one board and then a seat for each worker, each on cache lines of its own.
SLOT_WORDS = 16
_SLOT = 8 * SLOT_WORDS
N_WORKERS, DISMISSED, _OPEN_CALL, _LAST_CALL, _FRAME, _INSIDE = range(6)  # words of the board
WORKER, _TAKEN = range(2)  # words of a seat
_PATIENCE = 20_000  # idle turns, about half a millisecond, before a helper goes back to sleep

_WORD = ir.IntType(64)
_ENTRY = ir.FunctionType(ir.VoidType(), [_WORD, _WORD])


def _word(builder: Any, address: Any, index: Any) -> Any:
    return builder.gep(builder.inttoptr(address, _WORD.as_pointer()), [index])


@intrinsic
def _read(_: Any, address: Any, index: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load_atomic(_word(builder, *args), "seq_cst", 8)

    return types.int64(types.int64, types.int64), build


@intrinsic
def _write(_: Any, address: Any, index: Any, value: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store_atomic(args[2], _word(builder, *args[:2]), "seq_cst", 8)

    return types.void(types.int64, types.int64, types.int64), build


@intrinsic
def _fetch_add(_: Any, address: Any, index: Any, amount: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.atomic_rmw("add", _word(builder, *args[:2]), args[2], "seq_cst")

    return types.int64(types.int64, types.int64, types.int64), build


@intrinsic
def _pause(_: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        if platform.machine().lower() in ("x86_64", "amd64"):
            shape = ir.FunctionType(ir.VoidType(), [])
            builder.call(builder.module.declare_intrinsic("llvm.x86.sse2.pause", fnty=shape), [])

    return types.void(), build


@intrinsic
def _offer_core(_: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        if os.name == "posix":
            shape = ir.FunctionType(ir.IntType(32), [])
            builder.call(cgutils.get_or_insert_function(builder.module, shape, "sched_yield"), [])

    return types.void(), build


@inner
def _wait(turns: int) -> int:
    """Pass one more idle turn. On a busy machine, the thread that we wait for may need this very core."""
    _pause()
    if turns & 255 == 255:
        _offer_core()
    return turns + 1


@intrinsic
def this_call(_: Any) -> Any:
    """The address of a frame that holds the running kernel's arguments, led by a function that repeats
    the call with another seat."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        running = builder.function
        shared = running.args[3:]  # after Numba's result and exception pointers, and the seat
        layout = ir.LiteralStructType([_ENTRY.as_pointer(), *(argument.type for argument in shared)])

        entry = ir.Function(builder.module, _ENTRY, builder.module.get_unique_name(running.name + ".join"))
        entry.linkage = "internal"
        joiner = ir.IRBuilder(entry.append_basic_block())
        posted = joiner.inttoptr(entry.args[0], layout.as_pointer())
        unused = [joiner.bitcast(joiner.alloca(_WORD, 8), pointer.type) for pointer in running.args[:2]]
        loaded = [joiner.load(cgutils.gep_inbounds(joiner, posted, 0, k + 1)) for k in range(len(shared))]
        joiner.call(running, [*unused, entry.args[1], *loaded])
        joiner.ret_void()

        frame = cgutils.alloca_once(builder, layout)
        for position, value in enumerate([entry, *shared]):
            builder.store(value, cgutils.gep_inbounds(builder, frame, 0, position))
        return builder.ptrtoint(frame, _WORD)

    return types.int64(), build


@intrinsic
def _join(_: Any, frame: Any, seat: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.call(builder.load(builder.inttoptr(args[0], _ENTRY.as_pointer().as_pointer())), args)

    return types.void(types.int64, types.int64), build


@inner
def worker_of(seat: int) -> int:
    return _read(seat, WORKER) if seat else 0


@inner
@compact
def next_task(seat: int, task: int, n_tasks: int) -> int:
    """The next task for this thread, or n_tasks if none is left."""
    if seat == 0:
        return task + 1
    worker = _read(seat, WORKER)
    board = seat - (worker + 1) * _SLOT
    n_workers = _read(board, N_WORKERS)
    for step in range(n_workers):
        owner = (worker + step) % n_workers
        task = owner * n_tasks // n_workers + _fetch_add(board + (owner + 1) * _SLOT, _TAKEN, 1)
        if task < (owner + 1) * n_tasks // n_workers:
            return task
    if worker == 0:
        _write(board, _OPEN_CALL, 0)
        idle = 0
        while _read(board, _INSIDE):
            idle = _wait(idle)
    return n_tasks


@inner
def first_task(seat: int, n_tasks: int, frame: int) -> int:
    """Invite the helpers, and take a task."""
    if seat and _read(seat, WORKER) == 0:
        board = seat - _SLOT
        for worker in range(_read(board, N_WORKERS)):
            _write(seat + worker * _SLOT, _TAKEN, 0)
        _write(board, _FRAME, frame)
        _write(board, _OPEN_CALL, _fetch_add(board, _LAST_CALL, 1) + 1)
    return next_task(seat, -1, n_tasks)


@kernel
def serve(board: int, seat: int) -> None:
    """A helper's life: join each posted call, until dismissed or left idle."""
    joined = idle = 0
    while idle < _PATIENCE and not _read(board, DISMISSED):
        call = _read(board, _OPEN_CALL)
        if call == 0 or call == joined:
            idle = _wait(idle)
            continue
        _fetch_add(board, _INSIDE, 1)
        if _read(board, _OPEN_CALL) == call:  # still open, and now the caller must wait for us
            _join(_read(board, _FRAME), seat)
        _fetch_add(board, _INSIDE, -1)
        joined, idle = call, 0
