"""Each algorithm's test error with wrong training labels: python -m benchmarks.label_noise [--data FOLDER]

A share of the training labels is changed to another class at random; the test labels stay true. Each figure
is the mean over three random splits, each of at most 3,000 training rows, and then over the data sets.
A data set that the folder lacks is fetched from OpenML.
"""

import itertools
import warnings

import numpy as np
from sklearn.datasets import load_breast_cancer, load_digits, make_hastie_10_2
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import train_test_split

import upweight as uw
from benchmarks.options import parser_for
from benchmarks.published import load

ALGORITHMS, NOISE = ("discrete", "real", "gentle", "logit"), (0, 0.1, 0.2)
SETTINGS = {
    "stumps": {},
    "depth 4": {"max_depth": 4},
    "depth 4, rate 0.1": {"max_depth": 4, "learning_rate": 0.1},
    "depth 4, early stopping": {"max_depth": 4, "early_stopping": True},
}


def percent_wrong(X, y, noise, seed, **parameters):
    classes, y = np.unique(y, return_inverse=True)
    n_train, rng = min(3000, 2 * len(y) // 3), np.random.default_rng(seed)
    X, X_test, y, y_test = train_test_split(
        np.asarray(X), y, train_size=n_train, stratify=y, random_state=seed
    )
    flipped = rng.choice(n_train, round(noise * n_train), replace=False)
    y[flipped] = (y[flipped] + rng.integers(1, len(classes), len(flipped))) % len(classes)
    model = uw.AdaBoostClassifier(n_estimators=200, random_state=seed, **parameters).fit(X, y)
    return 100 * (1 - model.score(X_test, y_test))


def data_sets(folder):
    return {
        "Two classes: breast cancer, nested spheres, phoneme": [
            load_breast_cancer(return_X_y=True),
            make_hastie_10_2(8000, random_state=0),
            load(folder, "phoneme"),
        ],
        "More classes: digits, satimage": [load_digits(return_X_y=True), load(folder, "satimage")],
    }


if __name__ == "__main__":
    warnings.simplefilter("ignore", ConvergenceWarning)
    for title, sets in data_sets(parser_for(__doc__).parse_args().data).items():
        print(f"\n{title}. Percent wrong with 0 / 10 / 20% of the labels flipped.\n")
        print(f"| 200 rounds | {' | '.join(ALGORITHMS)} |\n|---|---|---|---|---|")
        for name, setting in SETTINGS.items():
            cells = []
            for algorithm in ALGORITHMS:
                errors = [
                    [percent_wrong(*data, noise, seed, algorithm=algorithm, **setting) for noise in NOISE]
                    for data, seed in itertools.product(sets, range(3))
                ]
                cells.append(" / ".join(f"{each:.1f}" for each in np.mean(errors, axis=0)))
            print(f"| {name} | {' | '.join(cells)} |", flush=True)
