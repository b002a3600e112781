"""What looks on while the loop runs."""

import contextlib
from collections.abc import Callable, Iterator, Sequence

from upweight.boosting.loop import TARGET_ERROR, Round, Watcher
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


def show_progress(advance: Callable[[int], None]) -> Watcher:
    def watch(rounds: Sequence[Round]) -> None:
        advance(len(rounds))

    return watch
