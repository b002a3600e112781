"""The verbs. Each imports what it needs when it runs, so that help is instant."""

import atexit
import gc
import io
import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

import upweight
from upweight.cli import flags
from upweight.cli.choices import ColumnChoices, ModelChoices
from upweight.cli.flags import column_flags, model_flags, reading_flags, with_flags
from upweight.cli.reading.options import ReadOptions
from upweight.cli.running import importing, running

app = typer.Typer(
    help="From a file of data to a strong model. Start with: upweight fit DATA --target COLUMN -o MODEL",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode="rich",
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _output(text: str) -> Any:
    return typer.Option("--output", "-o", help=text, metavar="FILE", show_default=False, readable=False)


Data = Annotated[
    str, typer.Argument(help="CSV or other text, Parquet, xlsx, ARFF or LIBSVM; - for standard input.")
]
Model = Annotated[Path, typer.Argument(help="A model file, from `upweight fit -o` or `model.save`.")]
Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]


def _show_version(asked: bool) -> None:
    if asked:
        print(f"upweight {upweight.__version__}")
        raise typer.Exit


@app.callback()
def _program(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    pass


def _load(model: Path) -> Any:
    with importing():
        return upweight.load(model)


def _file_or_none(output: Path | None) -> Path | None:
    return None if str(output) == "-" else output


@app.command()
@with_flags(columns=column_flags, choices=model_flags, options=reading_flags)
def fit(
    data: Data,
    columns: ColumnChoices,
    choices: ModelChoices,
    options: ReadOptions,
    output: Annotated[Path | None, _output("Where to save the model.")] = None,
    score: Annotated[bool, typer.Option(help="Score on held-out rows before the fit to all rows.")] = True,
    trace: Annotated[bool, typer.Option("--trace", help="Show each round of AdaBoost, untuned.")] = False,
    scheduler: Annotated[
        str | None,
        typer.Option(
            help="Fit on a Dask cluster, or on local. DATA is then Parquet files, such as 'parts/*.parquet'.",
            metavar="ADDRESS",
        ),
    ] = None,
    as_json: Json = False,
) -> None:
    """Tune and fit a model, and score it on held-out rows. A parameter that you give is held fixed."""
    if str(output) == "-":
        raise typer.BadParameter("a model needs a file, not standard output", param_hint="--output")
    if trace and choices.ensemble != "adaboost":
        raise typer.BadParameter("only AdaBoost has a trace", param_hint="--trace")
    if trace and scheduler:
        raise typer.BadParameter("a trace needs the rows on one machine", param_hint="--trace")
    with running(as_json, output, data) as display:
        if scheduler:
            from upweight.cli import cluster

            cluster.fit(data, scheduler, columns, choices, options, display, output=output, held_out=score)
            return
        with importing():
            from upweight.cli.training_file import read_training
        rows, recipe = read_training(data, columns, options)
        display.read(rows.summary)
        with importing():
            from upweight.cli import fitting

        choices = replace(choices, tune=choices.tune and not trace)
        fitting.fit(rows, recipe, choices, display, output=output, held_out=score, trace=trace)


@app.command()
@with_flags(options=reading_flags)
def predict(
    model: Model,
    data: Data,
    options: ReadOptions,
    output: Annotated[
        Path | None, _output(".csv, .tsv, .json or .parquet; by default standard output.")
    ] = None,
    keep: Annotated[
        list[str] | None, typer.Option(help="Columns to carry through, such as an id.", metavar="COLS")
    ] = None,
    as_json: Json = False,
) -> None:
    """Write each row's prediction and class probabilities, in the file's order."""
    if options.skip_bad_rows:
        raise typer.BadParameter(
            "predict keeps every row, so correct the bad ones", param_hint="--skip-bad-rows"
        )
    output = _file_or_none(output)
    with running(as_json and output is not None, output, model, data) as display:
        with importing():
            from upweight.cli import predicting
            from upweight.cli.fitted import Fitted

            fitted = Fitted.load(model).narrowed()
        done = predicting.predict(fitted, data, options, keep or (), output, as_json)
        display.predicted(done, output)


@app.command()
@with_flags(options=reading_flags)
def evaluate(
    model: Model,
    data: Data,
    options: ReadOptions,
    target: flags.Target = None,
    sample_weight: flags.Weight = None,
    as_json: Json = False,
) -> None:
    """Score a model on labelled rows. The target is the one it was fitted to, unless given."""
    with running(as_json) as display:
        with importing():
            from upweight.cli import scoring
            from upweight.cli.fitted import Fitted
            from upweight.cli.labelled_file import read_labelled

            fitted = Fitted.load(model).narrowed()
        rows = read_labelled(fitted, data, target, sample_weight, options)
        display.labelled(rows.summary)
        display.evaluated(
            scoring.judged(scoring.guesses(fitted, rows), scoring.trivial_guesses(rows, rows), rows)
        )


@app.command()
def describe(model: Model, as_json: Json = False) -> None:
    """Show what a model is and what it leans on; for stumps, its points scorecard."""
    with running(as_json) as display:
        display.result(upweight.describe(_load(model)))


@app.command()
@with_flags(options=reading_flags)
def report(
    model: Model,
    data: Data,
    options: ReadOptions,
    output: Annotated[Path | None, _output("The page; by default the model's name with .html.")] = None,
    target: flags.Target = None,
    as_json: Json = False,
) -> None:
    """Write one HTML page about a model on labelled rows. It works offline."""
    path = output or model.with_name(f"{model.stem}.html")
    if output is None and path.exists():
        raise typer.BadParameter(
            f"{path} exists: name it to replace it, or name another", param_hint="--output"
        )
    if str(output) == "-":
        raise typer.BadParameter("a report needs a file, not standard output", param_hint="--output")
    with running(as_json, path, model, data) as display:
        with importing():
            from upweight.cli.fitted import Fitted
            from upweight.cli.labelled_file import read_labelled

            fitted = upweight.load(model)
        rows = read_labelled(Fitted.of(fitted), data, target, None, options)
        display.labelled(rows.summary)
        page = upweight.report(fitted, rows.X, rows.y)
        page.save(path)
        display.result(page, "report")
        display.saved(path)


@app.command()
@with_flags(columns=column_flags, options=reading_flags)
def compare(
    data: Data,
    columns: ColumnChoices,
    options: ReadOptions,
    n_estimators: flags.Rounds = None,
    cv: flags.Folds = None,
    scoring: flags.Scoring = None,
    random_state: flags.Seed = 0,
    n_jobs: flags.Jobs = None,
    as_json: Json = False,
) -> None:
    """Cross-validate every ensemble that suits the task, on the same folds."""
    given: dict[str, Any] = {"n_estimators": n_estimators, "cv": cv, "scoring": scoring, "n_jobs": n_jobs}
    given = {name: value for name, value in given.items() if value is not None}
    with running(as_json) as display:
        with importing():
            from upweight.cli.models import check_scoring
            from upweight.cli.training_file import read_training
            from upweight.estimators import comparison

        rows, _ = read_training(data, columns, options)
        display.read(rows.summary)
        check_scoring(scoring, rows.summary)
        given |= {"sample_weight": rows.weights, "task": rows.task, "verbose": int(sys.stderr.isatty())}
        table = comparison.compare(rows.X, rows.y, random_state=random_state, **given)
        display.result(table, "comparison")


@app.command()
def export(
    model: Model,
    output: Annotated[Path | None, _output(".onnx or .c; by default standard output.")] = None,
    format: Annotated[
        Literal["onnx", "c"] | None, typer.Option(help="By default the output's name decides.")
    ] = None,
    prefix: Annotated[str, typer.Option(help="Starts every name in the C file.")] = "model",
    as_json: Json = False,
) -> None:
    """Write a model as ONNX, or as one C file that needs no library."""
    output = _file_or_none(output)
    kind = format or {".onnx": "onnx", ".c": "c", ".h": "c"}.get(output.suffix.lower() if output else "")
    if kind is None:
        raise typer.BadParameter(
            "give onnx or c, or -o with a name that ends in .onnx or .c", param_hint="--format"
        )
    if output is None and (as_json or (kind == "onnx" and sys.stdout.isatty())):
        raise typer.BadParameter("name the file to write", param_hint="--output")
    with running(as_json, output, model) as display:
        from upweight.cli.output import writing

        fitted = _load(model)
        content = (
            upweight.to_c(fitted, prefix).encode()
            if kind == "c"
            else upweight.to_onnx(fitted).SerializeToString()
        )
        with writing(output) as file:
            file.write(content)
        if output:
            display.add(format=kind, bytes=len(content))
            display.saved(output)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a terminal may lack a label's script
    atexit.register(gc.freeze)  # spares the search for garbage at exit
    app(prog_name="upweight")
