"""What must work in an installation with no extras. `check-install` runs it in an empty folder."""

import importlib.util
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
from sklearn.datasets import load_breast_cancer
from sklearn.naive_bayes import GaussianNB

import upweight as uw

source, installed = Path(sys.argv[1]), Path(uw.__file__).parent
assert installed.is_relative_to(Path(sys.prefix).resolve()) or installed.is_relative_to(sys.prefix), installed
for absent in ("pandas", "polars", "matplotlib", "onnx", "skops", "dask", "fastexcel"):
    assert importlib.util.find_spec(absent) is None, f"{absent} came with the core package"
package = source / "src" / "upweight"
unshipped = [path for path in package.rglob("*") if not (installed / path.relative_to(package)).exists()]
assert not unshipped, unshipped
for name in uw.__all__:
    getattr(uw, name)

X, y = load_breast_cancer(return_X_y=True)
model = uw.AdaBoostClassifier(random_state=0).fit(X[::2], y[::2])
assert model.score(X[1::2], y[1::2]) > 0.9
model.save("model.upweight")
assert np.array_equal(uw.load("model.upweight").predict_proba(X), model.predict_proba(X))
uw.report(model, X, y).save("report.html")
assert "<svg" in Path("report.html").read_text("utf-8")
assert "#include" in uw.to_c(model)


def command(*arguments):
    done = subprocess.run([Path(sys.executable).with_name("upweight"), *arguments], capture_output=True)
    return done.returncode, (done.stdout + done.stderr).decode()


table = source / "examples" / "breast_cancer.csv"
for arguments in (
    ("fit", table, "--target", "diagnosis", "-o", "cancer.upweight"),
    ("predict", "cancer.upweight", table, "-o", "predicted.csv"),
    ("report", "cancer.upweight", table, "-o", "cancer.html"),
    ("export", "cancer.upweight", "-o", "cancer.c"),
):
    status, said = command(*arguments)
    assert status == 0 and Path(arguments[-1]).stat().st_size > 1000, said

foreign = uw.AdaBoostClassifier(GaussianNB(), n_estimators=2).fit(X, y)
for extra, action in {
    "plot": lambda: uw.plot.importances(model),
    "onnx": lambda: uw.to_onnx(model),
    "skops": lambda: foreign.save("foreign.upweight"),
}.items():
    try:
        action()
        sys.exit(f"{extra} worked without its extra")
    except ModuleNotFoundError as error:
        assert f"[{extra}]" in str(error), error

with zipfile.ZipFile("book.xlsx", "w") as book:
    book.writestr("xl/workbook.xml", "")
for extra, arguments in {
    "excel": ("fit", "book.xlsx", "--target", "y"),
    "onnx": ("export", "cancer.upweight", "-o", "cancer.onnx"),
}.items():
    status, said = command(*arguments)
    assert status != 0 and f"[{extra}]" in said and "Traceback" not in said, said
print(f"ok on Python {sys.version.split()[0]}")
