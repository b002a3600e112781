"""A fitted model as `predict` and `evaluate` need it: its ensemble, and how to read files for it."""

import contextlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

import upweight
from upweight.cli.recipe import Recipe
from upweight.compiled.team import Team
from upweight.io.archive import read_archive
from upweight.io.ensemble_codec import decode_ensemble
from upweight.model.ensemble import MULTILABEL, Ensemble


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
