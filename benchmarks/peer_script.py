"""Each verb as a user would script it: peer_script.py LIBRARY READER VERB DATA MODEL OUTPUT ROUNDS DEPTH

The target is the column y. It imports only what the verb needs, and nothing from this project.
"""

import importlib
import os
import pickle
import sys
from pathlib import Path


def read(path):
    frames = importlib.import_module(READER)
    table = frames.read_csv(path) if path.endswith(".csv") else frames.read_parquet(path)
    if READER == "pandas":
        text = table.columns[table.dtypes == "str"].drop("y", errors="ignore")
        table[text] = table[text].astype("category")
        return table.drop(columns="y"), table["y"].to_numpy()
    X = table.drop("y")
    if frames.String in X.dtypes:
        return X.cast({frames.String: frames.Categorical}).to_pandas(), table["y"].to_numpy()
    return X.to_numpy(), table["y"].to_numpy()


def booster(depth):
    shared = {"max_depth": depth, "random_state": 0}
    if LIBRARY == "scikit-learn":
        from sklearn.ensemble import HistGradientBoostingClassifier

        return HistGradientBoostingClassifier(max_iter=ROUNDS, early_stopping=False, **shared)
    shared |= {"n_estimators": ROUNDS, "n_jobs": THREADS}
    if LIBRARY == "XGBoost":
        from xgboost import XGBClassifier

        return XGBClassifier(enable_categorical=True, **shared)
    from lightgbm import LGBMClassifier

    return LGBMClassifier(num_leaves=2**depth, verbose=-1, **shared)


def load():
    return pickle.loads(Path(MODEL).read_bytes())


def importances(model):
    return getattr(model, "feature_importances_", [])  # scikit-learn's booster has none


def scores(model):
    from sklearn.metrics import accuracy_score, balanced_accuracy_score, log_loss

    X, y = read(DATA)
    shares = model.predict_proba(X)
    predicted = model.classes_[shares.argmax(axis=1)]
    print(accuracy_score(y, predicted), balanced_accuracy_score(y, predicted), log_loss(y, shares))
    return y, predicted, shares


def fit():
    Path(MODEL).write_bytes(pickle.dumps(booster(DEPTH).fit(*read(DATA))))


def predict():
    model = load()
    shares = model.predict_proba(read(DATA)[0])
    columns = {f"probability_{label}": shares[:, k] for k, label in enumerate(model.classes_)}
    table = sys.modules[READER].DataFrame({"prediction": model.classes_[shares.argmax(axis=1)], **columns})
    if READER == "pandas":
        table.to_csv(OUTPUT, index=False) if OUTPUT.endswith(".csv") else table.to_parquet(OUTPUT)
    else:
        table.write_csv(OUTPUT) if OUTPUT.endswith(".csv") else table.write_parquet(OUTPUT)


def evaluate():
    scores(load())


def describe():
    model = load()
    print(model, sorted(importances(model))[-20:])


def report():
    """The scores, and charts of the confusion, calibration and importances: less than our page holds."""
    from matplotlib.figure import Figure
    from sklearn.metrics import confusion_matrix

    model = load()
    y, predicted, shares = scores(model)
    figure, top = Figure(), sorted(importances(model))[-20:]
    confusion, calibration, leaning = figure.subplots(3)
    confusion.pcolormesh(confusion_matrix(y, predicted))
    calibration.hist([shares.max(axis=1)[(predicted == y) == is_right] for is_right in (True, False)])
    leaning.barh(range(len(top)), top)
    figure.savefig(OUTPUT, format="svg")


def compare():
    """Ten ensembles of the sizes of ours, on two folds."""
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.model_selection import cross_val_score

    X, y = read(DATA)
    if hasattr(X, "select_dtypes"):  # scikit-learn's forests take no categories
        X = X.assign(**{name: X[name].cat.codes for name in X.select_dtypes("category")})
    models = [booster(depth) for depth in (1, 1, 1, 1, 3, 6, 6)]
    models += [
        RandomForestClassifier(ROUNDS, max_features=each, n_jobs=THREADS) for each in (None, None, "sqrt")
    ]
    for model in models:
        print(cross_val_score(model, X, y, cv=2, error_score="raise").mean())


def export():
    """Only the trees as text: ONNX or C would take a further library."""
    model = load()
    if LIBRARY == "XGBoost":
        Path(OUTPUT).write_bytes(model.get_booster().save_raw("json"))
    else:
        model.booster_.save_model(OUTPUT)


if __name__ == "__main__":
    LIBRARY, READER, VERB, DATA, MODEL, OUTPUT = sys.argv[1:7]
    ROUNDS, DEPTH = map(int, sys.argv[7:])
    THREADS = int(os.environ["OMP_NUM_THREADS"])
    globals()[VERB]()
