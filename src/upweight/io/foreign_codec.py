"""Another library's estimator inside a model file, through skops: no pickle, and trusted types only."""

import io
import zipfile
from collections.abc import Sequence
from typing import Any

import numpy as np

from upweight.extras import require_extra


def pack_estimator(estimator: Any) -> dict[str, Any]:
    return {"skops": np.frombuffer(require_extra("skops.io", "skops").dumps(estimator), np.uint8)}


def unpack_estimator(document: dict[str, Any], trusted: Sequence[str] = ()) -> Any:
    skops, data = require_extra("skops.io", "skops"), document["skops"].tobytes()
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if sum(entry.file_size for entry in archive.infolist()) > len(data):
            raise ValueError("a member claims more bytes than it has")
    needed = skops.get_untrusted_types(data=data)
    if unknown := sorted(set(needed) - set(trusted)):
        raise ValueError(
            f"it holds types that are not known to be safe. If you trust its author, pass trusted={unknown}"
        )
    return skops.loads(data, trusted=needed)
