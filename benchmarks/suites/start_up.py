"""A whole script: import, fit and predict on breast cancer."""

import os
import subprocess
import sys
import tempfile

from benchmarks.harness import Result, best_time, our_time

SCRIPT = """
from sklearn.datasets import load_breast_cancer
from {} import AdaBoostClassifier
X, y = load_breast_cancer(return_X_y=True)
AdaBoostClassifier().fit(X, y).predict(X)
"""


def launch(module, **settings):
    subprocess.run([sys.executable, "-c", SCRIPT.format(module)], env=os.environ | settings, check=True)


def launch_without_cache():
    with tempfile.TemporaryDirectory() as empty:
        launch("upweight", NUMBA_CACHE_DIR=empty)


def run(folder):
    peer = "scikit-learn", our_time(lambda: launch("sklearn.ensemble"))
    yield Result("a script, kernels cached", our_time(lambda: launch("upweight")), *peer, 1 / 1.4)
    yield Result("its first run ever", best_time(launch_without_cache), *peer, 1 / 6)
