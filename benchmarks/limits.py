"""Try each stated limit from both sides, and the costliest shapes below them, under caps on memory and time.

    python -m benchmarks.limits [WORD ...]        only the cases whose names hold a word

Each case runs in a process of its own, and prints the CPU seconds and the peak memory after each step.
"""

import multiprocessing
import resource
import sys
import tempfile
import time
import warnings
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from scipy import sparse

import upweight as uw
from upweight.data import limits
from upweight.model.forest import LEAF, NODE, Forest, Tree, VotingTree

_MOST_MEMORY, _MOST_SECONDS = 6 << 30, 60
_MOST_TREE_CELLS = 100_000_000  # leaves times classes; scikit-learn's own tree would then pass the cap
rng = np.random.default_rng(0)


def step(name, action):
    started = time.process_time()
    try:
        result, note = action(), ""
    except ValueError as error:
        result, note = None, f"refused: {str(error)[-90:]}"
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10
    print(f"  {name:12}{time.process_time() - started:7.2f} s{peak:7,} MiB  {note}", flush=True)
    return result


def use(model, X):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model")
        step("save", lambda: model.save(path))
        print(f"  {'file':21}{path.stat().st_size >> 20:7,} MiB")
        model = step("load", lambda: uw.load(path))
    step("predict", lambda: model.predict(X[:1000]))
    step("shap_values", lambda: uw.shap_values(model, X[:2]))
    if model._ensemble.forest[0].sums.size < _MOST_TREE_CELLS:
        step("estimators_", lambda: model.estimators_[0])
    step("describe", lambda: str(uw.describe(model)))
    step("to_c", lambda: uw.to_c(model))
    step("to_onnx", lambda: uw.to_onnx(model))


def fit_and_use(model, X, y, **arguments):
    if step("fit", lambda: model.set_params(random_state=0).fit(X, y, **arguments)):
        use(model, X)


def rows(n_rows):
    X, y = np.broadcast_to(np.float32(0), (n_rows, 1)), np.broadcast_to(np.int8(0), n_rows)
    fit_and_use(uw.AdaBoostClassifier(), X, y)


def features(n_features):
    y, columns = np.arange(1000) % 2, rng.integers(n_features, size=1000)
    X = sparse.csr_array((np.ones(1000), (np.arange(1000), np.where(y, columns, 0))), (1000, n_features))
    fit_and_use(uw.AdaBoostClassifier(n_estimators=3), X, y)


def classes(model, n_classes):
    y = np.arange(3 * n_classes) % n_classes
    fit_and_use(model, rng.normal(size=(len(y), 4)) + y[:, None] * [1, 0, 0, 0], y)


def categories(model, n_categories, n_classes=2):
    X = np.column_stack([np.arange(3 * n_categories) % n_categories, rng.normal(size=3 * n_categories)])
    fit_and_use(model.set_params(categorical_features=[0]), X, rng.integers(n_classes, size=len(X)))


def bins(n_bins):
    X = rng.normal(size=(200_000, 5))
    fit_and_use(uw.AdaBoostClassifier(n_estimators=5, max_depth=8, max_bins=n_bins), X, X.sum(axis=1) > 0)


def rounds(model, noise=0.0):
    X = rng.normal(size=(40, 2))
    fit_and_use(model, X, X[:, 0] + noise * rng.normal(size=40) > 0)


def grown_chain(depth):
    """Alternating labels along a line: each split peels off one row."""
    X = np.arange(depth + 1.0)[:, None]
    fit_and_use(uw.RandomForestClassifier(1, bootstrap=False), X, np.arange(depth + 1) % 2)


def grown_wide_chain(depth):
    """Each row has a word of its own, as in text: each split is on a new feature."""
    X = sparse.eye_array(2 * depth, format="csr")
    fit_and_use(uw.RandomForestClassifier(1, bootstrap=False, max_features=None), X, np.arange(2 * depth) % 2)


