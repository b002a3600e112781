"""What a fitted boosting estimator tells of its rounds."""

from typing import Any, ClassVar

import numpy as np

from upweight.estimators.base import EnsembleEstimator
from upweight.estimators.members import Indexable, Members, check_leaves
from upweight.estimators.parameters import RULES
from upweight.io.checks import checked_array, require
from upweight.model.ensemble import MEDIAN, VOTES


class BoostedEstimator(Indexable, EnsembleEstimator):
    _auto_depth: ClassVar[int] = 1
    n_estimators: int

    def _rule(self) -> str:
        """What a warm start must not change."""
        return str(getattr(self, "loss", None))

    def _member_classes(self) -> np.ndarray | None:
        """The classes that the member trees split; None if they fitted a numeric target."""
        return self._ensemble.classes

    def _check_facts(self) -> None:
        curves = {name: self.history_[name] for name in ("error", "weight", *self.history_)}
        if "seed" in self._facts:
            seed = self._fact("seed")
            require(isinstance(seed, int) and 0 <= seed < 2**32, "bad seed")
            require(isinstance(self._fact("rule"), str), "bad rule")
            require(0 <= self._facts.get("held_out", 0) < 1, "bad held_out")
            curves["log_z"] = self._fact("log_z")
        for name, curve in curves.items():
            checked = checked_array(curve, name, "f8", 1, finite=name in ("error", "weight"))
            require(len(checked) == len(self), f"{name} has the wrong length")
        require(isinstance(self.stop_reason_, str), "bad stop_reason")
        require(RULES["max_bins"].accepts(self.max_bins_), "bad max_bins")
        asked = self._fact("n_estimators")
        require(RULES["n_estimators"].accepts(asked) and asked >= len(self), "bad n_estimators")
        check_leaves(self._ensemble, self._member_classes())

    def __len__(self) -> int:
        return self.n_estimators_

    @property
    def n_estimators_(self) -> int:
        return self._ensemble.n_rounds

    @property
    def stop_reason_(self) -> str:
        return self._fact("stop_reason")

    @property
    def max_bins_(self) -> int | None:
        """The bins that the fit used: None for exact splits. Dask input is always binned."""
        return self._facts.get("max_bins") if self._ensemble else None

    @property
    def history_(self) -> dict[str, np.ndarray]:
        return self._fact("history")

    @property
    def estimators_(self) -> Any:
        return Members(self._ensemble, self._member_classes())

    @property
    def feature_importances_(self) -> np.ndarray:
        ensemble = self._ensemble
        weights = ensemble.round_weights if ensemble.link in (VOTES, MEDIAN) else None
        return ensemble.members.gains(self.n_features_in_, weights)


class AdaBoostAttributes(BoostedEstimator):
    """The attributes of scikit-learn's two AdaBoost classes."""

    estimator: Any

    @property
    def estimator_(self) -> Any:
        from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

        if self._ensemble and self.estimator is not None:
            return self.estimator
        names = ("max_depth", "max_leaf_nodes", "min_samples_leaf", "max_features")
        limits = {name: getattr(self, name) for name in names}
        if limits["max_depth"] == "auto":
            limits["max_depth"] = None if limits["max_leaf_nodes"] else self._auto_depth
        splits_classes = self._classifies and self._member_classes() is not None
        return (DecisionTreeClassifier if splits_classes else DecisionTreeRegressor)(**limits)

    @property
    def estimator_weights_(self) -> np.ndarray:
        return self._padded("weight", 0.0)

    @property
    def estimator_errors_(self) -> np.ndarray:
        return self._padded("error", 1.0)

    def _padded(self, name: str, filler: float) -> np.ndarray:
        return np.pad(
            self.history_[name], (0, self._fact("n_estimators") - len(self)), constant_values=filler
        )
