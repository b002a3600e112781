"""The verbs. Each imports what it needs when it runs, so that help is instant."""

import sys
import time
from pathlib import Path
from typing import Annotated, Any

import typer

import upweight

app = typer.Typer(help="AdaBoost on a CSV or Parquet file.", no_args_is_help=True, add_completion=False)

Data = Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="A CSV or Parquet file.")]
Model = Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="A file that `fit` saved.")]
Target = Annotated[str, typer.Option(help="The column to predict.")]


@app.command()
def fit(
    data: Data,
    target: Target,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="Where to save the model.")] = None,
    n_estimators: int = 50,
    learning_rate: float = 1.0,
    max_depth: int = 1,
    max_bins: int | None = None,
    random_state: int = 0,
) -> None:
    """Fit a model."""
    from upweight.cli.tables import pick_columns, read_table

    table, started = read_table(data), time.perf_counter()
    y = pick_columns(table, [target])[0]
    model = upweight.AdaBoostClassifier(
        n_estimators=n_estimators,
        learning_rate=learning_rate,
        max_depth=max_depth,
        max_bins=max_bins,
        random_state=random_state,
        verbose=sys.stderr.isatty(),
    ).fit(table.drop_columns(target), y)
    print(
        f"Fitted {model.n_estimators_} rounds to {len(table):,} rows in {time.perf_counter() - started:.2f} s"
    )
    print(f"Training accuracy {1 - model.history_['train_error'][-1]:.4f}")
    if output:
        model.save(output)


@app.command()
def predict(model: Model, data: Data, output: Annotated[Path, typer.Option("--output", "-o")]) -> None:
    """Write each row's prediction and class probabilities."""
    from upweight.cli.tables import write_table

    fitted, _, X = _open(model, data)
    shares = {
        f"probability_{label}": each
        for label, each in zip(fitted.classes_, fitted.predict_proba(X).T, strict=True)
    }
    write_table({"prediction": fitted.predict(X), **shares}, output)


@app.command()
def evaluate(model: Model, data: Data, target: Target) -> None:
    """Score a model on labelled rows."""
    from sklearn.metrics import log_loss

    from upweight.cli.tables import pick_columns

    fitted, table, X = _open(model, data)
    y = pick_columns(table, [target])[0].to_numpy()
    print(f"Accuracy {fitted.score(X, y):.4f}")
    print(f"Log loss {log_loss(y, fitted.predict_proba(X), labels=fitted.classes_):.4f}")


def _open(model: Path, data: Path) -> tuple[Any, Any, Any]:
    from upweight.cli.tables import pick_columns, read_table

    fitted, table = upweight.load(model), read_table(data)
    return fitted, table, pick_columns(table, list(fitted.feature_names_in_))


def main() -> None:
    try:
        app()
    except (ValueError, TypeError, OSError) as error:
        sys.exit(f"Error: {error}")
