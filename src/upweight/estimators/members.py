"""`estimators_`: a model's members as estimators, each built when it is asked for."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from upweight.compiled.team import Team
from upweight.data.matrix import Matrix
from upweight.io.checks import require
from upweight.model.ensemble import Ensemble, count_outputs
from upweight.model.foreign import ForeignVoter
from upweight.model.forest import Forest, VotingTree
from upweight.model.walk import find_nodes


def end_nodes(forest: Forest, X: Matrix, n_jobs: int | None) -> np.ndarray:
    """(rows, trees): the node at which each row ends, numbered as in `estimators_`."""
    with Team(n_jobs) as team:
        return np.column_stack([find_nodes(forest[k].tree, X, team) for k in range(len(forest))])


class TreeMember:
    """A tree that scikit-learn's cannot express, such as one that splits categories."""

    def __init__(self, ensemble: Ensemble, member: VotingTree, outputs: np.ndarray) -> None:
        self._schema, self._tree, self._outputs = ensemble.schema, member.tree, outputs

    def predict(self, X: Any) -> np.ndarray:
        nodes = find_nodes(self._tree, self._schema.encode(X), Team())
        return self._outputs[self._tree.nodes["child"][nodes]]


def check_leaves(ensemble: Ensemble, classes: np.ndarray | None) -> None:
    """Raise ValueError unless trees just read from a file are what `Members` takes them for."""
    if isinstance(forest := ensemble.members, Forest):
        n_sums, n_values = (3, 1) if classes is None else (max(2, len(classes)), count_outputs(len(classes)))
        require(
            forest.sums.shape[1] == n_sums and forest.values.shape[1] in (1, n_values),
            "the leaves do not suit the kind of model",
        )


class Members(Sequence[Any]):
    """`classes` are those that the trees' leaves sum, or None if the trees fitted a numeric target."""

    def __init__(self, ensemble: Ensemble, classes: np.ndarray | None) -> None:
        self._ensemble, self._classes = ensemble, classes

    def __len__(self) -> int:
        return len(self._ensemble.members)

    def __repr__(self) -> str:
        return f"<{len(self)} fitted members>"

    def __getitem__(self, index: Any) -> Any:
        chosen = range(len(self))[index]
        return [self._build(each) for each in chosen] if isinstance(chosen, range) else self._build(chosen)

    def _build(self, index: int) -> Any:
        ensemble, member, classes = self._ensemble, self._ensemble.members[index], self._classes
        if isinstance(member, ForeignVoter):
            return member.estimator
        said, expressible = member.values[:, 0], not member.tree.sets.size
        if classes is not None:
            if member.values.shape[1] > 1:
                said = member.values.argmax(axis=1)
            else:
                said = member.columns if len(classes) > 2 else (said > 0).astype(int)
            # A scikit-learn leaf predicts its heaviest class; a textbook stump's need not.
            voted, heaviest = member.sums[np.arange(len(said)), said], member.sums.max(axis=1)
            expressible &= bool(((voted >= heaviest * (1 - 1e-9)) & (heaviest > 0)).all())
        if expressible:
            from upweight.model.sklearn_tree import as_sklearn_tree  # sklearn.tree is slow to import

            return as_sklearn_tree(member, ensemble.schema, classes, said)
        outputs = said if classes is None else classes.take(said, mode="clip")  # there may be only one
        return TreeMember(ensemble, member, outputs)


class Indexable:
    """An ensemble that reads as the sequence of its `estimators_`."""

    @property
    def estimators_(self) -> Any:
        raise NotImplementedError

    def __bool__(self) -> bool:
        return True  # else Python would ask `len`, which needs a fit

    def __getitem__(self, index: Any) -> Any:
        return self.estimators_[index]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.estimators_)
