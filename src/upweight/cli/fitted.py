"""A fitted model as `predict` and `evaluate` need it: its ensemble, and how to read files for it."""

import contextlib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

import upweight
from upweight.cli.reading.wide import MANY_COLUMNS
from upweight.cli.recipe import Recipe
from upweight.compiled.team import Team
from upweight.data.schema import Schema
from upweight.io.archive import read_archive
from upweight.io.ensemble_codec import decode_ensemble
from upweight.model.ensemble import MULTILABEL, Ensemble
from upweight.model.forest import LEAF, Forest


@dataclass(frozen=True)
class Fitted:
    ensemble: Ensemble
    recipe: Recipe
    n_jobs: int | None

    @classmethod
    def of(cls, model: Any) -> Self:
        return cls(model._ensemble, Recipe.of(model), getattr(model, "n_jobs", None))

    @classmethod
    def load(cls, path: Path) -> Self:
        """Trees need no estimator around them, which spares the slow import of scikit-learn."""
        with contextlib.suppress(Exception), path.open("rb") as file:  # `upweight.load` names any fault
            document = read_archive(file)
            n_jobs = document["parameters"].get("n_jobs")
            if "forest" in document["ensemble"] and isinstance(n_jobs, int | None):
                ensemble = decode_ensemble(document["ensemble"])
                return cls(ensemble, Recipe.saved(ensemble.schema, document["facts"]), n_jobs)
        return cls.of(upweight.load(path))

    def narrowed(self) -> Self:
        """The same model over fewer columns, if it has many: without the numbers that no tree splits on."""
        schema, forest = self.ensemble.schema, self.ensemble.members
        if not (schema.names and len(schema.names) >= MANY_COLUMNS and isinstance(forest, Forest)):
            return self
        nodes, splits = forest.nodes.copy(), forest.nodes["feature"] != LEAF
        kept = np.union1d(nodes["feature"][splits], [0, *schema.categories]).tolist()  # never none
        nodes["feature"][splits] = np.searchsorted(kept, nodes["feature"][splits])
        categories = {at: schema.categories[j] for at, j in enumerate(kept) if j in schema.categories}
        narrow = Schema(
            tuple(schema.names[j] for j in kept), tuple(schema.kinds[j] for j in kept), categories
        )
        return replace(
            self, ensemble=replace(self.ensemble, schema=narrow, members=replace(forest, nodes=nodes))
        )

    @property
    def classes(self) -> list[Any]:
        """Empty for regression."""
        return [] if self.ensemble.classes is None else list(self.ensemble.classes)

    def answers(self, X: Any) -> tuple[np.ndarray, np.ndarray]:
        """Each row's prediction, and its probability of each class."""
        ensemble = self.ensemble
        if ensemble.link == MULTILABEL:
            raise ValueError("This model predicts several labels a row, which only Python's predict can give")
        with Team(self.n_jobs) as team:
            scores = ensemble.scores(ensemble.read(X), team)
        shares = scores[:, :0] if ensemble.classes is None else ensemble.probabilities(scores)
        return ensemble.predictions(scores), shares
