"""MultiBoosting beside its two parents, on ten data sets: python -m benchmarks.hybrids --data FOLDER"""

import warnings

from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import RepeatedStratifiedKFold
from sklearn.tree import DecisionTreeClassifier

import upweight as uw
from benchmarks.harness import real
from benchmarks.options import parser_for

CLASSIFICATION = (
    "adult",
    "credit",
    "horse_colic",
    "letter",
    "magic",
    "mammography",
    "phoneme",
    "satimage",
    "sonar",
    "soybean",
)


def multiboosting(folder):
    """Leaves of two rows or more stand in for the pruned trees of Webb's study, which are seldom flawless."""
    tree = DecisionTreeClassifier(min_samples_leaf=2)
    models = {
        "AdaBoost": uw.AdaBoostClassifier(tree, n_estimators=100, random_state=0),
        "MultiBoosting": uw.MultiBoostClassifier(tree, n_estimators=100, random_state=0),
        "wagging": uw.BaggingClassifier(tree, 100, sampling="wagging", random_state=0),
    }
    print(f"| % wrong | {' | '.join(models)} |\n|---|---|---|---|")
    warnings.simplefilter("ignore", ConvergenceWarning)
    for name in CLASSIFICATION:
        X, y = real(folder, name)
        folds = RepeatedStratifiedKFold(n_splits=3, n_repeats=10 if len(y) < 1000 else 1, random_state=0)
        result = uw.compare(X, y, cv=folds, models=models)
        print(
            f"| {name} | " + " | ".join(f"{100 * (1 - result[model].score):.2f}" for model in models) + " |",
            flush=True,
        )


if __name__ == "__main__":
    multiboosting(parser_for(__doc__, needs_data=True).parse_args().data)
