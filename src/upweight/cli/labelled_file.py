"""A later file that also has the true answers, to judge a fitted model by."""

from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from upweight.cli.choices import CLASSIFICATION, REGRESSION
from upweight.cli.dataset import Dataset, row_weights
from upweight.cli.fitted import Fitted
from upweight.cli.later_file import LaterFile, respelled
from upweight.cli.reading.columns import CATEGORY, NUMBER, Cells, Reading
from upweight.cli.reading.names import listing
from upweight.cli.reading.numbers import plain_numbers
from upweight.cli.reading.opening import open_source, read_whole
from upweight.cli.reading.options import ReadOptions
from upweight.cli.target import gap_notes, number_labels, target_type
from upweight.explain.words import counted


def read_labelled(
    model: Fitted, path: str, target: str | None, weight: str | None, options: ReadOptions
) -> Dataset:
    """The rows of a file that have a target. A weight column counts only if it is named."""
    recipe = model.recipe
    with open_source(path, recipe.informing(options)) as source:
        file = LaterFile(model, source, [name for name in (target, weight) if name])
        name = file.names.find(target, "--target") if target else file.places.get(recipe.target or "")
        if (name := name or source.default_target) is None:
            lacks = f"has no column {recipe.target!r}" if recipe.target else "needs a column of true values"
            raise ValueError(f"{source.file.title} {lacks}: give --target")
        weight = weight and file.names.find(weight, "--sample-weight")
        file.read_only(filter(None, (name, weight)))
        table = read_whole(source)
        X, known = file.features(table), [str(label) for label in model.classes]
        values = _read_target(file.cells(table, name, known), model, known)
        weights = row_weights(file.cells(table, weight)) if weight else None
    notes = file.notes + gap_notes(name, len(values), values.null_count)
    task = CLASSIFICATION if known else REGRESSION
    summary = {"file": source.file.title, "rows": len(table), "target": name, "task": task, "notes": notes}
    data = Dataset.of(X, values, weights, task, summary)
    if data.weights is not None and not data.weights.any():
        raise ValueError(f"The weight, {weight!r}, is 0 in every row")
    return _with_classes(data, np.asarray(model.ensemble.classes)) if known else data


def _read_target(cells: Cells, model: Fitted, known: list[str]) -> Any:
    classes, as_number = model.ensemble.classes, Reading(NUMBER, model.recipe.target_unit)
    if classes is None or classes.dtype.kind in "iuf":
        return cells.read(as_number)
    if _are_fractions(known):  # such as 10%, which became the class 0.1
        return cells.read(as_number).cast(pa.string())
    return respelled(cells.read(Reading(CATEGORY)), known)[0]


def _are_fractions(labels: list[str]) -> bool:
    """Whether they are numbers as `fit` spells them when some are not whole."""
    text = pa.array(labels)
    if (numbers := plain_numbers(text)) is None or not numbers.cast(pa.string()).equals(text):
        return False
    return bool(target_type(numbers, CLASSIFICATION) == pa.string())


def _with_classes(data: Dataset, classes: np.ndarray) -> Dataset:
    """With the model's own label for each that the file spells. Others stay, and get a note."""
    spelled = classes.tolist() if classes.dtype.kind in "iuf" else map(str, classes)
    own = dict(zip(spelled, classes.tolist(), strict=True))
    labels, positions = number_labels(data.y)
    y = np.array([own.get(label, label) for label in labels], object)
    is_stranger = np.array([label not in own for label in labels])
    if not is_stranger.any():
        return replace(data, y=y.astype(classes.dtype)[positions])
    examples, n_strangers = listing(list(map(str, y[is_stranger]))), int(is_stranger[positions].sum())
    if is_stranger.all():
        raise ValueError(
            f"The labels in {data.summary['target']!r} are {examples}, "
            f"but the model's are {listing(list(map(str, classes)))}"
        )
    data.summary["unknown_labels"] = n_strangers
    data.summary["notes"].append(
        f"Labels that the model never saw, in {counted(n_strangers, 'row')}: {examples}"
    )
    return replace(data, y=y[positions])
