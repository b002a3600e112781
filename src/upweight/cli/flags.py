"""The groups of flags that verbs share. Each is a function whose parameters are the flags."""

import codecs
import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any, Literal, get_args

import typer

from upweight.cli.choices import ColumnChoices, ModelChoices
from upweight.cli.reading.options import ReadOptions

FILE, COLUMNS, MODEL = "Reading the file (found from the file unless given)", "Columns", "Model"


def option(panel: str, text: str, *names: str, **settings: Any) -> Any:
    return typer.Option(*names, help=text, rich_help_panel=panel, show_default=False, **settings)


def with_flags(**groups: Callable[..., Any]) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a verb each group's flags, and pass it the group's result under the group's name."""

    def decorate(verb: Callable[..., None]) -> Callable[..., None]:
        members = {name: inspect.signature(group).parameters for name, group in groups.items()}

        @functools.wraps(verb)
        def command(**given: Any) -> None:
            made = {
                name: groups[name](**{each: given.pop(each) for each in members[name]}) for name in groups
            }
            verb(**given, **made)

        own = [each for each in inspect.signature(verb).parameters.values() if each.name not in groups]
        parameters = [*own, *(each for group in members.values() for each in group.values())]
        parameters = [each.replace(kind=each.KEYWORD_ONLY) for each in parameters]
        command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        command.__annotations__ = {each.name: each.annotation for each in parameters}
        return command

    return decorate


def reading_flags(
    format: Annotated[
        Literal["text", "parquet", "xlsx", "arff", "libsvm"] | None,
        option(FILE, "text, parquet, xlsx, arff or libsvm.", metavar="NAME"),
    ] = None,
    encoding: Annotated[str | None, option(FILE, "Such as utf-8, cp1252 or gbk.", metavar="NAME")] = None,
    separator: Annotated[str | None, option(FILE, "One character, or tab or space.", metavar="CHAR")] = None,
    header: Annotated[
        bool | None, option(FILE, "Whether a row names the columns.", "--header/--no-header")
    ] = None,
    skip_rows: Annotated[int | None, option(FILE, "Lines above the table.", min=0, metavar="N")] = None,
    sheet: Annotated[str | None, option(FILE, "Of a workbook.", metavar="NAME")] = None,
    decimal: Annotated[Literal[".", ","] | None, option(FILE, "The decimal mark.")] = None,
    date_order: Annotated[Literal["dmy", "mdy"] | None, option(FILE, "How to read 01/02/2024.")] = None,
    missing: Annotated[
        list[str] | None, option(FILE, "Another cell that marks a gap.", metavar="CELL")
    ] = None,
    not_missing: Annotated[
        list[str] | None, option(FILE, "A cell, such as NA, that is a real category.", metavar="CELL")
    ] = None,
    skip_bad_rows: Annotated[
        bool, option(FILE, "Leave out rows with too few or too many cells.", "--skip-bad-rows")
    ] = False,
) -> ReadOptions:
    separator = {"tab": "\t", "\\t": "\t", "space": " "}.get(separator or "", separator)
    if separator is not None and (len(separator) != 1 or separator in '"\r\n' or not separator.isascii()):
        raise typer.BadParameter("give one ASCII character, or tab or space", param_hint="--separator")
    try:
        "".encode(encoding or "utf-8")
    except LookupError:
        raise typer.BadParameter(f"{encoding!r} is not an encoding", param_hint="--encoding") from None
    return ReadOptions(
        format=format,
        encoding=encoding and codecs.lookup(encoding).name,
        separator=separator,
        header=header,
        skip_rows=skip_rows,
        sheet=sheet,
        decimal=decimal,
        date_order=date_order,
        missing=tuple(cell.strip() for cell in missing or ()),
        not_missing=tuple(not_missing or ()),
        skip_bad_rows=skip_bad_rows,
    )


def _columns(text: str) -> Any:
    return option(COLUMNS, text, metavar="COLS")


Target = Annotated[
    str | None,
    option(
        COLUMNS,
        "The column to predict: a name, a position from 1, first or last.",
        "--target",
        "-t",
        metavar="COL",
    ),
]
Weight = Annotated[str | None, option(COLUMNS, "A column of row weights.", "--sample-weight", metavar="COL")]


