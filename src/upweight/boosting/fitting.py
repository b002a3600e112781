"""A boosting fit in progress."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from upweight.boosting.loop import ALL_ROUNDS, Booster, Round, Run, Watcher, boost
from upweight.boosting.validation import Validation
from upweight.rows.protocol import Rows


@dataclass
class Fitting:
    """It can be advanced in instalments, and `validation.curves` read between them."""

    rows: Rows
    booster: Booster
    seed: int
    validation: Validation | None
    watchers: list[Watcher]  # the validation among them
    run: Run = field(default_factory=Run)

    def resume(self, finished: Sequence[Round]) -> None:
        """Bring the rows to where the rounds of an earlier fit left them."""
        for each in finished:
            reasons = [self.booster.replay(each)]
            self.run.rounds.append(each)
            reasons += [watcher(self.run.rounds) for watcher in self.watchers]
            self.run.stop_reason = next(filter(None, reasons), ALL_ROUNDS)

    def advance(self, n_rounds: int, onlookers: Sequence[Watcher] = ()) -> None:
        """Add rounds until there are `n_rounds`, unless the fit has stopped."""
        if self.run.stop_reason == ALL_ROUNDS:
            boost(self.booster, self.run, n_rounds, self.seed, [*self.watchers, *onlookers])
