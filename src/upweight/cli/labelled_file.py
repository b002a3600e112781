"""A later file that also has the true answers, to judge a fitted model by."""

from dataclasses import replace
from typing import Any

import numpy as np

from upweight.cli import roles
from upweight.cli.dataset import Dataset, labelled_rows, row_weights
from upweight.cli.later_file import LaterFile, respelled
from upweight.cli.reading.columns import CATEGORY
from upweight.cli.reading.names import counted, listing
from upweight.cli.reading.opening import open_source, read_whole
from upweight.cli.reading.options import ReadOptions
from upweight.cli.recipe import Recipe


def read_labelled(
    model: Any, path: str, target: str | None, weight: str | None, options: ReadOptions
) -> Dataset:
    """The rows of a file that have a target. A weight column counts only if it is named."""
    recipe = Recipe.of(model)
    with open_source(path, recipe.informing(options)) as source:
        table = read_whole(source)
        file = LaterFile(model, recipe, source, [name for name in (target, weight) if name])
        name = file.names.find(target, "--target") if target else file.places.get(recipe.target or "")
        if (name := name or source.default_target) is None:
            lacks = f"has no column {recipe.target!r}" if recipe.target else "needs a column of true values"
            raise ValueError(f"{source.file.title} {lacks}: give --target")
        X, reading = file.features(table), recipe.target_reading(model)
        known = [str(label) for label in getattr(model, "classes_", ())]
        values = file.cells(table, name, known).read(reading)
        weights = (
            row_weights(file.cells(table, file.names.find(weight, "--sample-weight"))) if weight else None
        )
    notes = file.notes
    rows = labelled_rows(name, values, notes)
    if reading.kind == CATEGORY:
        values = respelled(values, known)[0]
    y = np.asarray(values)
    if known:
        classes = model.classes_.tolist()
        labels = dict(zip(known if reading.kind == CATEGORY else classes, classes, strict=True))
        y = np.array([labels.get(label, label) for label in y.tolist()], object)
    task = roles.CLASSIFICATION if known else roles.REGRESSION
    summary = {"file": source.file.title, "rows": len(table), "target": name, "task": task, "notes": notes}
    data = Dataset(X, y, weights, task, summary)
    return _check_labels(data if rows is None else data.take(rows), model)


def _check_labels(data: Dataset, model: Any) -> Dataset:
    if data.task == roles.REGRESSION:
        return data
    classes = set(model.classes_.tolist())
    strangers = [str(label) for label in data.y if label not in classes]
    if not strangers:
        return replace(data, y=data.y.astype(model.classes_.dtype))
    examples = listing(list(dict.fromkeys(strangers)))
    if len(strangers) == len(data.y):
        expected = listing([str(label) for label in model.classes_])
        raise ValueError(
            f"The labels in {data.summary['target']!r} are {examples}, but the model's are {expected}"
        )
    data.summary["unknown_labels"] = len(strangers)
    data.summary["notes"].append(
        f"Labels that the model never saw, in {counted(len(strangers), 'row')}: {examples}"
    )
    return data
