"""Files of format version 1 must open in every release. Never remake them to pass these tests."""

import json
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

import upweight as uw
from tests.io.version_1.make import FOLDER, FOREIGN, KINDS, N_CHECKED, columns_for, read_table
from upweight.cli.recipe import Recipe


def record_of(name):
    return json.loads((FOLDER / f"{name}.json").read_text())


def opens_here(name):
    return name not in FOREIGN or record_of(name)["scikit-learn"] == sklearn.__version__


@pytest.mark.parametrize("name", KINDS)
def test_it_opens_and_predicts_as_it_did(name, tmp_path):
    if not opens_here(name):
        pytest.skip("scikit-learn's learners are sure to open only in the release that saved them")
    record, X = record_of(name), columns_for(name, read_table())[:N_CHECKED]
    model = uw.load(FOLDER / f"{name}.upweight")
    model.save(tmp_path / "again")
    for each in model, uw.load(tmp_path / "again"):
        assert type(clone(each)).__name__ == record["class"]
        for method, expected in record["results"].items():
            if np.asarray(expected).dtype.kind == "f":
                assert_allclose(getattr(each, method)(X), expected, rtol=1e-9, atol=1e-12)
            else:
                assert_array_equal(getattr(each, method)(X), expected)


def test_every_public_estimator_has_a_file():
    estimators = {name for name in uw.__all__ if isinstance(getattr(uw, name), type)}
    assert estimators == {record_of(name)["class"] for name in KINDS}


def test_the_command_line_remembers_its_reading():
    recipe = Recipe.of(uw.load(FOLDER / "command-line.upweight"))
    assert (recipe.target, recipe.readings["day"].kind) == ("three", "date")


def altered(name, folder, change):
    with zipfile.ZipFile(FOLDER / f"{name}.upweight") as old, zipfile.ZipFile(folder / name, "w") as new:
        change(document := json.loads(old.read("model.json")))
        for part in old.namelist():
            new.writestr(part, json.dumps(document) if part == "model.json" else old.read(part))
    return uw.load(folder / name)


def test_a_parameter_that_the_file_predates_takes_its_default(tmp_path):
    model = altered("real", tmp_path, lambda document: document["parameters"].pop("subsample"))
    assert (model.subsample, model.algorithm) == (1.0, "real")


def test_a_tree_parameter_that_scikit_learn_has_dropped_is_passed_over(tmp_path):
    def change(document):
        assert document["parameters"]["estimator"]["parameters"] == {"max_depth": 3}
        document["parameters"]["estimator"]["parameters"]["presort"] = True

    assert altered("discrete-trees", tmp_path, change).estimator.max_depth == 3


def test_draws_are_not_replayed_by_a_numpy_that_draws_differently(tmp_path):
    model = altered("bagging-classifier", tmp_path, lambda saved: saved["facts"]["draws"].update(stream=0))
    assert model.estimators_[0].predict is not None
    with pytest.raises(AttributeError, match="NumPy"):
        model.estimators_samples_  # noqa: B018


@pytest.mark.skipif(sys.platform != "linux", reason="caps its memory as Linux does")
def test_a_short_run_of_the_fuzzer():
    command = [sys.executable, "-m", "benchmarks.fuzz_loader", "--trials", "250"]
    command += [] if all(map(opens_here, FOREIGN)) else ["--models", "(?!foreign)"]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "'refused'" in done.stdout and "'worked'" in done.stdout
