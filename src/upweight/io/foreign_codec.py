"""Another library's estimator inside a model file, through skops: no pickle, and trusted types only."""

import inspect
import io
import json
import zipfile
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from upweight.extras import require_extra

_TREE = "sklearn.tree._tree.Tree"  # skops does not trust it: compiled code follows its indices unchecked
_SKOPS_NONE = {"__class__": "str", "__module__": "builtins", "__loader__": "JsonNode", "content": "null"}


def pack_estimator(estimator: Any) -> dict[str, Any]:
    return {"skops": np.frombuffer(require_extra("skops.io", "skops").dumps(estimator), np.uint8)}


def pack_unfitted(estimator: Any) -> dict[str, Any]:
    """An unfitted copy. It is opened again at once, so that no file is written that cannot be read."""
    from sklearn.base import clone

    skops, document = require_extra("skops.io", "skops"), pack_estimator(clone(estimator))
    data = document["skops"].tobytes()
    try:
        skops.loads(data, trusted=skops.get_untrusted_types(data=data))
    except (AttributeError, ImportError) as error:
        raise TypeError(
            f"{type(estimator).__name__} cannot be saved: it holds a lambda, or something else that cannot "
            f"be imported by name ({error})"
        ) from error
    return document


def unpack_estimator(document: dict[str, Any], trusted: Sequence[str] = ()) -> Any:
    skops, data = require_extra("skops.io", "skops"), _without_neighbour_indexes(document["skops"].tobytes())
    needed = skops.get_untrusted_types(data=data)
    unchecked = set(needed) - {*trusted, "numpy.dtype"}  # which imputers keep, and which runs nothing
    _refuse(unchecked - {_TREE})
    try:
        estimator = skops.loads(data, trusted=needed)
    except TypeError as error:  # as when scikit-learn 1.10 meets a tree from 1.9
        raise ValueError(
            "a member is damaged, or was saved with another release of its library, such as scikit-learn. "
            f"Install the release that saved it ({error})"
        ) from error
    _make_safe(estimator, None, unchecked, set())
    return estimator


def _without_neighbour_indexes(data: bytes) -> bytes:
    """Merely restoring a damaged index can crash, so each is left out, and later rebuilt from its points."""

    def drop_index(attributes: dict[str, Any]) -> dict[str, Any]:
        return (
            attributes | {"_tree": _SKOPS_NONE}
            if {"_tree", "_fit_method"} <= attributes.keys()
            else attributes
        )

    rewritten = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as source, zipfile.ZipFile(rewritten, "w") as target:
        if sum(entry.file_size for entry in source.infolist()) > len(data):
            raise ValueError("a member claims more bytes than it has")
        for name in set(source.namelist()) - {"schema.json"}:
            target.writestr(name, source.read(name))
        target.writestr(
            "schema.json", json.dumps(json.loads(source.read("schema.json"), object_hook=drop_index))
        )
    return rewritten.getvalue()


def _refuse(type_names: Iterable[str]) -> None:
    if names := sorted(type_names):
        raise ValueError(
            f"it holds types that are not known to be safe. If you trust its author, pass trusted={names}"
        )


def _make_safe(part: Any, owner: Any, unchecked: set[str], seen: set[tuple[int, int]]) -> None:
    """Check every tree and SVM inside an estimator, and rebuild every index of neighbours from its points."""
    from sklearn.neighbors import BallTree, KDTree
    from sklearn.tree import BaseDecisionTree

    name = f"{type(part).__module__}.{type(part).__name__}"
    if name in unchecked:
        if isinstance(owner, BaseDecisionTree) and part is getattr(owner, "tree_", None):
            _check_tree(part, owner.n_features_in_)
        else:
            _refuse([name])
    elif (id(part), id(owner)) not in seen:
        seen.add((id(part), id(owner)))
        if name.startswith("sklearn.ensemble"):  # these call their trees without checking the input
            _refuse(unchecked & {_TREE})
        if name.startswith("sklearn.svm") and hasattr(part, "_dual_coef_"):
            _check_svm(part)
        if name.startswith("sklearn.") and hasattr(part, "get_params"):
            _add_missing_parameters(part)
        if index := {"kd_tree": KDTree, "ball_tree": BallTree}.get(getattr(part, "_fit_method", "")):
            metric, options = part.effective_metric_, part.effective_metric_params_
            part._tree = index(part._fit_X, part.leaf_size, metric=metric, **options)
        holder = part if hasattr(part, "__dict__") else owner
        for inner in _contents(part):
            _make_safe(inner, holder, unchecked, seen)


def _add_missing_parameters(estimator: Any) -> None:
    """As for our own, a parameter that the file lacks takes its default."""
    for name, parameter in inspect.signature(type(estimator)).parameters.items():
        if parameter.default is not parameter.empty and not hasattr(estimator, name):
            setattr(estimator, name, parameter.default)


def _contents(part: Any) -> list[Any]:
    if isinstance(part, np.ndarray):
        return list(part.flat) if part.dtype == object else []
    if isinstance(part, dict | list | tuple | set):
        return list(part.values() if isinstance(part, dict) else part)
    return [] if isinstance(part, type) else list(getattr(part, "__dict__", {}).values())


def _check_svm(svm: Any) -> None:
    """libsvm takes the arrays' sizes on trust."""
    counts, (n_vectors, n_features) = svm._n_support, svm.support_vectors_.shape
    if svm.kernel == "precomputed":
        n_vectors, sound = len(svm.support_), np.isin(svm.support_, range(svm.shape_fit_[0])).all()
    else:
        sound = svm.support_.shape == (n_vectors,) and n_features == svm.n_features_in_
    if hasattr(svm, "classes_") or svm._impl in ("c_svc", "nu_svc"):
        sound = (
            sound and counts.shape == svm.classes_.shape and counts.min() >= 0 and counts.sum() == n_vectors
        )
    else:
        sound = sound and counts.shape == (2,)
    n_pairs = len(counts) * (len(counts) - 1) // 2
    if not (
        sound
        and svm._dual_coef_.shape == (len(counts) - 1, n_vectors)
        and svm._intercept_.shape == (n_pairs,)
        and svm._probA.shape == svm._probB.shape in ((0,), (n_pairs,))
    ):
        raise ValueError("a member's support vectors do not fit together")


def _check_tree(tree: Any, n_features: int) -> None:
    if not 0 < tree.node_count == tree.capacity:
        raise ValueError("a member's tree has the wrong number of nodes")
    splits = np.flatnonzero(tree.children_left != -1)
    if hasattr(tree, "split_kind") and tree.split_kind[splits].any():  # category codes index memory unchecked
        _refuse([_TREE])
    children, features = np.stack([tree.children_left, tree.children_right])[:, splits], tree.feature[splits]
    if not (
        (children > splits) & (children < tree.node_count) & (features >= 0) & (features < n_features)
    ).all():
        raise ValueError("a member's tree has a node out of place")
