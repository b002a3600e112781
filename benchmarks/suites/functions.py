"""Every public function, through each kind of table and on each shape of data.

scikit-learn is handed the very trees that upweight fitted, and LightGBM fits as many of the same depth.
Where no library does the job, the peer is the few lines in benchmarks/by_hand.py. A plot's time includes
rendering it. `compare` and `bias_variance` refit the same estimators as their peers, so only the rest counts.
`save` waits until the disk holds the file, and its peers do not. `estimators_` builds each tree on request.
"""

import tempfile
import warnings
from pathlib import Path

import joblib
import lightgbm
import m2cgen
import numpy as np
import shap
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from mlxtend.evaluate import bias_variance_decomp
from scipy import sparse
from skl2onnx import to_onnx
from sklearn import ensemble, metrics
from sklearn.base import is_classifier
from sklearn.model_selection import StratifiedKFold, cross_val_score, train_test_split

import upweight as uw
from benchmarks import by_hand, tables
from benchmarks.harness import CORES, Result, best_time
from tests.reference.shapley import for_shap_package

ROUNDS = 50


def race(work, ours, peers):
    """Each call runs once before it is timed."""

    def seconds(call):
        call()
        return best_time(call, budget=0.05)

    times = {name: seconds(call) for name, call in peers.items()}
    return Result(work, seconds(ours), *min(times.items(), key=lambda item: item[1]), 1)


def in_scikit_learn(model):
    twin = getattr(ensemble, type(model).__name__)(n_estimators=len(model))
    names = ["estimator_weights_", "estimator_errors_", "n_features_in_"]
    names += ["classes_", "n_classes_"] * is_classifier(model)
    vars(twin).update({name: getattr(model, name) for name in names}, estimators_=list(model))
    return twin


def in_lightgbm(X, y, depth):
    """Only its size matters, so it is fitted quickly, on a few bins and rows."""
    n_classes = y.max() + 1
    model = lightgbm.LGBMClassifier(
        n_estimators=ROUNDS if n_classes == 2 else ROUNDS // n_classes, verbose=-1
    )
    model.set_params(max_depth=depth, num_leaves=2**depth, max_bin=15, min_child_samples=1, n_jobs=CORES)
    return model.set_params(colsample_bytree=min(1, 500 / X.shape[1])).fit(X, y).booster_


def rendered(plot):
    def call():
        figure = Figure()
        plot(figure.add_subplot())
        FigureCanvasAgg(figure).draw()

    return call


def on_rows(X, y, model, twin):
    """Each job is its name, our call, and the peers' calls by name."""
    yield "trace", lambda: uw.trace(model, X, y), {"by hand": lambda: by_hand.trace(twin, X, y)}
    yield "margins", lambda: uw.margins(model, X, y), {"by hand": lambda: by_hand.margins(twin, X, y)}
    yield "hard_rows", lambda: uw.hard_rows(model, X, y), {"by hand": lambda: by_hand.hard_rows(twin, X, y)}
    yield "report", lambda: uw.report(model, X, y), {"by hand": lambda: by_hand.report(twin, X, y)}
    yield (
        "staged_predict",
        lambda: list(model.staged_predict(X)),
        {"scikit-learn": lambda: list(twin.staged_predict(X))},
    )
    yield (
        "estimators_, five of them predicting",
        lambda: [tree.predict(X) for tree in model.estimators_[:5]],
        {"scikit-learn": lambda: [tree.predict(X) for tree in twin.estimators_[:5]]},
    )


def shap_values(X, model, booster):
    explainer = shap.TreeExplainer(for_shap_package(model._ensemble))
    peers = {"LightGBM": lambda: booster.predict(X, pred_contrib=True, num_threads=CORES)}
    if not sparse.issparse(X):
        peers["shap"] = lambda: explainer.shap_values(np.asarray(X), check_additivity=False)
    yield "shap_values", lambda: uw.shap_values(model, X).values, peers


def refitting(X, y):
    stumps, forest = uw.AdaBoostClassifier(n_estimators=5), uw.RandomForestClassifier(2, max_depth=3)
    folds = StratifiedKFold(2, shuffle=True, random_state=0)
    yield (
        "compare",
        lambda: uw.compare(X, y, cv=2, models={"stumps": stumps, "forest": forest}),
        {"cross_val_score": lambda: [cross_val_score(each, X, y, cv=folds) for each in (stumps, forest)]},
    )

    def in_mlxtend():
        train, test, y_train, y_test = train_test_split(
            X if sparse.issparse(X) else np.asarray(X), y, test_size=0.5
        )
        return bias_variance_decomp(stumps, train, y_train, test, y_test, num_rounds=3)

    yield "bias_variance", lambda: uw.bias_variance(stumps, X, y, n_resamples=3), {"mlxtend": in_mlxtend}


