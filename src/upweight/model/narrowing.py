"""Leaving out the columns that no tree asks about, before going through a table many times."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from upweight.data.matrix import Matrix
from upweight.data.schema import Schema
from upweight.model.forest import LEAF, Forest

if TYPE_CHECKING:
    from upweight.model.ensemble import Ensemble


def used_columns(forest: Forest, also: Sequence[int] = (0,)) -> np.ndarray:
    """Those that the trees ask about, and `also`, which is there so that a table is never empty; rising."""
    features = forest.nodes["feature"]
    return np.union1d(features[features != LEAF], also)


def narrow(ensemble: "Ensemble", X: Matrix, also: Sequence[int] = (0,)) -> tuple["Ensemble", Matrix]:
    """The same model over the columns that it uses, and `also`; and a copy of those columns.

    They keep their order and their labels.
    """
    schema, nodes = ensemble.schema, ensemble.forest.nodes.copy()
    features, is_split = nodes["feature"], nodes["feature"] != LEAF
    columns = used_columns(ensemble.forest, also)
    features[is_split] = columns.searchsorted(features[is_split])
    kept = columns.tolist()
    schema = Schema(
        tuple(schema.names[j] if schema.names else f"x{j}" for j in kept),
        tuple(schema.kinds[j] for j in kept),
        {at: schema.categories[j] for at, j in enumerate(kept) if j in schema.categories},
    )
    return replace(ensemble, schema=schema, members=replace(ensemble.forest, nodes=nodes)), X[:, columns]
