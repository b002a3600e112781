"""The container of a model file: an uncompressed zip of one JSON document and the arrays that it names."""

import json
import math
import os
import zipfile
from typing import Any, BinaryIO

import numpy as np

from upweight.data.limits import MOST_MODEL_BYTES
from upweight.io.files import replacing

FORMAT, VERSION = "upweight", 1
_DOCUMENT = "model.json"
_TYPES = ("<f8", "<i8", "<i4", "|u1", "|b1")
_ARRAY = "$array"


def write_archive(path: str | os.PathLike[str], document: dict[str, Any]) -> None:
    """Write a JSON document, anywhere in which there may be NumPy arrays of numbers."""
    arrays: dict[str, np.ndarray] = {}

    def set_aside(value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        if not isinstance(value, np.ndarray) or value.dtype.newbyteorder("<").str not in _TYPES:
            raise TypeError(f"A model file cannot hold {value!r}")
        name = f"arrays/{len(arrays)}"
        arrays[name] = np.ascontiguousarray(value, value.dtype.newbyteorder("<"))
        return {_ARRAY: name, "dtype": arrays[name].dtype.str, "shape": value.shape}

    text = json.dumps({"format": FORMAT, "version": VERSION, **document}, default=set_aside)
    if len(text) + sum(array.nbytes + 200 for array in arrays.values()) > MOST_MODEL_BYTES:
        raise ValueError(f"The model is larger than a model file may be ({MOST_MODEL_BYTES >> 30} GiB)")
    with replacing(path) as draft, zipfile.ZipFile(draft, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_DOCUMENT), text)
        for name, array in arrays.items():
            archive.writestr(zipfile.ZipInfo(name), array.reshape(-1).view(np.uint8).data)


def read_archive(file: BinaryIO) -> dict[str, Any]:
    """Memory stays in proportion to the file: nothing is compressed, and no array is read twice."""
    size = os.fstat(file.fileno()).st_size
    if size > MOST_MODEL_BYTES:
        raise ValueError(f"it is larger than the limit of {MOST_MODEL_BYTES >> 30} GiB")
    with zipfile.ZipFile(file) as archive:
        unread = {entry.filename: entry for entry in archive.infolist()}
        if any(entry.compress_type != zipfile.ZIP_STORED for entry in unread.values()):
            raise ValueError("it has compressed parts")
        if sum(max(entry.file_size, entry.compress_size) for entry in unread.values()) > size:
            raise ValueError("its parts claim more bytes than it has")

        def fetch(fields: dict[str, Any]) -> Any:
            if _ARRAY not in fields:
                return fields
            entry, dtype, shape = unread.pop(fields[_ARRAY]), fields["dtype"], fields["shape"]
            if dtype not in _TYPES or math.prod(max(1, int(length)) for length in shape) > size:
                raise ValueError(f"{entry.filename} has an impossible type or shape")
            return np.frombuffer(archive.read(entry), dtype).reshape(shape).astype(dtype[1:])

        text = archive.read(unread.pop(_DOCUMENT))
        try:
            document: dict[str, Any] = json.loads(text, object_hook=fetch)
        except (ValueError, LookupError, TypeError):
            _check_version(json.loads(text))  # a later version may name its arrays in another way
            raise
    _check_version(document)
    return document


def _check_version(document: dict[str, Any]) -> None:
    if document["format"] != FORMAT:
        raise ValueError("it is some other program's file")
    if document["version"] != VERSION:
        raise ValueError(
            f"it has format version {document['version']!r}, and this release reads up to {VERSION}. "
            "If a newer release saved it, upgrade upweight"
        )
