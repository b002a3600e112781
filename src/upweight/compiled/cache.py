"""Compiled kernels on disk.

Numba's own cache checks only the file that defines a kernel, so an edited callee leaves stale code, and
its shared index lets two processes mix up their entries. Here each signature has one self-checking file.
"""

import contextlib
import functools
import hashlib
import os
import pickle
import re
import sys
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import CompileResultCacheImpl, NullCache
from numba.core.serialize import dumps

_ROOT = Path(__file__).parents[2]
_IMPORT = re.compile(r"^from (upweight[\w.]*) import (\([^)]*|.*)", re.MULTILINE)


@functools.cache
def _sources_digest(module: str) -> bytes:
    """A digest of one of our modules and, in turn, of all that it imports from the package."""
    path = _ROOT.joinpath(*module.split(".")).with_suffix(".py")
    if not path.is_file():
        return b""
    source = path.read_bytes()
    digest = hashlib.sha256(source)
    for parent, names in _IMPORT.findall(source.decode()):
        is_package = _ROOT.joinpath(*parent.split(".")).is_dir()
        for imported in (
            [f"{parent}.{name}" for name in re.findall(r"\w+", names)] if is_package else [parent]
        ):
            digest.update(_sources_digest(imported))
    return digest.digest()


@functools.cache
def _explain_wait() -> None:
    if sys.stderr is not None and sys.stderr.isatty():
        print("upweight is compiling for this machine. It takes a few seconds, once.", file=sys.stderr)


class KernelCache(NullCache):
    """A missing, stale, damaged or unwritable file costs a compilation and nothing more."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    @functools.cached_property
    def _format(self) -> Any:
        return CompileResultCacheImpl(self._function)  # RuntimeError if no folder is writable

    def _path(self, signature: Any, codegen: Any) -> Path:
        build = (numba.__version__, sys.version_info[:2], numba.config.BOUNDSCHECK, codegen.magic_tuple())
        variant = hashlib.sha256(repr((signature, build)).encode()).hexdigest()[:16]
        name = f"{self._function.__module__}.{self._function.__qualname__}.{variant}.kernel"
        return Path(self._format.locator.get_cache_path(), name)

    def _checksum(self, payload: bytes) -> bytes:
        return hashlib.sha256(_sources_digest(self._function.__module__) + payload).digest()

    def load_overload(self, signature: Any, context: Any) -> Any:
        with contextlib.suppress(OSError, RuntimeError):
            stored = self._path(signature, context.codegen()).read_bytes()
            checksum, payload = stored[:32], stored[32:]
            if checksum == self._checksum(payload):
                return self._format.rebuild(context, pickle.loads(payload))
        _explain_wait()
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if not self._format_accepts(compiled):
            return
        path = self._path(signature, compiled.codegen)
        draft = path.with_suffix(f".{uuid.uuid4().hex}")
        payload = dumps(self._format.reduce(compiled))
        with contextlib.suppress(OSError):
            try:
                draft.write_bytes(self._checksum(payload) + payload)
                os.replace(draft, path)
            finally:
                draft.unlink(missing_ok=True)

    def _format_accepts(self, compiled: Any) -> bool:
        try:
            return bool(self._format.check_cachable(compiled))
        except RuntimeError:
            return False
