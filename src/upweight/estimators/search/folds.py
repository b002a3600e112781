"""From `cv` and `groups` to the rows that each trial fits, and those that judge it."""

from typing import Any

import numpy as np
from sklearn.model_selection import check_cv

from upweight.data.columns import is_missing, is_position
from upweight.data.training import Training

Fold = tuple[Training, Training]  # the rows to fit, and the rows held out

_ENOUGH_HELD_OUT = 2_000  # to tell candidates apart; folds are added until there are this many
_MOST_HELD_OUT = 50_000
FEW_ROWS = 300  # below this, scores are noisy: five folds, not three, and no early verdicts


def make_folds(cv: Any, data: Training, given: tuple[Any, Any, Any], seed: int) -> list[Fold]:
    """`given` is the user's X, y and groups. A splitter numbers their rows, those of weight 0 too."""
    X, y, groups = given
    n_rows, n_given = len(data.y), len(np.asarray(y))
    kept = np.arange(n_rows) if data.kept is None else data.kept
    if groups is not None and np.shape(groups) != (n_given,):
        raise ValueError(f"groups must have one entry for each of the {n_given} rows")
    if cv is not None and not is_position(cv):
        positions = np.full(n_given, -1)
        positions[kept] = range(n_rows)
        return _listed(data, positions, check_cv(cv).split(X, y, groups))
    if n_rows < 2:
        raise ValueError(f"Too few rows to cross-validate: n_samples = {n_rows}")
    usual = 5 if n_rows < FEW_ROWS else 3
    if groups is not None:
        folds = _by_group(data, np.asarray(groups)[kept], cv, usual, seed)
    elif cv is None and n_rows >= usual * _ENOUGH_HELD_OUT:
        return [data.hold_out(np.clip(n_rows / 5, _ENOUGH_HELD_OUT, _MOST_HELD_OUT) / n_rows, seed)]
    else:
        folds = data.folds(cv or min(usual, n_rows), seed)
    chosen, n_held = [], 0
    for fold in folds:
        chosen.append(fold)
        n_held += len(fold[1].y)
        if cv is None and n_held >= _ENOUGH_HELD_OUT:
            break
    return chosen


def _by_group(data: Training, groups: np.ndarray, n_folds: int | None, usual: int, seed: int) -> Any:
    from sklearn.model_selection import GroupKFold

    numbers: dict[Any, int] = {}
    codes = np.array([numbers.setdefault(group, len(numbers)) for group in groups.tolist()])
    if any(map(is_missing, numbers)):
        raise ValueError("groups has missing values")
    if len(numbers) < (n_folds or 2):
        raise ValueError(f"Too few groups for {n_folds or 2} folds: there are {len(numbers)}")
    splitter = GroupKFold(n_folds or min(usual, len(numbers)), shuffle=True, random_state=seed)
    return ((data.take(rest), data.take(held)) for rest, held in splitter.split(codes, groups=codes))


def _listed(data: Training, positions: np.ndarray, splits: Any) -> list[Fold]:
    folds = []
    for split in splits:
        try:
            rest, held = (rows[rows >= 0] for rows in (positions[np.asarray(side)] for side in split))
        except (IndexError, TypeError, ValueError) as error:
            raise ValueError(f"cv must give pairs of arrays of row numbers: {error}") from error
        if len(rest) and len(held):
            folds.append((data.take(rest), data.take(held)))
    if not folds:
        raise ValueError("cv gave no split with weighted rows on both sides")
    return folds
