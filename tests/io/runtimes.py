"""Running an export. Each runner returns the predictions, and the probabilities or None."""

import ctypes
import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pytest

import upweight as uw

STRICT = ["-std=c99", "-Wall", "-Wextra", "-pedantic", "-Werror"]


def run_onnx(model, X):
    onnx, onnxruntime = pytest.importorskip("onnx"), pytest.importorskip("onnxruntime")
    exported, options = uw.to_onnx(model), onnxruntime.SessionOptions()
    onnx.checker.check_model(exported, full_check=True)
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(exported.SerializeToString(), options)
    return (*session.run(None, {"X": np.asarray(X, float)}), None)[:2]


def gcc(*arguments):
    if not shutil.which("gcc"):
        pytest.skip("needs gcc")
    result = subprocess.run(["gcc", *STRICT, *arguments, "-lm"], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr[:2000]


def compiled(model):
    with tempfile.TemporaryDirectory() as folder:
        source, library = Path(folder, "model.c"), Path(folder, "model.so")
        source.write_text(uw.to_c(model), encoding="ascii")
        gcc("-shared", "-fPIC", source, "-o", library)
        return ctypes.CDLL(str(library))


def run_c(model, X):
    library, ensemble, rows = compiled(model), model._ensemble, np.ascontiguousarray(X, float)
    if ensemble.classes is None:
        library.model_predict.restype = ctypes.c_double
        return np.array([library.model_predict(row.ctypes) for row in rows]), None
    probabilities = np.empty((len(rows), len(ensemble.classes)))
    for row, own in zip(rows, probabilities, strict=True):
        library.model_predict_proba(row.ctypes, own.ctypes)
    if ensemble.link != "multilabel":
        return ensemble.classes[[library.model_predict(row.ctypes) for row in rows]], probabilities
    flags = np.empty(probabilities.shape, np.intc)
    for row, own in zip(rows, flags, strict=True):
        library.model_predict(row.ctypes, own.ctypes)
    return flags, probabilities


def assert_same(found, expected):
    if expected[1] is None:
        np.testing.assert_allclose(found[0], expected[0], rtol=1e-12, atol=1e-12, strict=True)
    else:
        assert found[0].tolist() == expected[0].tolist()
        np.testing.assert_allclose(found[1], expected[1], rtol=0, atol=1e-12, strict=True)


def own_results(model, X):
    return model.predict(X), model.predict_proba(X) if hasattr(model, "predict_proba") else None
