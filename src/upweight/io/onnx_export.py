"""A model as an ONNX graph: one TreeEnsemble operator, in doubles, and then the link."""

import json
from typing import TYPE_CHECKING, Any

import numpy as np

import upweight
from upweight.data.schema import Schema
from upweight.extras import require_extra
from upweight.io.category_codes import category_codes
from upweight.io.flat_trees import FlatTree, flat_trees, half_weight, joined_children, joined_splits
from upweight.model.categories import left_categories
from upweight.model.ensemble import MEDIAN, MULTILABEL, SHARES, Ensemble, ensemble_of

if TYPE_CHECKING:
    from onnx import ModelProto

_ML = "ai.onnx.ml"
_OPSETS, _IR_VERSION = {"": 21, _ML: 5}, 10  # the oldest with doubles and category sets in trees
_AT_MOST, _MEMBER = 0, 6  # TreeEnsemble's codes for the kinds of split


def to_onnx(model: Any) -> "ModelProto":
    """A fitted model as an ONNX model, for `onnx.save` or any runtime with `ai.onnx.ml` 5.

    The input `X` is a matrix of doubles, with NaN for a missing value. A classifier's outputs are `label`
    and `probabilities`; a regressor's is `prediction`. The metadata holds, as JSON, `feature_names`,
    `feature_kinds`, `classes`, and `categories`: for each such column, the code of each category.
    """
    ensemble = ensemble_of(model)
    trees, schema, graph = flat_trees(ensemble), ensemble.schema, _Graph()
    codes = category_codes(schema)
    X = (
        graph.add("Concat", "X", *(_positions(graph, j, own) for j, own in codes.items()), axis=1)
        if codes
        else "X"
    )
    n_targets = len(trees) if ensemble.link == MEDIAN else len(ensemble.baseline)
    sums = graph.add("TreeEnsemble", X, domain=_ML, n_targets=n_targets, **_tree_attributes(trees, schema))
    if ensemble.link == MEDIAN:
        sums = _weighted_median(graph, sums, ensemble.round_weights, half_weight(ensemble))
    scores = graph.add("Add", sums, ensemble.baseline)
    metadata: dict[str, Any] = {
        "feature_names": schema.labels,
        "feature_kinds": schema.kinds,
        "categories": {
            schema.labels[j]: dict(zip(schema.categories[j], own.tolist(), strict=True))
            for j, own in codes.items()
        },
    }
    if ensemble.classes is None:
        graph.output("prediction", graph.add("Squeeze", scores, np.array([1])), float)
    else:
        labels = _plain_labels(ensemble.classes)
        metadata["classes"] = labels.tolist()
        if ensemble.link == MULTILABEL:
            graph.output("label", graph.is_positive(scores), np.int64, len(labels))
        else:
            graph.output("label", graph.add("Gather", labels, _winner(graph, scores, labels)), labels.dtype)
        graph.output(
            "probabilities", _probabilities(graph, scores, ensemble, len(labels)), float, len(labels)
        )
    return graph.finish(type(model).__name__, len(schema.kinds), metadata)