def loaded_chain(depth, n_features):
    X = rng.normal(size=(4, n_features)) + 100  # which goes all the way down
    model, nodes = uw.GradientBoostingRegressor(n_estimators=1).fit(X, X[:, 0]), np.zeros(2 * depth + 1, NODE)
    nodes["feature"], nodes["set_at"], nodes["child"], nodes["cover"] = (
        LEAF,
        -1,
        np.arange(len(nodes)) // 2,
        1,
    )
    splits = nodes[:-1:2]
    splits["feature"], splits["child"] = np.arange(depth) % n_features, 2 * np.arange(depth) + 1
    splits["cover"] = depth + 1 - np.arange(depth)
    leaves = np.zeros(depth + 1, np.int32), rng.normal(size=(depth + 1, 1)), np.ones((depth + 1, 3))
    chain = VotingTree(Tree(nodes, np.zeros(0, np.uint8)), *leaves)
    model._fitted = replace(model._fitted, members=Forest.of([chain]))
    use(model, X)


def file_size(size):
    with tempfile.NamedTemporaryFile() as file:
        file.truncate(size)
        step("load", lambda: uw.load(file.name))


Ada, Gradient, Random = uw.AdaBoostClassifier, uw.GradientBoostingClassifier, uw.RandomForestClassifier
K, C, MOST_ROUNDS = limits.MOST_CLASSES, limits.MOST_CATEGORIES, 10_000_000
CASES = {
    "rows, past": partial(rows, limits.MOST_ROWS + 1),
    "features, at": partial(features, limits.MOST_FEATURES),
    "features, past": partial(features, limits.MOST_FEATURES + 1),
    "classes, at: stumps": partial(classes, Ada(n_estimators=5), K),
    "classes, at: deep trees": partial(classes, Ada(n_estimators=2, max_depth=12), K),
    "classes, at: unpruned forest": partial(classes, Random(1), K),
    "classes, 1,000: unpruned forest": partial(classes, Random(10), 1000),
    "classes, 1,000: gradient boosting": partial(classes, Gradient(n_estimators=2), 1000),
    "classes, past": partial(classes, Ada(), K + 1),
    "categories, at: stumps": partial(categories, Ada(n_estimators=20), C),
    "categories, at: deep trees": partial(categories, Ada(n_estimators=2, max_depth=12), C),
    "categories, at: unpruned forest": partial(categories, Random(1), C),
    "categories, at: 1,000 classes": partial(categories, Ada(n_estimators=2, max_depth=4), C, 1000),
    "categories, past": partial(categories, Ada(), C + 1),
    "bins, at": partial(bins, limits.MOST_BINS),
    "bins, past": partial(bins, limits.MOST_BINS + 1),
    "rounds, at: a flawless stump": partial(rounds, Ada(n_estimators=MOST_ROUNDS)),
    "rounds, at: early stopping": partial(rounds, Ada(n_estimators=MOST_ROUNDS, early_stopping=True), 1),
    "rounds, 100,000": partial(rounds, Ada(n_estimators=100_000), 1),
    "rounds, past": partial(rounds, Ada(n_estimators=MOST_ROUNDS + 1)),
    "depth, 10,000: grown": partial(grown_chain, 10_000),
    "depth, 1,000: grown on distinct features": partial(grown_wide_chain, 1000),
    "depth, 100,000: loaded": partial(loaded_chain, 100_000, 3),
    "depth, 5,000: loaded, on distinct features": partial(loaded_chain, 5000, 5000),
    "file size, at": partial(file_size, limits.MOST_MODEL_BYTES),
    "file size, past": partial(file_size, limits.MOST_MODEL_BYTES + 1),
}


def capped(case):
    resource.setrlimit(resource.RLIMIT_DATA, (_MOST_MEMORY, _MOST_MEMORY))
    resource.setrlimit(resource.RLIMIT_CPU, (_MOST_SECONDS, _MOST_SECONDS))
    warnings.simplefilter("ignore")
    case()


def main() -> None:
    failed = []
    for name, case in CASES.items():
        if any(word in name for word in sys.argv[1:] or [""]):
            print(name, flush=True)
            process = multiprocessing.get_context("fork").Process(target=capped, args=(case,))
            process.start()
            process.join()
            failed += [name] if process.exitcode else []
    sys.exit(f"Past a cap: {failed}" if failed else 0)


if __name__ == "__main__":
    main()
