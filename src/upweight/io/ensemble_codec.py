"""An Ensemble as a document. Kernels check no bounds, so reading one checks every index."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np

from upweight.data import limits
from upweight.data.columns import CATEGORY, KINDS
from upweight.data.schema import Schema
from upweight.io.checks import checked_array, require
from upweight.io.foreign_codec import pack_estimator, unpack_estimator
from upweight.model.ensemble import CLASS_LINKS, LINKS, MEDIAN, MULTILABEL, VOTES, Ensemble, count_outputs
from upweight.model.foreign import READINGS, VALUE, ForeignMembers, ForeignVoter
from upweight.model.forest import LEAF, NODE, Forest

# Spelled out, so that a change to the records in memory cannot change the format unnoticed.
_NODE_ARRAYS = {
    "threshold": "f8",
    "gain": "f8",
    "cover": "f8",
    "count": "i8",
    "feature": "i4",
    "child": "i4",
    "set_at": "i4",
    "missing_left": "i4",
}
_FOREST_ARRAYS = {
    "sets": ("u1", 1),
    "columns": ("i4", 1),
    "values": ("f8", 2),
    "sums": ("f8", 2),
    "starts": ("i8", 2),
}
_LABEL_TYPES = re.compile(r"[<|]([biuf][1248]|O|U|[mM]8\[\w+\])")


def encode_ensemble(ensemble: Ensemble, pack: Callable[[Any], Any] = pack_estimator) -> dict[str, Any]:
    """`pack` turns another library's estimator into a part of the document."""
    schema, members = ensemble.schema, ensemble.members
    return {
        "names": schema.names,
        "kinds": schema.kinds,
        "categories": [schema.categories[j] for j in sorted(schema.categories)],
        "classes": None if ensemble.classes is None else _encode_classes(ensemble.classes),
        "link": ensemble.link,
        "temperature": ensemble.temperature,
        "baseline": ensemble.baseline,
        "round_weights": ensemble.round_weights,
    } | (
        {"forest": _encode_forest(members)}
        if isinstance(members, Forest)
        else {"foreign": [_encode_voter(voter, ensemble, pack) for voter in members]}
    )


def decode_ensemble(document: dict[str, Any], unpack: Callable[[Any], Any] = unpack_estimator) -> Ensemble:
    schema, link, temperature = _decode_schema(document), document["link"], document["temperature"]
    classes = None if document["classes"] is None else _decode_classes(document["classes"])
    require(
        link in LINKS and (link in CLASS_LINKS) == (classes is not None), "the link does not suit the classes"
    )
    require(
        temperature is None or (isinstance(temperature, float) and 0 < temperature < np.inf),
        "bad temperature",
    )
    n_classes = 0 if classes is None else len(classes)
    n_outputs = n_classes if link == MULTILABEL else count_outputs(n_classes)
    baseline = checked_array(document["baseline"], "baseline", "f8", 1)
    require(len(baseline) == n_outputs, "the baseline does not suit the classes")
    members: Forest | ForeignMembers
    if "foreign" in document:
        members = ForeignMembers(
            _decode_voter(each, schema, classes, n_outputs, unpack) for each in document["foreign"]
        )
        require(len(members) > 0, "there are no members")
    else:
        members = _decode_forest(document["forest"], schema, n_outputs)
        widths = (3, 2, max(2, n_classes)) if n_classes else (3,)
        require(members.sums.shape[1] in widths, "the leaves' sums do not suit the classes")
    round_weights = checked_array(document["round_weights"], "round_weights", "f8", 1)
    require(len(round_weights) and len(members) % len(round_weights) == 0, "the rounds do not suit the trees")
    require(round_weights > 0 if link == VOTES else round_weights >= 0, "a round has a negative weight")
    require(link != MEDIAN or len(members) == len(round_weights), "a median takes one member a round")
    return Ensemble(schema, classes, members, round_weights, baseline, link, temperature)


def _encode_forest(forest: Forest) -> dict[str, np.ndarray]:
    return {name: getattr(forest, name) for name in _FOREST_ARRAYS} | {
        name: forest.nodes[name].astype(dtype, copy=False) for name, dtype in _NODE_ARRAYS.items()
    }


