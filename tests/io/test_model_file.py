import json
import zipfile

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal, assert_equal
from sklearn.tree import DecisionTreeClassifier

import upweight as uw
from tests.samples import SIX, awkward


@pytest.fixture
def saved(tmp_path):
    X, y = awkward(0, 200, 3)
    X = pd.DataFrame(X, columns=list("abcde类")).astype({"类": "category"})
    model = uw.AdaBoostClassifier(DecisionTreeClassifier(max_depth=3), n_estimators=6).fit(
        X, np.array(["u", "v", "w"])[y]
    )
    model.save(tmp_path / "model")
    return tmp_path / "model", model, X


def rewrite(path, change):
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    document = json.loads(parts["model.json"])
    change(document, parts)
    parts["model.json"] = json.dumps(document)
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, content)


def test_a_loaded_model_is_the_saved_one(saved):
    path, model, X = saved
    loaded = uw.load(path)
    assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))
    assert repr(loaded) == repr(model)
    for name in (
        "classes_",
        "feature_names_in_",
        "feature_importances_",
        "history_",
        "stop_reason_",
        "estimator_weights_",
    ):
        assert_equal(getattr(loaded, name), getattr(model, name))


@pytest.mark.parametrize(
    "classes",
    [[False, True], np.array([3, 9], "u1"), np.array(["a", "b"], object), np.array([1, 2], "M8[D]")],
)
def test_labels_keep_their_type(classes, tmp_path):
    model = uw.AdaBoostClassifier(uw.DecisionStump(5)).fit(SIX[0], np.asarray(classes)[SIX[1]])
    model.save(tmp_path / "model")
    assert_array_equal(uw.load(tmp_path / "model").predict(SIX[0]), model.predict(SIX[0]), strict=True)


def test_a_newer_file_is_refused(saved):
    rewrite(saved[0], lambda document, _: document.update(version=2))
    with pytest.raises(ValueError, match="upgrade"):
        uw.load(saved[0])


@pytest.mark.parametrize("keep", [0, 10, 3000, -30])
def test_a_cut_file_is_refused(saved, keep):
    saved[0].write_bytes(saved[0].read_bytes()[:keep])
    with pytest.raises(ValueError, match="not a model file"):
        uw.load(saved[0])


@pytest.mark.parametrize("field", ["feature", "child", "set_at", "columns", "starts"])
@pytest.mark.parametrize("value", [-7, 10_000])
def test_an_index_out_of_range_is_refused(saved, field, value):
    def change(document, parts):
        entry = document["ensemble"]["forest"][field]
        array = np.frombuffer(parts[entry["$array"]], entry["dtype"]).copy()
        array[0] = value
        parts[entry["$array"]] = array.tobytes()

    rewrite(saved[0], change)
    with pytest.raises(ValueError, match="not a model file"):
        uw.load(saved[0])


@pytest.mark.parametrize("failure", [KeyboardInterrupt(), OSError(28, "No space left on device")])
def test_a_failed_save_leaves_the_old_file(saved, monkeypatch, failure):
    path, model, _ = saved
    before = path.read_bytes()

    def fail(*_):
        raise failure

    monkeypatch.setattr(zipfile.ZipFile, "writestr", fail)
    with pytest.raises(type(failure)):
        model.save(path)
    assert (path.read_bytes(), list(path.parent.iterdir())) == (before, [path])
