"""Opening a path or standard input with the reader that its content calls for."""

import contextlib
import csv
import re
import shutil
import sys
import tempfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa

from upweight.cli.reading.delimited import Delimited
from upweight.cli.reading.formats import Arff, Libsvm, Parquet, Workbook
from upweight.cli.reading.options import ReadOptions
from upweight.cli.reading.source import File, Source

READERS = {"text": Delimited, "parquet": Parquet, "xlsx": Workbook, "arff": Arff, "libsvm": Libsvm}
_SIGNATURES = {b"PAR1": "parquet", b"PK\x03\x04": "xlsx", b"\xd0\xcf\x11\xe0": "xlsx"}
_LIBSVM_ROW = re.compile(rb"[-+]?[\d.eE+-]+(\s+qid:\d+)?(\s+\d+:[-+\d.eE]+)*\s*(#.*)?")


@contextlib.contextmanager
def open_source(path: str | Path, options: ReadOptions) -> Iterator[Source]:
    """The table at `path`; "-" is standard input."""
    with contextlib.ExitStack() as stack:
        file = File(Path(path), "standard input" if str(path) == "-" else Path(path).name)
        if str(path) == "-" or not file.path.is_file():  # a pipe can be read only once
            stream = sys.stdin.buffer if str(path) == "-" else stack.enter_context(file.path.open("rb"))
            file = File(Path(stack.enter_context(tempfile.TemporaryDirectory())) / "data", file.title)
            with file.path.open("wb") as copy:
                shutil.copyfileobj(stream, copy)
        with _naming(file):
            source = READERS[options.format or _find_format(file)](file, options)
        yield source


def read_whole(source: Source) -> Any:
    with _naming(source.file):
        table = source.read()
        if not len(table):
            raise ValueError("it has no rows of data")
    return table


def read_parts(source: Source) -> Iterator[Any]:
    with _naming(source.file):
        yield from source.stream()


@contextlib.contextmanager
def _naming(file: File) -> Iterator[None]:
    try:
        yield
    except UnicodeError as error:
        cause = f"it is not all in one encoding ({error}). Give --encoding, such as cp1252 or gbk"
        raise ValueError(f"Cannot read {file.title}: {cause}") from error
    except (ValueError, OSError, EOFError, csv.Error, zlib.error, pa.ArrowException) as error:
        raise ValueError(f"Cannot read {file.title}: {error}") from error


def _find_format(file: File) -> str:
    head = file.head(1 << 16).removeprefix(b"\xef\xbb\xbf")
    if head[:4] in _SIGNATURES:
        return _SIGNATURES[head[:4]]
    if file.title.lower().endswith((".json", ".jsonl")) and head.lstrip()[:1] in b"[{":
        raise ValueError("JSON is not a format that can be read. Save the table as CSV or Parquet")
    lines = [line for line in map(bytes.strip, head.splitlines()) if line and line[:1] not in b"%#"][:20]
    if file.title.lower().endswith(".arff") or (lines and lines[0].lower().startswith(b"@relation")):
        return "arff"
    if len(head) >= (1 << 16) - 3 and lines:
        lines[-1] = lines[-1].rsplit(None, 1)[0]  # it may be cut short
    is_sparse = any(b":" in line for line in lines) and all(map(_LIBSVM_ROW.fullmatch, lines))
    return "libsvm" if is_sparse else "text"