def column_flags(
    target: Target = None,
    task: Annotated[
        Literal["classification", "regression"] | None,
        option(COLUMNS, "classification or regression; by default the target decides.", metavar="NAME"),
    ] = None,
    sample_weight: Weight = None,
    drop: Annotated[
        list[str] | None, _columns("Leave these out. Repeat the flag, or list with commas.")
    ] = None,
    use: Annotated[list[str] | None, _columns("Learn from these, though they look like identifiers.")] = None,
    categorical_features: Annotated[list[str] | None, _columns("Read these as categories.")] = None,
    numeric_features: Annotated[list[str] | None, _columns("Read these as numbers.")] = None,
) -> ColumnChoices:
    listed = (tuple(each or ()) for each in (drop, use, categorical_features, numeric_features))
    return ColumnChoices(target, task, sample_weight, *listed)


def _value(text: str) -> Any:
    """A flag for a parameter that takes numbers or words."""
    return option(MODEL, text, metavar="VALUE")


def _parsed(word: Any) -> Any:
    if not isinstance(word, str):
        return word
    for kind in (int, float):
        try:
            return kind(word)
        except ValueError:
            continue
    return None if word.lower() == "none" else word


Seed = Annotated[int, option(MODEL, "The seed; by default 0.", metavar="N")]
Jobs = Annotated[int | None, option(MODEL, "Threads; by default every core.", metavar="N")]
Folds = Annotated[int | None, option(MODEL, "Folds of cross-validation.", metavar="N")]
Scoring = Annotated[str | None, option(MODEL, "A scikit-learn scorer, such as roc_auc.", metavar="NAME")]
Rounds = Annotated[int | None, option(MODEL, "Rounds, or members.", metavar="N")]
_ENSEMBLES = Literal[
    "adaboost", "gradient-boosting", "random-forest", "bagging", "multiboost", "iterated-bagging"
]
_LEARNERS = Literal["tree", "stump", "linear", "knn", "svm", "naive-bayes"]


def _choices(kind: Any, text: str) -> Any:
    return option(MODEL, f"{text}: {', '.join(get_args(kind))}. The first is the default.", metavar="NAME")


def model_flags(
    ensemble: Annotated[_ENSEMBLES, _choices(_ENSEMBLES, "The kind of model")] = "adaboost",
    estimator: Annotated[_LEARNERS, _choices(_LEARNERS, "The base learner")] = "tree",
    steps: Annotated[int | None, option(MODEL, "A grid for the textbook's stump.", metavar="N")] = None,
    no_tune: Annotated[
        bool, option(MODEL, "Use the defaults for parameters not given.", "--no-tune")
    ] = False,
    n_estimators: Rounds = None,
    learning_rate: Annotated[float | None, _value("Shrinks each round.")] = None,
    algorithm: Annotated[str | None, _value("discrete, real, gentle or logit.")] = None,
    loss: Annotated[str | None, _value("Of AdaBoost for regression, or gradient boosting.")] = None,
    max_depth: Annotated[str | None, _value("Of each tree; none for no limit.")] = None,
    max_leaf_nodes: Annotated[str | None, _value("Of each tree.")] = None,
    min_samples_leaf: Annotated[str | None, _value("Rows in a leaf: a count or a share.")] = None,
    max_features: Annotated[str | None, _value("A count, a share, sqrt or log2.")] = None,
    max_bins: Annotated[str | None, _value("Quantile bins; none for exact splits.")] = None,
    max_samples: Annotated[str | None, _value("Rows for each bagged member.")] = None,
    sampling: Annotated[str | None, _value("For bagging: bootstrap or wagging.")] = None,
    subsample: Annotated[str | None, _value("A share of the rows for each round, or balanced.")] = None,
    class_weight: Annotated[str | None, _value("balanced, or weights such as yes=5,no=1.")] = None,
    calibration: Annotated[str | None, _value("auto, none, or a number of folds.")] = None,
    early_stopping: Annotated[
        bool | None, option(MODEL, "Stop when a validation share stops gaining.", "--early-stopping")
    ] = None,
    validation_fraction: Annotated[float | None, _value("That share.")] = None,
    n_iter_no_change: Annotated[int | None, _value("Rounds to wait for a gain.")] = None,
    target_error: Annotated[float | None, _value("Stop at this training error.")] = None,
    cv: Folds = None,
    scoring: Scoring = None,
    time_limit: Annotated[float | None, option(MODEL, "For tuning, in all.", metavar="SECS")] = None,
    random_state: Seed = 0,
    n_jobs: Jobs = None,
) -> ModelChoices:
    given = {name: _parsed(value) for name, value in locals().items() if value is not None}
    own = {name: given.pop(name, None) for name in ("ensemble", "estimator", "steps")}
    return ModelChoices(**own, tune=not given.pop("no_tune"), parameters=given)
