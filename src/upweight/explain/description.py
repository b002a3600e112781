"""A fitted model in a few lines, with its scorecard if it has one."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from upweight.explain.attributes import final_estimator, importances_of
from upweight.explain.display import Result, Table, plain
from upweight.explain.expectation import Flow
from upweight.explain.shapes import Shapes, has_shapes, shapes_of
from upweight.explain.words import counted, listed, number
from upweight.model.ensemble import MULTILABEL, SHARES, Ensemble, ensemble_of
from upweight.model.forest import LEAF, Forest

_TOP_FEATURES = 20
_MOST_SCORECARD_CELLS = 1_000_000


@dataclass(frozen=True, eq=False, repr=False)
class Description(Result):
    model: str
    parameters: dict[str, Any]  # those that differ from the defaults
    classes: np.ndarray | None
    features: tuple[str, ...]
    n_rounds: int
    members: str
    stop_reason: str | None
    importances: dict[str, float]  # largest first; none of 0
    scorecard: Shapes | None
    _ensemble: Ensemble

    def to_dict(self) -> dict[str, Any]:
        facts = {name: value for name, value in vars(self).items() if name != "_ensemble"}
        return plain(facts | {"scorecard": None if self.scorecard is None else self.scorecard.to_dict()})

    def summary(self) -> Table:
        kinds = self._ensemble.schema.kinds
        of_each = ", ".join(f"{kind}: {kinds.count(kind):,}" for kind in dict.fromkeys(kinds))
        names = "" if self.classes is None else listed(list(map(str, self.classes)), 12)
        facts = {
            "parameters": ", ".join(f"{name}={value!r}" for name, value in self.parameters.items())
            or "the defaults",
            "labels" if self._ensemble.link == MULTILABEL else "classes": names,
            "features": f"{len(kinds):,} ({of_each})",
            "members": self.members,
            "stopped by": (self.stop_reason or "").replace("_", " ").replace("n estimators", "n_estimators"),
        }
        return Table(
            self.model, (), [(name, " ".join(fact.split())) for name, fact in facts.items() if fact], "<<"
        )

    def tables(self) -> list[Table]:
        tables = [self.summary()]
        if self.importances:
            rows = [(name, f"{share:.1%}") for name, share in self.importances.items()]
            notes = [f"{counted(len(rows), 'feature')} in use."] if len(rows) > _TOP_FEATURES else []
            tables.append(
                Table("Importance", ("feature", "share of gain"), rows[:_TOP_FEATURES], "<>", notes)
            )
        if self.scorecard is not None:
            (card,) = self.scorecard.tables()
            tables.append(card._replace(notes=[*card.notes, *_how_to_read(self._ensemble, self.scorecard)]))
        return tables


def _how_to_read(ensemble: Ensemble, card: Shapes) -> list[str]:
    if ensemble.classes is None or len(ensemble.classes) < 2:
        return []
    if ensemble.link == MULTILABEL:
        return ["A label applies if its total is above 0."]
    if card.outputs:
        return ["The class with the highest total wins."]
    first, second = ensemble.classes
    if ensemble.link == SHARES:
        return [f"A total above 0.5 means {second}; otherwise {first}."]
    steepness = number(ensemble.sharpness() / ensemble.decision_line()[0])
    return [
        f"A total above 0 means {second}; otherwise {first}.",
        f"The probability of {second} is 1 / (1 + exp(-{steepness} * total)).",
    ]


def _members(ensemble: Ensemble) -> str:
    members = ensemble.members
    rounds = f" in {counted(ensemble.n_rounds, 'round')}" if ensemble.members_a_round > 1 else ""
    if not isinstance(members, Forest):
        return f"{len(members):,} of {type(members[0].estimator).__name__}{rounds}"
    depth, n_leaves = int(Flow.of(members).depths.max()), int((members.nodes["feature"] == LEAF).sum())
    if depth <= 1:
        return counted(len(members), "stump") + rounds
    return f"{counted(len(members), 'tree')}{rounds}, at most {depth} deep, with {n_leaves:,} leaves in all"


def _changed_parameters(estimator: Any) -> dict[str, Any]:
    defaults = type(estimator)().get_params(deep=False)
    given = estimator.get_params(deep=False)
    return {name: value for name, value in given.items() if repr(value) != repr(defaults[name])}


def describe(model: Any) -> Description:
    """What a model is, which features it leans on and, if it is made of stumps, its points scorecard."""
    ensemble, estimator = ensemble_of(model), final_estimator(model)
    return Description(
        model=type(model).__name__,
        parameters=_changed_parameters(estimator),
        classes=ensemble.classes,
        features=ensemble.schema.labels,
        n_rounds=ensemble.n_rounds,
        members=_members(ensemble),
        stop_reason=getattr(estimator, "stop_reason_", None),
        importances=importances_of(model),
        scorecard=shapes_of(ensemble) if has_shapes(ensemble, _MOST_SCORECARD_CELLS) else None,
        _ensemble=ensemble,
    )