def _encode_voter(voter: ForeignVoter, ensemble: Ensemble, pack: Callable[[Any], Any]) -> dict[str, Any]:
    shared = voter.classes is None or np.array_equal(voter.classes, np.asarray(ensemble.classes))
    return {
        "estimator": pack(voter.estimator),
        "reading": voter.reading,
        "classes": "shared" if shared else _encode_classes(np.asarray(voter.classes)),
        "weight": float(voter.weight),
        "column": int(voter.column),
        "features": None if voter.features is None else np.asarray(voter.features, np.int64),
        "smoothing": float(voter.smoothing),
    }


def _decode_voter(
    document: dict[str, Any],
    schema: Schema,
    classes: np.ndarray | None,
    n_outputs: int,
    unpack: Callable[[Any], Any],
) -> ForeignVoter:
    reading, weight, column, features, smoothing = (
        document[name] for name in ("reading", "weight", "column", "features", "smoothing")
    )
    classes = classes if document["classes"] == "shared" else _decode_classes(document["classes"])
    require(reading == VALUE or (reading in READINGS and classes is not None), "a member cannot be read")
    width = 1 if classes is None or reading == VALUE else count_outputs(len(classes))
    require(isinstance(column, int) and 0 <= column <= n_outputs - width, "a member votes for no class")
    require(isinstance(weight, float) and np.isfinite(weight), "a member has a bad weight")
    require(isinstance(smoothing, float) and 0 <= smoothing <= 1, "a member has a bad smoothing")
    if features is not None:
        features = checked_array(features, "features", "i8", 1)
        require((features >= 0) & (features < len(schema.kinds)), "a member names no column")
    estimator = unpack(document["estimator"])
    require(hasattr(estimator, "predict"), "a member is not an estimator")
    voter = ForeignVoter(estimator, reading, classes, weight, features, column, smoothing)
    if isinstance(inner := getattr(estimator, "_ensemble", None), Ensemble):
        _check_nested(inner, voter, schema)
    return voter


def _check_nested(inner: Ensemble, voter: ForeignVoter, schema: Schema) -> None:
    """A member that is a model of ours must take the columns that it is given, and name known classes."""
    n_given = len(schema.kinds if voter.features is None else voter.features)
    names_agree = voter.features is not None or None in (inner.schema.names, schema.names)
    require(
        len(inner.schema.kinds) == n_given and (names_agree or inner.schema.names == schema.names),
        "a member takes other columns",
    )
    if voter.reading != VALUE:
        own, known = (set(np.ravel(np.asarray(each)).tolist()) for each in (inner.classes, voter.classes))
        require(own <= known, "a member has other classes")


def _encode_classes(classes: np.ndarray) -> dict[str, Any]:
    dtype = "<U" if classes.dtype.kind in "UT" else classes.dtype.newbyteorder("<").str
    values = (classes.astype(np.int64) if classes.dtype.kind in "mM" else classes).tolist()
    if not _LABEL_TYPES.fullmatch(dtype) or not all(isinstance(value, str | int | float) for value in values):
        raise TypeError(f"Labels such as {values[0]!r} cannot be saved; fit on numbers or text")
    document = {"dtype": dtype, "values": values}
    _decode_classes(document)  # so that no file is written that cannot be read
    return document


def _decode_classes(document: dict[str, Any]) -> np.ndarray:
    values = document["values"]
    require(isinstance(values, list) and 0 < len(values) <= limits.MOST_CLASSES, "bad number of classes")
    require(all(isinstance(value, str | int | float) for value in values), "a class is not a number or text")
    require(
        len(set(values)) == len(values) and bool(_LABEL_TYPES.fullmatch(document["dtype"])), "bad classes"
    )
    require(
        len(values) * max(len(str(value)) for value in values) < 1 << 26, "the classes' names are too long"
    )
    return np.array(values, document["dtype"])


def _is_text_list(value: Any) -> bool:
    return (
        isinstance(value, list)
        and all(isinstance(item, str) for item in value)
        and len(set(value)) == len(value)
    )


