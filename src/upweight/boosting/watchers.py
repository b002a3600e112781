"""What looks on while the loop runs."""

import contextlib
from collections.abc import Callable, Iterator

from upweight.boosting.loop import TARGET_ERROR, Watcher
from upweight.rows.memory import MemoryRows
from upweight.rows.protocol import Rows


def stop_at_error(rows: Rows, target: float) -> Watcher:
    """Stop once the ensemble's training error is at most `target`."""
    allowed = target * rows.total(MemoryRows.user_weight) * (1 + 1e-12)
    return lambda rounds: TARGET_ERROR if rows.total(MemoryRows.wrong_weights, -1)[0] <= allowed else None


@contextlib.contextmanager
def progress_bar(title: str, total: int, shown: bool) -> Iterator[Callable[[int], None] | None]:
    """A bar on standard error. Gives a function that takes the number of steps done, or None if not shown."""
    if not shown:
        yield None
        return
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn, TimeRemainingColumn

    columns = (BarColumn(), MofNCompleteColumn(), TimeElapsedColumn(), TimeRemainingColumn())
    console = Console(stderr=True)  # a terminal's bar clears itself; a log keeps the last line
    with Progress(
        "{task.description}", *columns, console=console, redirect_stdout=False, transient=console.is_terminal
    ) as progress:
        task = progress.add_task(title, total=total)
        yield lambda done: progress.update(task, completed=done)


@contextlib.contextmanager
def round_counter(title: str, n_rounds: int, shown: bool) -> Iterator[list[Watcher]]:
    """A progress bar, as the watchers that move it."""
    with progress_bar(title, n_rounds, shown) as advance:
        yield [lambda rounds: advance(len(rounds))] if advance else []
