"""What a round asks of its base learner."""

from typing import Any, NamedTuple, Protocol

import numpy as np


class Fitted(NamedTuple):
    tree: Any  # a Tree; or, from another library's learner, a ForeignVoter
    sums: np.ndarray  # a row for each leaf: the mass of each class, or the sums of w, wy and wy²
    verdicts: np.ndarray | None = None  # the class that each leaf predicts, if not its heaviest


class Learner(Protocol):
    def fit(self, seed: int) -> Fitted:
        """Fit the learner's rows as they are now weighted, and leave each row in its leaf."""