def _decode_schema(document: dict[str, Any]) -> Schema:
    names, kinds, categories = document["names"], tuple(document["kinds"]), document["categories"]
    require(0 < len(kinds) <= limits.MOST_FEATURES and set(kinds) <= set(KINDS), "bad column kinds")
    require(names is None or (_is_text_list(names) and len(names) == len(kinds)), "bad column names")
    require(
        all(_is_text_list(each) and len(each) <= limits.MOST_CATEGORIES for each in categories),
        "bad categories",
    )
    positions = [j for j, kind in enumerate(kinds) if kind == CATEGORY]
    return Schema(names and tuple(names), kinds, dict(zip(positions, map(tuple, categories), strict=True)))


def _decode_forest(document: dict[str, Any], schema: Schema, n_outputs: int) -> Forest:
    nodes = np.zeros(len(checked_array(document["feature"], "feature", "i4", 1)), NODE)
    for name, dtype in _NODE_ARRAYS.items():
        field = checked_array(document[name], name, dtype, 1, finite=name != "threshold")
        require(len(field) == len(nodes) and not np.isnan(field).any(), f"bad {name}")
        nodes[name] = field
    forest = Forest(
        nodes, **{name: checked_array(document[name], name, *kind) for name, kind in _FOREST_ARRAYS.items()}
    )
    _check_sizes(forest, n_outputs)
    _check_shapes(forest)
    _check_splits(forest, schema)
    return forest


def _check_sizes(forest: Forest, n_outputs: int) -> None:
    starts, ends = forest.starts, [len(forest.nodes), len(forest.columns), len(forest.sets)]
    require(starts.shape[0] > 1 and starts.shape[1] == 3, "there are no trees")
    require(
        (starts[0] == 0) & (starts[-1] == ends) & (starts >= 0) & (starts <= ends),
        "the trees do not fill the arrays",
    )
    n_nodes, n_leaves, n_bytes = np.diff(starts, axis=0).T
    require((n_leaves > 0) & (n_nodes == 2 * n_leaves - 1) & (n_bytes >= 0), "a tree has impossible sizes")
    n_values = forest.values.shape[1]
    require(
        len(forest.values) == len(forest.sums) == len(forest.columns), "the leaves' arrays differ in length"
    )
    require(n_values in (1, n_outputs), "the leaves' values do not suit the classes")
    require((forest.columns >= 0) & (forest.columns <= n_outputs - n_values), "a leaf votes for no class")


def _check_shapes(forest: Forest) -> None:
    """Each node but a root has one parent, before it in its own tree; each leaf has its own number."""
    nodes, owners = forest.nodes, forest.tree_of_node
    first, stop, is_leaf = forest.starts[owners], forest.starts[owners + 1], nodes["feature"] == LEAF
    children = (first[:, 0] + nodes["child"])[~is_leaf]
    require(
        (children > np.flatnonzero(~is_leaf)) & (children + 1 < stop[~is_leaf, 0]), "a child is out of place"
    )
    reached = np.concatenate([forest.starts[:-1, 0], children, children + 1])
    require(np.bincount(reached, minlength=len(nodes)) == 1, "the nodes do not form trees")
    leaves = (first[:, 1] + nodes["child"])[is_leaf]
    require((leaves >= first[is_leaf, 1]) & (leaves < stop[is_leaf, 1]), "a leaf is out of place")
    require(np.bincount(leaves) == 1, "two leaves share a number")
    require(
        (nodes["cover"] >= 0) & (nodes["count"] >= 0) & (nodes["gain"] >= 0), "a node has negative statistics"
    )


def _check_splits(forest: Forest, schema: Schema) -> None:
    is_split = forest.nodes["feature"] != LEAF
    splits, n_bytes = forest.nodes[is_split], np.diff(forest.starts[:, 2])[forest.tree_of_node[is_split]]
    require((splits["feature"] >= 0) & (splits["feature"] < len(schema.kinds)), "a split names no column")
    require(np.isin(splits["missing_left"], (0, 1)), "a split has no side for missing values")
    n_categories, set_at = schema.n_categories[splits["feature"]], splits["set_at"]
    fits = (set_at >= 0) & (set_at + (n_categories + 7) // 8 <= n_bytes)
    require(np.where(n_categories >= 0, fits, set_at == -1), "a split's categories are out of place")
