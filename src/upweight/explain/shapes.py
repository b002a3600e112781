"""A stump ensemble as one exact step function for each feature."""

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
from upweight.model.forest import LEAF
from upweight.model.steps import are_stumps, collapse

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

    @property
    def spread(self) -> float:
        """The most that the feature can move an output."""
        return float(np.ptp(np.concatenate([self.values, self.missing[None]]), axis=0).max())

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
    forest = ensemble.forest
    used = np.unique(forest.nodes["feature"][forest.nodes["feature"] != LEAF])
    return int(len(forest) + ensemble.schema.n_categories[used].clip(0).sum()) * len(ensemble.baseline)


def has_shapes(ensemble: Ensemble, most_cells: int = MOST_SHAPE_CELLS) -> bool:
    is_of_stumps = why_not_additive(ensemble) is None and are_stumps(ensemble.forest)
    return is_of_stumps and count_cells(ensemble) <= most_cells


def shapes_of(ensemble: Ensemble) -> Shapes:
    forest, schema, n_outputs = ensemble.forest, ensemble.schema, len(ensemble.baseline)
    method, slope, intercept = output_of(ensemble)
    if (n_cells := count_cells(ensemble)) > MOST_SHAPE_CELLS:
        raise ValueError(
            f"The shape functions would take {n_cells:,} numbers, and the limit is {MOST_SHAPE_CELLS:,}. "
            "Use upweight.shap_values."
        )
    functions = collapse(forest, schema.n_categories, n_outputs)[1]
    used, owners = np.unique(forest.nodes["feature"][forest.starts[:-1, 0]], return_inverse=True)
    centres = mean_outputs(forest, Flow.of(forest), n_outputs, owners)
    outputs, lanes = (
        (tuple(map(str, np.asarray(ensemble.classes))), slice(None)) if n_outputs > 1 else ((), 0)
    )
    shapes = []
    for feature, (cuts, values, missing) in functions.items():
        centre = centres[used.searchsorted(feature)]
        # A stump that only parts off the missing values has every number on one side.
        first, stop = np.isneginf(cuts).sum(), (cuts < np.inf).sum()
        values = values[first : len(values) - len(cuts) + stop]
        scaled = (((part - centre) * slope)[..., lanes] for part in (values, missing))
        shapes.append(Shape(feature, cuts[first:stop], next(scaled), next(scaled), schema, outputs))
    shapes.sort(key=lambda shape: -shape.spread)
    start = ((ensemble.baseline + centres.sum(axis=0)) * slope + intercept)[lanes]
    return Shapes(start, method, outputs, {shape.name: shape for shape in shapes})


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
