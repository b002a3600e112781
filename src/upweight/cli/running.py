"""What surrounds every verb: its display, its warnings, and one line for a user's mistake."""

import contextlib
import gc
import os
import sys
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

if TYPE_CHECKING:
    from upweight.cli.display import Display

_MISTAKES = (ValueError, TypeError, OSError, ImportError, NotImplementedError, MemoryError)


@contextlib.contextmanager
def running(as_json: bool, output: Path | None = None, *inputs: str | Path) -> Iterator["Display"]:
    """A verb's display. A user's mistake ends the verb with a line on standard error and status 1."""
    with importing():
        from upweight.cli.display import Display, printable
        from upweight.cli.output import check_output

    said: set[str] = set()

    def warn(message: Any, *details: Any) -> None:
        if str(message) not in said:
            said.add(str(message))
            print(f"Warning: {printable(str(message))}", file=sys.stderr)

    try:
        with warnings.catch_warnings():
            warnings.showwarning = warn  # type: ignore[assignment]
            check_output(output, *inputs)
            display = Display(as_json)
            yield display
            display.finish()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or the flush at exit complains
        raise typer.Exit(141) from None
    except _MISTAKES as error:
        cause = str(error) or "out of memory"
        if isinstance(error, OSError) and error.filename:
            cause = f"{error.filename}: {error.strerror}"
        print(f"Error: {printable(cause)}", file=sys.stderr)
        raise typer.Exit(1) from None


@contextlib.contextmanager
def importing() -> Iterator[None]:
    """Imports are most of a short run, and this spares a third of their time.

    The objects that they make last, so no garbage is sought among them. And scikit-learn and Arrow import
    pandas wherever it is installed, though only a cluster needs it; whatever asks later still gets it.
    """
    sys.meta_path.insert(0, hiding := _HidingPandas())
    gc.disable()
    try:
        yield
        if arrow := sys.modules.get("pyarrow"):
            arrow.array([])  # its first conversion is when it looks
    finally:
        gc.freeze()
        gc.enable()
        sys.meta_path.remove(hiding)


class _HidingPandas:
    def find_spec(self, name: str, *place: Any, **more: Any) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name=name)
