"""A stump ensemble as one exact step function for each feature."""

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from upweight.data.limits import MOST_SHAPE_CELLS
from upweight.data.schema import Schema
from upweight.explain.display import Result, Table, plain
from upweight.explain.expectation import Flow, mean_outputs, output_of, why_not_additive
from upweight.explain.words import aligned, listed_in_lines, value_text
from upweight.model.ensemble import Ensemble, ensemble_of
from upweight.model.steps import Steps, are_stumps, collapse

_MOST_NAMES = 100  # of categories with the same value


@dataclass(frozen=True, eq=False, repr=False)
class Shape(Result):
    """What one feature adds to the model's output. It averages 0 over the training rows.

    A number takes `values[i]` for the first i with `number <= thresholds[i]`, or else the last value; a
    category takes the value at its place in `categories`. With more than two classes each value is a row,
    an entry a class.
    """

    feature: int
    thresholds: np.ndarray
    values: np.ndarray
    missing: np.ndarray  # for a missing value, or an unseen category
    _schema: Schema
    _outputs: tuple[str, ...]

    @property
    def name(self) -> str:
        return self._schema.labels[self.feature]

    @property
    def kind(self) -> str:
        return self._schema.kinds[self.feature]

    @property
    def categories(self) -> tuple[str, ...] | None:
        return self._schema.categories.get(self.feature)

    def steps(self) -> list[tuple[str, np.ndarray]]:
        """Each condition in words, with what it adds to each output."""
        values, missing = self.values.reshape(len(self.values), -1), self.missing.reshape(-1)
        if self.categories is not None:
            distinct, groups = np.unique(values, axis=0, return_inverse=True)
            members: list[list[str]] = [[] for _ in distinct]
            for name, group in zip(self.categories, groups.ravel(), strict=True):
                members[group].append(name)
            steps = [
                (line, value)
                for names, value in zip(members, distinct, strict=True)
                for line in listed_in_lines(names, _MOST_NAMES)
            ]
            return [*steps, ("missing or unseen", missing)]
        cuts = [value_text(self._schema, self.feature, cut) for cut in self.thresholds]
        if len(set(cuts)) < len(cuts):
            cuts = list(map(repr, self.thresholds.tolist()))
        ranges = [f"<= {cut}" for cut in cuts] + [f"> {cuts[-1]}" if cuts else "any value"]
        return [*zip(ranges, values, strict=True), ("missing", missing)]

    def to_dict(self) -> dict[str, Any]:
        keys = ("name", "feature", "thresholds", "categories", "values", "missing")
        return plain({key: getattr(self, key) for key in keys})

    def tables(self) -> list[Table]:
        return [_scorecard(self.name, [self], None, self._outputs)]


@dataclass(frozen=True, eq=False, repr=False)
class Shapes(Result, Mapping[str, Shape]):
    """The shapes by column name, widest first. `intercept` plus each one's value is the model's `method`."""

    intercept: np.ndarray
    method: str
    outputs: tuple[str, ...]  # the classes, if each has an output
    _by_name: dict[str, Shape]

    def __getitem__(self, feature: str | int) -> Shape:
        if isinstance(feature, str):
            return self._by_name[feature]
        return {shape.feature: shape for shape in self.values()}[feature]

    def __iter__(self) -> Iterator[str]:
        return iter(self._by_name)

    def __len__(self) -> int:
        return len(self._by_name)

    def to_dict(self) -> dict[str, Any]:
        head = {"method": self.method, "outputs": self.outputs, "intercept": self.intercept}
        return plain(head) | {"features": [shape.to_dict() for shape in self.values()]}

    def tables(self) -> list[Table]:
        note = f"Add to the start, for each feature, the first line that fits. The total is {self.method}."
        return [
            _scorecard("Scorecard", list(self.values()), self.intercept, self.outputs)._replace(notes=[note])
        ]