class _Graph:
    """Collects operators. A value is known by its name; an array given in its place becomes a constant."""

    def __init__(self) -> None:
        self._onnx = require_extra("onnx", "onnx")
        self._nodes: list[Any] = []
        self._constants: list[Any] = []
        self._outputs: list[Any] = []

    def add(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        return self.add_many(1, operator, *inputs, **attributes)[0]

    def add_many(self, n_results: int, operator: str, *inputs: Any, **attributes: Any) -> list[str]:
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        results = [f"{operator}_{len(self._nodes)}_{k}" for k in range(n_results)]
        for key, value in attributes.items():
            if isinstance(value, np.ndarray):
                attributes[key] = self._onnx.numpy_helper.from_array(value)
        self._nodes.append(self._onnx.helper.make_node(operator, names, results, **attributes))
        return results

    def as_integers(self, flags: str) -> str:
        return self.add("Cast", flags, to=self._onnx.TensorProto.INT64)

    def is_positive(self, value: str) -> str:
        return self.as_integers(self.add("Greater", value, 0.0))

    def output(self, name: str, value: str, dtype: Any, *row_shape: int) -> None:
        self._nodes.append(self._onnx.helper.make_node("Identity", [value], [name]))
        self._outputs.append(self._declare(name, dtype, *row_shape))

    def finish(self, name: str, n_features: int, metadata: dict[str, Any]) -> "ModelProto":
        helper, inputs = self._onnx.helper, [self._declare("X", float, n_features)]
        result = helper.make_model(
            helper.make_graph(self._nodes, name, inputs, self._outputs, self._constants),
            ir_version=_IR_VERSION,
            opset_imports=[helper.make_opsetid(*each) for each in _OPSETS.items()],
            producer_name="upweight",
            producer_version=upweight.__version__,
        )
        helper.set_model_props(result, {key: json.dumps(value) for key, value in metadata.items()})
        return result

    def _declare(self, name: str, dtype: Any, *row_shape: int) -> Any:
        kind = self._onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        return self._onnx.helper.make_tensor_value_info(name, kind, ["rows", *row_shape])

    def _constant(self, value: Any) -> str:
        name = f"constant_{len(self._constants)}"
        self._constants.append(self._onnx.numpy_helper.from_array(np.asarray(value), name))
        return name


def _positions(graph: _Graph, column: int, codes: np.ndarray) -> str:
    """Each row's place among a column's categories. An unknown code is missing, as an unseen category is."""
    return graph.add(
        "LabelEncoder",
        graph.add("Gather", "X", np.array([column]), axis=1),
        domain=_ML,
        keys_tensor=np.append(codes, np.nan),  # never empty
        values_tensor=np.append(np.arange(len(codes)), np.nan),
        default_tensor=np.array([np.nan]),
    )


def _tree_attributes(trees: list[FlatTree], schema: Schema) -> dict[str, Any]:
    listed = [_with_short_sets(tree, schema) for tree in trees]
    # An ONNX leaf holds one number, so a tree whose leaves hold several is repeated for each.
    members = [each for tree, own in listed for _ in tree.targets.T for each in own]
    trees = [
        tree._replace(targets=targets, values=values)
        for tree, _ in listed
        for targets, values in zip(tree.targets.T, tree.values.T, strict=True)
    ]
    splits = joined_splits(trees)
    roots, children = joined_children(trees)
    is_leaf, has_set = (children < 0).astype(int), splits["set_at"] >= 0
    places = np.where(is_leaf, ~children, children)
    # The categorical columns' positions stand after X's own columns.
    appended = len(schema.kinds) + np.searchsorted(sorted(schema.categories), splits["feature"])
    attributes = {
        "tree_roots": roots.tolist(),
        "nodes_featureids": np.where(has_set, appended, splits["feature"]).tolist(),
        "nodes_modes": np.where(has_set, _MEMBER, _AT_MOST).astype(np.uint8),
        "nodes_splits": np.where(has_set, 0, splits["threshold"]),
        "nodes_missing_value_tracks_true": splits["missing_left"].tolist(),
        "nodes_truenodeids": places[:, 0].tolist(),
        "nodes_trueleafs": is_leaf[:, 0].tolist(),
        "nodes_falsenodeids": places[:, 1].tolist(),
        "nodes_falseleafs": is_leaf[:, 1].tolist(),
        "leaf_targetids": np.concatenate([tree.targets for tree in trees]).tolist(),
        "leaf_weights": np.concatenate([tree.values for tree in trees]),
    }
    if has_set.any():
        attributes["membership_values"] = np.concatenate(members)
    return attributes


def _with_short_sets(tree: FlatTree, schema: Schema) -> tuple[FlatTree, list[np.ndarray]]:
    """The tree, mirrored wherever most categories go left; and then those that each split sends left."""
    splits, children, members = tree.splits.copy(), tree.children.copy(), []
    for at in np.flatnonzero(splits["set_at"] >= 0).tolist():
        chosen = left_categories(tree.sets, splits["set_at"][at], schema.n_categories[splits["feature"][at]])
        if 2 * np.count_nonzero(chosen) > len(chosen):
            chosen, children[at] = ~chosen, children[at, ::-1]
            splits["missing_left"][at] ^= 1
        # NaN ends a set. No input is -1, which is there because onnxruntime refuses an empty set.
        members.append(np.append(np.flatnonzero(chosen), [-1, np.nan]))
    return tree._replace(splits=splits, children=children), members


def _weighted_median(graph: _Graph, predictions: str, weights: np.ndarray, half: float) -> str:
    """The lowest prediction with at least half of the weight at or below it."""
    rising, order = graph.add_many(2, "TopK", predictions, np.array([len(weights)]), axis=1, largest=0)
    running = graph.add("CumSum", graph.add("Gather", weights, order), 1)
    n_below = graph.add("ReduceSum", graph.as_integers(graph.add("Less", running, half)), np.array([1]))
    return graph.add("GatherElements", rising, n_below, axis=1)


def _plain_labels(classes: np.ndarray) -> np.ndarray:
    """Numbers stay numbers; any other label becomes its text."""
    plain = np.array(classes.tolist()) if classes.dtype == object else classes
    return plain if plain.dtype.kind in "biuf" else np.array([str(label) for label in classes], object)


def _winner(graph: _Graph, scores: str, labels: np.ndarray) -> str:
    if len(labels) == 2:
        return graph.add("Squeeze", graph.is_positive(scores), np.array([1]))
    return graph.add("ArgMax", scores, axis=1, keepdims=0)


def _probabilities(graph: _Graph, scores: str, ensemble: Ensemble, n_classes: int) -> str:
    if ensemble.link == MULTILABEL:
        return graph.add("Sigmoid", graph.add("Mul", scores, ensemble.sharpness()))
    if n_classes == 2:
        scores = graph.add("Mul", scores, np.array([-0.5, 0.5]))
    if ensemble.link == SHARES and n_classes > 1:
        return graph.add("Clip", graph.add("Add", scores, 0.5) if n_classes == 2 else scores, 0.0, 1.0)
    return graph.add("Softmax", graph.add("Mul", scores, ensemble.sharpness()), axis=1)
