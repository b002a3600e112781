"""The self-tuning estimators beside their peers, each at its defaults.

    python -m benchmarks.self_tuning [--data FOLDER]

FOLDER holds the public data sets as Parquet files. The candidates were chosen on those, so it is also run on
scikit-learn's bundled sets and on synthetic ones, which need no folder.
"""

import time

import catboost
import lightgbm
import numpy as np
import pandas as pd
from sklearn import datasets, ensemble
from sklearn.metrics import log_loss, root_mean_squared_error
from sklearn.model_selection import train_test_split

import upweight as uw
from benchmarks.harness import CORES, real, synthetic
from benchmarks.options import parser_for

CLASSES = [
    "sonar",
    "horse_colic",
    "soybean",
    "credit",
    "phoneme",
    "mammography",
    "satimage",
    "magic",
    "adult",
    "letter",
]
NUMBERS = ["servo", "ozone", "abalone", "wine_quality", "california"]
PUBLISHED_SPLITS = {"letter": 16_000, "satimage": 4_435, "adult": 32_561, "abalone": 3_133}


def splits(X, y, classify, n_train=None):
    """The first `n_train` rows and the rest; or 70% and 30%, three times if that is quick."""
    X, y = pd.DataFrame(X)[pd.notna(y)], y[pd.notna(y)]
    if n_train:
        return [(X[:n_train], X[n_train:], y[:n_train], y[n_train:])]
    return [
        train_test_split(X, y, test_size=0.3, random_state=seed, stratify=y if classify else None)
        for seed in range(3 if len(y) < 1000 and not (classify and len(set(y)) > 10) else 1)
    ]


def public(folder, names, classify):
    for name in names:
        if data := real(folder, name):
            yield name, splits(*data, classify, PUBLISHED_SPLITS.get(name))


def unseen_classes():
    for name in ("iris", "wine", "breast_cancer", "digits"):
        yield name, splits(*getattr(datasets, f"load_{name}")(return_X_y=True), True)
    for name, data in {
        "hastie": datasets.make_hastie_10_2(12_000, random_state=0),
        "moons": datasets.make_moons(12_000, noise=0.3, random_state=0),
        "shells": datasets.make_gaussian_quantiles(n_samples=12_000, n_features=6, random_state=0),
        "clusters": synthetic(12_000, 20),
    }.items():
        yield name, splits(*data, True, 2_000)


def unseen_numbers():
    yield "diabetes", splits(*datasets.load_diabetes(return_X_y=True), False)
    yield "friedman2", splits(*datasets.make_friedman2(11_000, noise=125, random_state=0), False, 1_000)


def text_columns(X):
    return [name for name in X if not pd.api.types.is_numeric_dtype(X[name])]


def one_hot(train, test):
    train = pd.get_dummies(train, dtype=float)
    return train, pd.get_dummies(test, dtype=float).reindex(columns=train.columns, fill_value=0.0)


def ours(train, test, y):
    return uw.AdaBoostClassifierCV(random_state=0), train, test


def default_catboost(train, test, y):
    """Its own encoding of categories takes many minutes with many classes, so those get one-hot columns."""
    if len(set(y)) > 2:
        train, test = one_hot(train, test)
    text = text_columns(train)
    train, test = (X.assign(**{c: X[c].astype(object).fillna("?") for c in text}) for X in (train, test))
    quiet = {"verbose": 0, "allow_writing_files": False}
    return catboost.CatBoostClassifier(thread_count=CORES, cat_features=text, **quiet), train, test


def our_regressor(train, test, y):
    return uw.AdaBoostRegressorCV(random_state=0), train, test


def default_lightgbm(train, test, y):
    kinds = dict.fromkeys(text_columns(train), "category")
    return lightgbm.LGBMRegressor(n_jobs=CORES, verbose=-1), train.astype(kinds), test.astype(kinds)


def default_sklearn(train, test, y):
    train, test = one_hot(train, test)
    return ensemble.AdaBoostRegressor(random_state=0), *(X.fillna(train.median()) for X in (train, test))


def class_figures(model, X, y):
    shares = model.predict_proba(X)
    return 100 * np.mean(model.classes_[shares.argmax(axis=1)] != y), log_loss(y, shares)


def number_figures(model, X, y):
    return (root_mean_squared_error(y, model.predict(X)),)


def measure(prepare, figures, parts, clock):
    """The figures and the seconds of a fit, averaged over the splits."""
    rows = []
    for train, test, y_train, y_test in parts:
        model, train, test = prepare(train, test, y_train)
        started = clock()
        model.fit(train, y_train)
        seconds = clock() - started
        rows.append((*figures(model, test, y_test), seconds))
    return np.mean(rows, axis=0)


def table(title, sets, models, figures, names, clock):
    """A cell holds each model's figure. The last row divides ours by each peer's."""
    results = []
    for name, parts in sets:
        if not results:
            print(f"\n{title}: {' / '.join(models)}\n\n| data | {' | '.join(names)} | seconds |")
            print("|---" * (len(names) + 2) + "|")
        results.append(np.array([measure(each, figures, parts, clock) for each in models.values()]).T)
        print_row(name, results[-1])
    if results:
        results = np.array(results)
        logs = np.ma.log(results[:, :-1])
        logs[np.ma.getmaskarray(logs).any(axis=2)] = np.ma.masked  # a flawless score has no ratio
        means = np.exp(logs.mean(axis=0).filled(np.nan))
        summary = np.vstack([means, results[:, -1].sum(axis=0)])
        print_row("geometric mean; total seconds", summary)
        print_row("ours over the peer's", summary[:, :1] / summary[:, 1:])


def print_row(name, cells):
    print(f"| {name} |", *(" / ".join(f"{value:.3g}" for value in cell) + " |" for cell in cells), flush=True)


def main():
    parser = parser_for(__doc__)
    parser.add_argument("--cpu", action="store_true", help="count processor time, as on a busy machine")
    options = parser.parse_args()
    clock = time.process_time if options.cpu else time.perf_counter
    classifiers = {"upweight": ours, "CatBoost": default_catboost}, class_figures, ["error, %", "log loss"]
    regressors = (
        {"upweight": our_regressor, "LightGBM": default_lightgbm, "scikit-learn": default_sklearn},
        number_figures,
        ["RMSE"],
    )
    for title, sets, (models, figures, names) in (
        ("Public sets", lambda: public(options.data, CLASSES, True), classifiers),
        ("Other sets", unseen_classes, classifiers),
        ("Regression", lambda: [*public(options.data, NUMBERS, False), *unseen_numbers()], regressors),
    ):
        for _, parts in sets():  # so that no compiling is timed
            train, test, y, _ = parts[0]
            models["upweight"](train, test, y)[0].set_params(n_estimators=2, cv=2).fit(train, y)
        table(title, sets(), models, figures, names, clock)


if __name__ == "__main__":
    main()
