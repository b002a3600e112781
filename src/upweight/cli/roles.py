"""What each column is for: the roles that flags give, and the columns that cannot be learned from."""

import re
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pyarrow.compute as pc

from upweight.cli.choices import REGRESSION, ColumnChoices
from upweight.cli.reading.cells import filled, sample
from upweight.cli.reading.columns import CATEGORY, NUMBER, Cells, Reading
from upweight.cli.reading.names import Names, listing, positional_name
from upweight.data.limits import MOST_CATEGORIES

_FEW = 20
_ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uuid|guid)$|^id[\W_]|"
    r"^(index|row_?(number|num)?|no\.?|#|unnamed: 0|__index_level_0__)$)"
    r"|[a-z](Id|ID)$|编号|序号"
)


@dataclass(frozen=True)
class Roles:
    """What the flags say of the columns, under the file's own names."""

    columns: list[str]
    target: str
    weight: str | None
    dropped: list[str]
    used: set[str]  # however they look
    kinds: dict[str, str]

    @classmethod
    def find(cls, columns: list[str], choices: ColumnChoices, default_target: str | None = None) -> Self:
        names = Names(columns)
        if (wanted := choices.target or default_target) is None:
            raise ValueError(f"Give --target, the column to predict: one of {listing(columns, 40)}")
        target = names.find(wanted, "--target")
        weight = names.find(choices.weight, "--sample-weight") if choices.weight else None
        if weight == target:
            raise ValueError(f"{target!r} cannot be both the target and the weight")
        kinds = dict.fromkeys(names.find_all(choices.numeric, "--numeric-features"), NUMBER)
        kinds |= dict.fromkeys(names.find_all(choices.categorical, "--categorical-features"), CATEGORY)
        used = {*names.find_all(choices.use, "--use"), *kinds}
        return cls(columns, target, weight, names.find_all(choices.drop, "--drop"), used, kinds)

    @property
    def candidates(self) -> list[str]:
        """The columns that may become features."""
        others = {self.target, self.weight, *self.dropped}
        return [name for name in self.columns if name not in others]

    def read(self, cells: Cells, text_is_typed: bool) -> tuple[Reading, Any]:
        if kind := self.kinds.get(cells.name):
            return Reading(kind), cells.read(Reading(kind))
        return cells.infer(text_is_typed=text_is_typed)

    def read_target(self, cells: Cells, text_is_typed: bool, task: str | None) -> tuple[Reading, Any]:
        reading, values = self.read(cells, text_is_typed)
        if reading.kind == CATEGORY and task == REGRESSION:
            return Reading(NUMBER), cells.read(Reading(NUMBER))
        if reading.kind not in (NUMBER, CATEGORY):
            raise ValueError(
                f"The target, {self.target!r}, holds {reading.kind}s. It must hold labels or numbers"
            )
        return reading, values

    def reason_to_leave_out(self, name: str, kind: str, values: Any, has_header: bool = True) -> str | None:
        if name in self.used:
            return None
        is_first = name == self.columns[0] and len(self.candidates) > 1
        return _reason_to_leave_out(name, kind, values, is_first, has_header)

    def features(self, reasons: dict[str, str | None]) -> tuple[list[str], dict[str, str]]:
        """The candidates for which there is no reason to leave them out; and the others, with why."""
        left_out = dict.fromkeys(self.dropped, "--drop") | {name: why for name, why in reasons.items() if why}
        if not (kept := [name for name in self.candidates if name not in left_out]):
            listed = ", ".join(f"{name!r} ({reason})" for name, reason in left_out.items())
            advice = f"Left out: {listed}; --use keeps one" if listed else "If it has more, give --separator"
            raise ValueError(f"There is no column to learn from beside the target. {advice}")
        return kept, left_out


def seldom_repeats(text: Any) -> bool:
    distinct, n = pc.count_distinct(text).as_py(), filled(text)
    return bool(distinct > MOST_CATEGORIES or (distinct > _FEW and 2 * distinct > n) or distinct == n >= 10)


def _reason_to_leave_out(name: str, kind: str, values: Any, is_first: bool, has_header: bool) -> str | None:
    if not filled(values):
        return "empty"
    if kind == CATEGORY and seldom_repeats(values):
        words = pc.mean(pc.count_substring(sample(values), " ")).as_py() + 1
        return "free text" if words >= 3 else "identifier"
    # pandas and R write their row numbers first, under no name, and shuffling or filtering keeps them.
    is_named_id = bool(_ID_NAME.search(name)) or (is_first and name == positional_name(0) and has_header)
    if kind != NUMBER or not (is_named_id or is_first):
        return None
    numbers = values.drop_null().to_numpy()
    if (numbers != np.floor(numbers)).any():
        return None
    if is_named_id:
        return "identifier" if len(np.unique(numbers)) > 0.9 * len(numbers) else None
    counts_rows = len(numbers) >= 15 and (np.diff(numbers) == 1).all()
    return "identifier" if counts_rows and (numbers[0] in (0, 1) or len(numbers) > 300) else None