def plots(X, y, model, twin):
    regressor = uw.AdaBoostRegressor(n_estimators=10, random_state=0).fit(X, y)
    their_regressor, top = in_scikit_learn(regressor), int(model.feature_importances_.argmax())
    pairs = {
        name: (
            lambda ax, name=name: getattr(uw.plot, name)(model, X, y, ax=ax),
            lambda ax, name=name: getattr(by_hand, f"plot_{name}")(twin, X, y, ax),
        )
        for name in ("learning_curve", "margins", "roc", "calibration", "decision_boundary")
    }
    pairs["residuals"] = (
        lambda ax: uw.plot.residuals(regressor, X, y, ax=ax),
        lambda ax: metrics.PredictionErrorDisplay.from_estimator(their_regressor, X, y, ax=ax),
    )
    pairs["shape_functions"] = (
        lambda ax: uw.plot.shape_functions(model, X, features=top, ax=ax),
        lambda ax: by_hand.plot_shape_function(twin, top, ax),
    )
    for name, (ours, theirs) in pairs.items():
        yield f"plot.{name}", rendered(ours), {"scikit-learn": rendered(theirs)}


def on_stumps(model, twin):
    yield "shape_functions", lambda: uw.shape_functions(model), {"by hand": lambda: by_hand.shapes(twin)}
    yield "describe", lambda: str(uw.describe(model)), {"export_text": lambda: by_hand.describe(twin)}
    yield (
        "plot.importances",
        rendered(lambda ax: uw.plot.importances(model, ax=ax)),
        {"by hand": rendered(lambda ax: by_hand.plot_importances(twin, ax))},
    )


def on_trees(model, twin, booster, folder):
    ours, theirs, text = (Path(folder, name) for name in ("ours", "theirs", "text"))
    row = np.zeros((1, model.n_features_in_), np.float32)
    yield (
        "save",
        lambda: model.save(ours),
        {"joblib": lambda: joblib.dump(twin, theirs), "LightGBM": lambda: booster.save_model(text)},
    )
    yield (
        "load",
        lambda: uw.load(ours),
        {"joblib": lambda: joblib.load(theirs), "LightGBM": lambda: lightgbm.Booster(model_file=text)},
    )
    yield "from_sklearn", lambda: uw.from_sklearn(twin), {"skl2onnx": lambda: to_onnx(twin, row)}
    yield "to_onnx", lambda: uw.to_onnx(model), {"skl2onnx": lambda: to_onnx(twin, row)}
    forest = ensemble.RandomForestClassifier()  # m2cgen has no AdaBoost, so it averages the same trees
    vars(forest).update(vars(twin))
    yield "to_c", lambda: uw.to_c(model), {"m2cgen": lambda: m2cgen.export_to_c(forest)}
    yield (
        "feature_importances_",
        lambda: model.feature_importances_,
        {
            "scikit-learn": lambda: twin.feature_importances_,
            "LightGBM": lambda: booster.feature_importance("gain"),
        },
    )


def jobs(X, y, folder, *, new_models):
    """Functions of the model alone are left out unless `new_models`: the kind of table never reaches them."""
    stumps, trees = (
        uw.AdaBoostClassifier(n_estimators=ROUNDS, max_depth=depth, random_state=0).fit(X, y)
        for depth in (1, 4)
    )
    twin, booster = in_scikit_learn(stumps), in_lightgbm(X, y, 4)
    yield from on_rows(X, y, stumps, twin)
    yield from shap_values(X[:1000], trees, booster)
    yield from refitting(X, y)
    yield from plots(X, y, stumps, twin)
    if new_models:
        yield from on_stumps(stumps, twin)
        yield from on_trees(trees, in_scikit_learn(trees), booster, folder)


def each_table():
    yield from ((*table, False) for table in tables.kinds(10_000, 20))
    sizes = {"tall": (100_000, 6), "many_classes": (5000, 20), "mostly_zeros": (10_000, 5000, 0.005)}
    yield from ((*table, True) for table in tables.shapes(**sizes))


def run(folder):
    with tempfile.TemporaryDirectory() as scratch, warnings.catch_warnings(action="ignore"):
        for title, X, y, new_models in each_table():
            for name, ours, peers in jobs(X, y, scratch, new_models=new_models):
                yield race(f"{name}: {title}", ours, peers)
