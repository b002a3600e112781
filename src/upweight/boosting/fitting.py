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
    watchers: list[Watcher]  # beside the validation
    run: Run = field(default_factory=Run)

    @property
    def held_rows(self) -> Rows:
        assert self.validation
        return self.validation.rows

    def resume(self, finished: Sequence[Round]) -> None:
        """Bring the rows to where the rounds of an earlier fit left them."""
        for each in finished:
            reasons = [self.booster.replay(each)]
            self.run.rounds.append(each)
            reasons += [watcher(self.run.rounds) for watcher in self._judges()]
            self.run.stop_reason = next(filter(None, reasons), ALL_ROUNDS)

    def advance(self, n_rounds: int, onlookers: Sequence[Watcher] = ()) -> None:
        """Add rounds until there are `n_rounds`, unless the fit has stopped."""
        self._boost(n_rounds, [*self._judges(), *onlookers])

    def advance_unjudged(self, n_rounds: int, onlookers: Sequence[Watcher] = ()) -> list[Round]:
        """As `advance`, but the validation rows only get their scores, all at once. Returns the new rounds.

        Judging a round costs more than fitting a stump.
        """
        assert self.validation
        n_before = len(self.run.rounds)
        self._boost(n_rounds, [*self.watchers, *onlookers])
        if added := self.run.rounds[n_before:]:
            self.validation.take_in(added)
        return added

    def _judges(self) -> list[Watcher]:
        return [self.validation, *self.watchers] if self.validation else self.watchers

    def _boost(self, n_rounds: int, watchers: Sequence[Watcher]) -> None:
        if self.run.stop_reason == ALL_ROUNDS:
            boost(self.booster, self.run, n_rounds, self.seed, watchers)
