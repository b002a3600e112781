"""A verb's output: written whole or not at all, and never over an input."""

import contextlib
import gzip
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from upweight.io.files import replacing


def check_output(output: Path | None, *inputs: str | Path) -> None:
    """Fail now, not after the work, if `output` is one of the inputs or cannot be written."""
    if output is None:
        return
    if output.is_file():
        for each in inputs:
            with contextlib.suppress(OSError):  # an input that is absent gets its own message
                if os.path.samestat(
                    os.fstat(sys.stdin.fileno()) if each == "-" else os.stat(each), output.stat()
                ):
                    raise ValueError(f"-o {output} would overwrite an input. Choose another name")
    folder = output.resolve().parent
    if output.is_dir() or not folder.is_dir():
        cause = "it is a folder" if output.is_dir() else f"the folder {output.parent} does not exist"
        raise ValueError(f"Cannot write {output}: {cause}")
    if not os.access(output if output.exists() else folder, os.W_OK):
        raise ValueError(f"Cannot write {output}: permission denied")


@contextlib.contextmanager
def writing(output: Path | None) -> Iterator[IO[bytes]]:
    """A draft of the file or, for None, standard output."""
    if output is None:
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    with (
        replacing(output) as draft,
        (gzip.open if output.suffix.lower() == ".gz" else open)(draft, "wb") as file,
    ):
        yield file  # type: ignore[misc]
