"""Results on standard output: lines for people as they come or, with --json, one document at the end."""

import json
import sys
import unicodedata
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from upweight.cli.choices import flag
from upweight.explain.display import plain
from upweight.explain.words import counted

_MARGIN = 10
_METRICS = {"r2": "R²", "rmse": "RMSE", "mae": "MAE"}
_KINDS = {"number": "numeric", "category": "categorical", "date": "date", "time": "time of day"}


def printable(text: str) -> str:
    """With control characters spelled out, so that a file's text cannot command the terminal."""
    return "".join(repr(c)[1:-1] if c != "\n" and unicodedata.category(c) == "Cc" else c for c in text)


class Display:
    def __init__(self, as_json: bool) -> None:
        self._as_json = as_json
        self._document: dict[str, Any] = {}
        self._console = Console(highlight=False, markup=False, emoji=False, quiet=as_json)
        if not sys.stdout.isatty():
            self._console.width = max(self._console.width, 120)

    def finish(self) -> None:
        if self._as_json:
            print(json.dumps(plain(self._document), indent=2, default=str))

    def add(self, **fields: Any) -> None:
        self._document |= fields

    def line(self, title: str, text: str, style: str = "bold cyan") -> None:
        grid = Table.grid()
        grid.add_column(width=_MARGIN, style=style)
        grid.add_column(overflow="fold")
        grid.add_row(title, Text(printable(text)))
        self._print_trimmed(grid)

    def progress(self, text: str) -> None:
        if sys.stderr.isatty():
            Console(stderr=True).print(Text(" " * _MARGIN + text + "...", "dim"))

    def notes(self, notes: list[str]) -> None:
        for note in notes:
            self.line("Note", note, "bold yellow")

    def read(self, read: dict[str, Any]) -> None:
        """What a training file held."""
        self.add(data=read)
        size = f"{counted(read['rows'], 'row')}, {counted(read['columns'], 'column')}"
        self.line("Read", f"{read['file']}: {size} ({read['format']})")
        if counts := read.get("classes"):
            shares = [f"{label} {count:,}" for label, count in list(counts.items())[:6]]
            about = f"{len(counts):,} classes ({', '.join(shares)}{', ...' * (len(counts) > 6)})"
        else:
            about = "from {:,.6g} to {:,.6g}".format(*read["range"])
        self.line("Target", f"{read['target']}: {read['task']}, {about}")
        kinds = ", ".join(f"{count:,} {_KINDS[kind]}" for kind, count in read["kinds"].items())
        self.line("Features", kinds + (f"; {counted(read['gaps'], 'gap')}" if read["gaps"] else ""))
        if read["weight"]:
            self.line("Weight", read["weight"])
        if read["left_out"]:
            reasons = ", ".join(f"{name} ({reason})" for name, reason in read["left_out"].items())
            self.line(
                "Left out", reasons + "; --use keeps one" * (set(read["left_out"].values()) != {"--drop"})
            )
        self.notes(read["notes"])

    def model(self, account: dict[str, Any]) -> None:
        self.add(model=account)
        learner = "" if account["estimator"] == "tree" else f" of {account['estimator']}"
        size = counted(account["rounds"], "round")
        self.line("Model", f"{account['class']}, {size}{learner}, in {account['seconds']:.1f} s")
        for title in ("given", "chosen"):
            shown = {name: value for name, value in account[title].items() if _says_something(name, value)}
            if flags := [_as_flag(name, value) for name, value in shown.items()]:
                self.line(title.capitalize(), " ".join(flags))
        if top := account.get("top_features"):
            self.line("Leans on", ", ".join(f"{name} {share:.0%}" for name, share in top.items()))
        self.notes(account["notes"])

    def held_out(self, score: dict[str, Any] | None) -> None:
        self.add(held_out=score)
        if score:
            self.line("Score", f"on {score['rows']:,} held-out rows, which neither tuning nor fitting saw")
            self._scores(score)

    def labelled(self, read: dict[str, Any]) -> None:
        """What a file for a fitted model held."""
        self.add(data=read)
        self.line("Read", f"{read['file']}: {counted(read['rows'], 'row')}")
        self.notes(read["notes"])

    def evaluated(self, score: dict[str, Any]) -> None:
        self.add(**score)
        self.line("Score", f"on {counted(score['rows'], 'row')}")
        self._scores(score)

    def predicted(self, done: dict[str, Any], output: Path | None) -> None:
        if output is None:  # standard output holds the predictions
            sys.stderr.writelines(f"Note: {printable(note)}\n" for note in done["notes"])
            return
        self.add(**done)
        self.line("Predicted", counted(done["rows"], "row"))
        self.notes(done["notes"])
        self.saved(output)

    def _scores(self, score: dict[str, Any]) -> None:
        table = Table(box=None, header_style="dim", pad_edge=False)
        table.add_column()
        table.add_column("model", justify="right", style="bold green")
        table.add_column("commonest class" if "accuracy" in score["scores"] else "the mean", justify="right")
        for name, value in score["scores"].items():
            figures = (_as_figure(name, each) for each in (value, score["baseline"][name]))
            table.add_row(_METRICS.get(name, name.replace("_", " ")), *figures)
        self._print_trimmed(Padding.indent(table, _MARGIN))

    def result(self, result: Any, key: str | None = None) -> None:
        """One of the library's results, which render themselves."""
        if self._as_json:
            self.add(**({key: result.to_dict()} if key else result.to_dict()))
        else:
            print(printable(str(result)))

    def saved(self, path: Path | None) -> None:
        self.add(output=path and str(path))
        self.line("Saved", str(path) if path else "nothing: add -o FILE to keep the model")

    def _print_trimmed(self, renderable: Any) -> None:
        for segments in self._console.render_lines(renderable, pad=False):
            text = Text.assemble(*((segment.text, segment.style or "") for segment in segments))
            text.rstrip()
            self._console.print(text)


def _says_something(name: str, value: Any) -> bool:
    return name == "max_depth" or not (value is None or (name == "subsample" and value == 1))


def _as_flag(name: str, value: Any) -> str:
    return flag(name) if value is True else f"{flag(name)}={str(value).lower()}"


def _as_figure(name: str, value: float | None) -> str:
    if value is None:
        return "-"
    if "accuracy" in name:
        return f"{value:.2%}"
    if abs(value) >= 1000:
        return f"{value:,.0f}"
    return f"{value:.3f}" if name in ("r2", "log_loss") else f"{value:#.4g}"
