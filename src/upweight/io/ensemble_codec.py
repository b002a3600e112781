"""An Ensemble as a document. Reading one checks all of it."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np

from upweight.data import limits
from upweight.data.columns import CATEGORY, KINDS
from upweight.data.schema import Schema
from upweight.io.checks import checked_array, require
from upweight.io.foreign_codec import pack_estimator, unpack_estimator
from upweight.io.forest_codec import decode_forest, encode_forest
from upweight.io.trial_run import try_out
from upweight.model.ensemble import CLASS_LINKS, LINKS, MEDIAN, MULTILABEL, VOTES, Ensemble, count_outputs
from upweight.model.foreign import READINGS, VALUE, ForeignMembers, ForeignVoter
from upweight.model.forest import Forest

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
        {"forest": encode_forest(members)}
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
        members = decode_forest(document["forest"], schema, n_outputs)
        widths = (3, 2, max(2, n_classes)) if n_classes else (3,)
        require(members.sums.shape[1] in widths, "the leaves' sums do not suit the classes")
    round_weights = checked_array(document["round_weights"], "round_weights", "f8", 1)
    require(len(round_weights) and len(members) % len(round_weights) == 0, "the rounds do not suit the trees")
    require(round_weights > 0 if link == VOTES else round_weights >= 0, "a round has a negative weight")
    require(link != MEDIAN or len(members) == len(round_weights), "a median takes one member a round")
    return Ensemble(schema, classes, members, round_weights, baseline, link, temperature)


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
    else:
        try_out(voter, len(schema.kinds))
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
