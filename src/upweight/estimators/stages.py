"""Gradient boosting's `estimators_`: a table of trees, each built when it is asked for."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from upweight.estimators.members import Members
from upweight.model.ensemble import Ensemble
from upweight.model.forest import Forest


class Stages(Sequence[Any]):
    """Indexed like an array of (rounds, trees a round). A tree predicts its steps before shrinkage."""

    def __init__(self, ensemble: Ensemble) -> None:
        self._ensemble, self.shape = ensemble, (ensemble.n_rounds, ensemble.members_a_round)

    def __len__(self) -> int:
        return self.shape[0]

    def __repr__(self) -> str:
        return f"<{self.shape[0]} x {self.shape[1]} fitted trees>"

    def __getitem__(self, index: Any) -> Any:
        positions = np.arange(len(self._ensemble.members)).reshape(self.shape)[index]
        return np.frompyfunc(self._build, 1, 1)(positions)

    def _build(self, position: int) -> Any:
        member = self._ensemble.forest[position]
        rate = self._ensemble.round_weights[position // self.shape[1]]
        alone = Forest.of([member._replace(values=member.values / rate)])
        return Members(replace(self._ensemble, members=alone), None)[0]
