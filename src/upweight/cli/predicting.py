"""The work of `upweight predict`, a part of the file at a time."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from upweight.cli.fitted import Fitted
from upweight.cli.later_file import LaterFile
from upweight.cli.reading.opening import open_source, read_parts
from upweight.cli.reading.options import ReadOptions
from upweight.cli.writing import write_tables

_MOST_SCORES = 1 << 22  # held at once


def predict(
    model: Fitted, path: str, options: ReadOptions, keep: Sequence[str], output: Path | None, as_json: bool
) -> dict[str, Any]:
    """Write a row for each row of the file, and say what was done."""
    done = {"rows": 0}
    added = ["prediction", *(f"probability_{label}" for label in model.classes)]
    with open_source(path, model.recipe.informing(options)) as source:
        file = LaterFile(model, source, keep)
        kept = file.names.find_all(keep, "--keep")
        if clash := set(kept) & set(added):
            raise ValueError(f"--keep {clash.pop()!r} has the name of a column that predict writes")
        file.read_only(kept)

        def parts() -> Iterator[Any]:
            step, empty = _MOST_SCORES // len(added), None
            for table in read_parts(source):
                empty = table.select(kept).slice(0, 0)
                for part in (table.slice(start, step) for start in range(0, len(table), step)):
                    done["rows"] += len(part)
                    yield pa.table(
                        [*part.select(kept).columns, *_results(model, file.features(part))], kept + added
                    )
            if not done["rows"] and empty is not None:
                yield pa.table([*empty.columns, *[pa.nulls(0)] * len(added)], kept + added)

        write_tables(parts(), output, as_json)
    return {"rows": done["rows"], "columns": kept + added, "notes": file.notes}


def _results(model: Fitted, X: Any) -> list[Any]:
    predicted, shares = model.answers(X)
    return [pa.array(predicted), *map(pa.array, np.ascontiguousarray(shares.T))]
