"""The fit of bagging and of forests: one average of members, with out-of-bag scores."""

import warnings
import zlib
from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.metrics import accuracy_score, r2_score

from upweight.averaging.bagging import OutOfBag, bag
from upweight.averaging.sampling import BOOTSTRAP, PASTING, WAGGING, DrawnRows, Sampler, stream_checksum
from upweight.averaging.trees import undivided
from upweight.boosting.watchers import progress_bar
from upweight.compiled.team import Team
from upweight.data import limits
from upweight.data.columns import is_position
from upweight.data.training import Training
from upweight.estimators.bagged import Bagged, BaggedMembers
from upweight.estimators.base import EnsembleClassifier
from upweight.estimators.members import check_leaves
from upweight.estimators.parameters import FLAG, NONE, Allowed, integer, number
from upweight.estimators.warm_start import check_same_learners
from upweight.io.checks import checked_array, require
from upweight.model.ensemble import IDENTITY, SHARES, Ensemble, count_outputs
from upweight.model.foreign import ForeignMembers

_SAVED_DRAWS = ("method", "seed", "n_rows", "n_draws", "weights", "n_columns", "replace_columns")


class Averaged(Bagged):
    _own_rules: ClassVar[dict[str, Allowed]] = {
        "bootstrap": FLAG,
        "warm_start": FLAG,
        "oob_score": FLAG | NONE | Allowed("a metric", callable),  # a file holds a metric as None
        "max_samples": NONE | integer(1) | number("a float above 0", lambda value: 0 < value < np.inf),
    }
    max_samples: float | None
    oob_score: Any
    warm_start: bool

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        data = self._weighed(self._read_training(X, y, sample_weight))
        earlier = self._earlier_members(data)
        sampler = self._sampler(data, self._facts["draws"]["seed"] if earlier else self._draw_seed())
        draws: dict[str, Any] = {name: getattr(sampler, name) for name in _SAVED_DRAWS}
        draws |= {"kept": data.kept, "checksum": zlib.crc32(data.y.tobytes()), "stream": stream_checksum()}
        same_draws = not earlier or all(
            np.array_equal(draws[name], self._facts["draws"][name]) for name in draws
        )
        same_draws = same_draws and not (earlier and self._facts["mixed_draws"])
        if self.oob_score and not (sampler.method == BOOTSTRAP and same_draws):
            cause = (
                "the same rows and sampling in every warm start" if not same_draws else "bootstrap samples"
            )
            raise ValueError(f"Out of bag estimation (oob_score) needs {cause}")

        n_outputs, numbers = count_outputs(data.n_classes), range(len(earlier), self.n_estimators)
        with Team(self.n_jobs) as team, progress_bar("Bagging", numbers.stop, bool(self.verbose)) as advance:
            fitter = self._fitter(data, sampler.n_columns, team)
            out_of_bag = OutOfBag(fitter, len(data.y), n_outputs) if self.oob_score else None
            if out_of_bag:
                for index, member in enumerate(earlier):
                    out_of_bag.add(member, sampler.draw(index))
            members = earlier + bag(fitter, data.y, sampler, numbers, out_of_bag, advance)
        link, weights = SHARES if data.n_classes else IDENTITY, np.ones(len(members))
        joined = fitter.join(members, len(members))
        ensemble = Ensemble(data.schema, data.classes, joined, weights, np.zeros(n_outputs), link)
        facts = {"draws": draws, "mixed_draws": not same_draws}
        if out_of_bag:
            facts |= self._judge(ensemble, out_of_bag.scores(), data, len(np.asarray(y)))
        self._fitted, self._facts = ensemble, facts
        return self

    def _weighed(self, data: Training) -> Training:
        return data

    def _sampler(self, data: Training, seed: int) -> Sampler:
        raise NotImplementedError

    def _count_draws(self, data: Training, method: str) -> int:
        n_rows, asked = len(data.y), self.max_samples
        total = n_rows if data.weights is None or method != BOOTSTRAP else data.weights.sum()
        n_draws = (
            n_rows if asked is None else int(asked) if is_position(asked) else max(1, int(asked * total))
        )
        most = 2**53 if method == BOOTSTRAP else n_rows
        if n_draws > most:
            raise ValueError(
                f"max_samples={asked} asks for {n_draws:,} rows, and at most {most:,} can be drawn"
            )
        return n_draws

    def _earlier_members(self, data: Training) -> list[Any]:
        if not (self.warm_start and self.__sklearn_is_fitted__()):
            return []
        old, n_members = self._ensemble, len(self)
        if self.n_estimators < n_members:
            raise ValueError(
                f"n_estimators={self.n_estimators} must be at least the {n_members} already fitted"
            )
        if self.n_estimators == n_members:
            warnings.warn(
                "Warm-start fitting without increasing n_estimators fits no new members", stacklevel=3
            )
        alike = all(
            getattr(old.schema, part) == getattr(data.schema, part)
            for part in ("names", "kinds", "categories")
        )
        if not (alike and np.array_equal(np.asarray(old.classes), np.asarray(data.classes))):
            raise ValueError("warm_start needs the columns, categories and classes of the earlier fit")
        check_same_learners(old, data)
        if isinstance(old.members, ForeignMembers):
            return [voter._replace(weight=1.0) for voter in old.members]
        return [undivided(old.members[k], n_members, classify=bool(data.n_classes)) for k in range(n_members)]

    def _judge(self, ensemble: Ensemble, scores: np.ndarray, data: Training, n_given: int) -> dict[str, Any]:
        judged = ~np.isnan(scores[:, 0])
        if not judged.all():
            message = f"{np.count_nonzero(~judged):,} rows were in every bag, so oob_score_ leaves them out"
            warnings.warn(f"{message}. More members would give them out-of-bag estimates.", stacklevel=3)
        truth = (data.y if data.classes is None else data.classes[data.y])[judged]
        metric = self.oob_score if callable(self.oob_score) else accuracy_score if data.n_classes else _r2
        score = float(metric(truth, ensemble.predictions(scores[judged]))) if judged.any() else np.nan
        every_row = np.full((n_given, scores.shape[1]), np.nan)
        every_row[slice(None) if data.kept is None else data.kept] = scores
        return {"oob_score": np.array([score]), "oob_scores": every_row}

    def _check_facts(self) -> None:
        draws, n_outputs = self._facts["draws"], len(self._ensemble.baseline)
        require(
            self._ensemble.link in (SHARES, IDENTITY) and self._ensemble.members_a_round == 1,
            "it is no average",
        )
        require(
            set(draws) == {*_SAVED_DRAWS, "kept", "checksum", "stream"}
            and draws["method"] in (BOOTSTRAP, PASTING, WAGGING),
            "bad draws",
        )
        check_leaves(self._ensemble, self._ensemble.classes)
        require(isinstance(draws["stream"], int), "bad stream")
        most = {"seed": 2**32, "n_rows": limits.MOST_ROWS, "n_draws": 2**53, "n_columns": self.n_features_in_}
        for name in most:
            require(integer(name != "seed", most[name]).accepts(draws[name]), f"bad {name}")
        require(
            FLAG.accepts(draws["replace_columns"]) and FLAG.accepts(self._facts["mixed_draws"]), "bad draws"
        )
        for name, dtype in ("weights", "f8"), ("kept", "i8"):
            if draws[name] is not None:
                values = checked_array(draws[name], name, dtype, 1)
                require(len(values) == draws["n_rows"] and values.min() >= 0, f"bad {name}")
        if {"oob_score", "oob_scores"} & set(self._facts):
            score = checked_array(self._facts["oob_score"], "oob_score", "f8", 1, finite=False)
            scores = checked_array(self._facts["oob_scores"], "oob_scores", "f8", 2, finite=False)
            require(len(score) == 1 and scores.shape[1] == n_outputs, "bad out-of-bag scores")

    def _can_replay(self) -> bool:
        return not self._fact("mixed_draws") and self._facts["draws"]["stream"] == stream_checksum()

    def _replayed_sampler(self) -> Sampler:
        if not self._can_replay():
            raise AttributeError(
                "The draws cannot be replayed: a warm start changed the rows or the sampling, "
                "or the model was fitted with a NumPy that draws differently"
            )
        saved = {name: self._facts["draws"][name] for name in _SAVED_DRAWS}
        return Sampler(n_features=self.n_features_in_, **saved)

    @property
    def estimators_(self) -> Sequence[Any]:
        sampler = self._replayed_sampler() if self._can_replay() else None
        return BaggedMembers(self._ensemble, len(self), sampler)

    @property
    def estimators_samples_(self) -> Sequence[np.ndarray]:
        """The rows that each member drew, as often as it drew them."""
        return DrawnRows(self._replayed_sampler(), len(self), self._facts["draws"]["kept"])

    @property
    def oob_score_(self) -> float:
        return float(self._fact("oob_score")[0])


class AveragedClassifier(EnsembleClassifier, Averaged):
    @property
    def oob_decision_function_(self) -> np.ndarray:
        return self._ensemble.probabilities(self._fact("oob_scores"))


class AveragedRegressor(RegressorMixin, Averaged):
    @property
    def oob_prediction_(self) -> np.ndarray:
        return self._fact("oob_scores")[:, 0]


def _r2(truth: np.ndarray, predicted: np.ndarray) -> float:
    scale = np.abs(truth).max() or 1.0  # else the squares of tiny or huge targets are lost
    return float(r2_score(truth / scale, predicted / scale))