def _scorecard(
    title: str, shapes: list[Shape], intercept: np.ndarray | None, outputs: tuple[str, ...]
) -> Table:
    lines = [] if intercept is None else [("(start)", "", intercept.reshape(-1))]
    for shape in shapes:
        lines += [("" if k else shape.name, *step) for k, step in enumerate(shape.steps())]
    points = aligned(np.abs(values).max() for *_, values in lines)
    rows = [(name, when, *map(points, values)) for name, when, values in lines]
    return Table(
        title, ("feature", "value", *(outputs or ["points"])), rows, "<<" + ">" * (len(outputs) or 1)
    )


def count_cells(ensemble: Ensemble) -> int:
    """At most how many numbers the shape functions of these stumps take: one for each step and output."""
    forest, categories = ensemble.forest, ensemble.schema.categories
    used = categories.keys() & forest.nodes["feature"].tolist() if categories else ()
    return (len(forest) + sum(len(categories[j]) for j in used)) * len(ensemble.baseline)


def has_shapes(ensemble: Ensemble, most_cells: int = MOST_SHAPE_CELLS) -> bool:
    is_of_stumps = why_not_additive(ensemble) is None and are_stumps(ensemble.forest)
    return is_of_stumps and count_cells(ensemble) <= most_cells


def centred_steps(ensemble: Ensemble) -> Steps:
    """In the units of the model's output. Each function averages 0, and the constant is the mean output."""
    forest, n_outputs = ensemble.forest, len(ensemble.baseline)
    if (n_cells := count_cells(ensemble)) > MOST_SHAPE_CELLS:
        raise ValueError(
            f"The shape functions would take {n_cells:,} numbers, and the limit is {MOST_SHAPE_CELLS:,}. "
            "Use upweight.shap_values."
        )
    steps, (_, slope, intercept) = (
        collapse(forest, ensemble.schema.n_categories, n_outputs),
        output_of(ensemble),
    )
    # Group 0 is the stumps that split nothing.
    groups = steps.features.searchsorted(forest.nodes["feature"][forest.starts[:-1, 0]], "right")
    centres = mean_outputs(forest, Flow.of(forest), n_outputs, groups)
    values = (steps.values - centres[1:].repeat(np.diff(steps.starts[:, 1]), axis=0)) * slope
    return steps._replace(
        values=values, constant=(ensemble.baseline + centres.sum(axis=0)) * slope + intercept
    )


def shapes_of(ensemble: Ensemble) -> Shapes:
    features, starts, thresholds, values, intercept = centred_steps(ensemble)
    highest, lowest = (extreme.reduceat(values, starts[:-1, 1]) for extreme in (np.maximum, np.minimum))
    outputs = tuple(map(str, np.asarray(ensemble.classes))) if len(intercept) > 1 else ()
    values, intercept = (values, intercept) if outputs else (values[:, 0], intercept[0])
    shapes = []
    for feature, (first, stop) in zip(features.tolist(), itertools.pairwise(starts.tolist()), strict=True):
        cuts, own = thresholds[first[0] : stop[0]], values[first[1] : stop[1] - 1]
        # A stump that only parts off the missing values has every number on one side.
        if len(cuts) and cuts[0] == -np.inf:
            cuts, own = cuts[1:], own[1:]
        if len(cuts) and cuts[-1] == np.inf:
            cuts, own = cuts[:-1], own[:-1]
        shapes.append(Shape(feature, cuts, own, values[stop[1] - 1], ensemble.schema, outputs))
    widest_first = np.argsort((lowest - highest).min(axis=1), kind="stable").tolist()
    by_name = {shapes[k].name: shapes[k] for k in widest_first}
    return Shapes(intercept, output_of(ensemble).method, outputs, by_name)


def shape_functions(model: Any) -> Shapes:
    """A model of stumps, rewritten exactly as an intercept plus a step function for each feature in use."""
    ensemble = ensemble_of(model)
    if reason := why_not_additive(ensemble):
        raise ValueError(
            f"This model has no shape functions: {reason}. Use sklearn.inspection.partial_dependence."
        )
    if not are_stumps(ensemble.forest):
        raise ValueError(
            "Only a model of stumps has shape functions, since deeper trees mix features. "
            "Fit with max_depth=1, or use upweight.shap_values."
        )
    return shapes_of(ensemble)
