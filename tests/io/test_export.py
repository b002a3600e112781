"""ONNX and C give the model's own results."""

import ctypes
import json
import subprocess
import tracemalloc
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.naive_bayes import GaussianNB

import upweight as uw
from tests.io.runtimes import assert_same, compiled, gcc, own_results, run_c, run_onnx
from tests.reference import ensembles
from tests.samples import SIX, awkward
from upweight.data.schema import Schema
from upweight.model.ensemble import Ensemble, count_outputs
from upweight.model.forest import LEAF, NODE, Forest, Tree, VotingTree

both = pytest.mark.parametrize("run", [run_onnx, run_c])
N_CATEGORIES = {0: 3, 2: 40, 3: 300}
GRID = np.array([-1e300, -1, 0, 5e-324, 0.1, np.nextafter(0.1, 1), 1.7e9 + 0.5, 1e300])
TEXTS = ['a"b', "back\\", "*/ int x; /*", "??/", "line\nbreak", "%s{{ x }}", "é1", "红色😀", "", "x" * 5000]


def random_member(rng, n_splits, n_outputs, wide):
    nodes, sets, open_nodes = np.zeros(2 * n_splits + 1, NODE), [], [0]
    nodes["feature"], nodes["set_at"] = LEAF, -1
    for child in range(1, len(nodes), 2):
        node = nodes[open_nodes.pop(rng.integers(len(open_nodes)))]
        node["feature"], node["child"], node["missing_left"] = rng.integers(5), child, rng.integers(2)
        node["threshold"] = rng.choice([*GRID, np.inf, -np.inf])
        if node["feature"] in N_CATEGORIES:
            chosen = rng.random(N_CATEGORIES[node["feature"]]) < rng.choice([0, 0.5, 0.5, 1])
            node["set_at"] = len(sets)
            sets.extend(np.packbits(chosen, bitorder="little"))
        open_nodes += [child, child + 1]
    n_leaves = len(open_nodes)
    nodes["child"][open_nodes] = rng.permutation(n_leaves)
    values = rng.normal(size=(n_leaves, n_outputs if wide else 1)) / 4
    values *= rng.random(values.shape) < 0.7
    columns = rng.integers(1 if wide else n_outputs, size=n_leaves, dtype=np.int32)
    return VotingTree(Tree(nodes, np.array(sets, np.uint8)), columns, values, np.ones((n_leaves, 3)))


def holding(ensemble):
    model = uw.AdaBoostClassifier()
    model._fitted = ensemble
    return model


def random_ensemble(link, n_classes, wide=False, sizes=(0, 1, 3, 0, 12, 40, 150, 2)):
    rng = np.random.default_rng([n_classes, len(link), wide])
    n_outputs = n_classes if link == "multilabel" else count_outputs(n_classes)
    kinds = tuple("category" if j in N_CATEGORIES else "number" for j in range(5))
    schema = Schema(None, kinds, {j: tuple(map(str, range(n))) for j, n in N_CATEGORIES.items()})
    forest = Forest.of([random_member(rng, size, n_outputs, wide) for size in sizes])
    X = rng.choice(GRID, size=(150, 5))
    for j, n in N_CATEGORIES.items():
        X[:, j] = rng.integers(n, size=len(X))
    X[rng.random(X.shape) < 0.15] = np.nan
    classes = 10 * np.arange(n_classes) if n_classes else None
    weights = rng.integers(1, 3, len(sizes)).astype(float)  # whole, so that medians meet exact halves
    baseline = rng.normal(size=n_outputs) / 4 * (link != "median")
    return Ensemble(schema, classes, forest, weights, baseline, link, 0.7), X


@both
@pytest.mark.parametrize(
    ("link", "n_classes", "wide"),
    [
        *[(link, n, False) for link in ("votes", "log_odds", "shares") for n in (1, 2, 4)],
        *[(link, 4, True) for link in ("log_odds", "shares", "multilabel")],
        ("multilabel", 2, False),
        ("identity", 0, False),
        ("median", 0, False),
    ],
)
def test_every_link_on_random_trees(run, link, n_classes, wide):
    ensemble, X = random_ensemble(link, n_classes, wide)
    assert_same(run(holding(ensemble), X), ensembles.predict(ensemble, X))


@both
@pytest.mark.parametrize("link", ["identity", "median"])
def test_one_tree_of_one_leaf(run, link):
    ensemble, X = random_ensemble(link, 0, sizes=[0])
    assert_same(run(holding(ensemble), X), ensembles.predict(ensemble, X))


@both
@pytest.mark.parametrize(("link", "n_classes"), [("votes", 2), ("votes", 3), ("multilabel", 3)])
def test_huge_scores_do_not_overflow(run, link, n_classes):
    ensemble, X = random_ensemble(link, n_classes)
    ensemble = replace(ensemble, temperature=1e-9)
    assert_same(run(holding(ensemble), X), ensembles.predict(ensemble, X))


@both
def test_rounding_does_not_decide_a_tied_median(run):
    ensemble, X = random_ensemble("median", 0)
    tenths = replace(ensemble, round_weights=ensemble.round_weights / 10)
    assert_same(run(holding(tenths), X), ensembles.predict(ensemble, X))


@both
def test_a_number_that_is_no_code_is_missing(run):
    ensemble, X = random_ensemble("identity", 0)
    odd, blank = X.copy(), X.copy()
    for j, n in N_CATEGORIES.items():
        odd[::2, j], blank[::2, j] = np.resize([-1, n, 1.5, 1e300, -np.inf], 75), np.nan
    assert_same(run(holding(ensemble), odd), ensembles.predict(ensemble, blank))


@both
@pytest.mark.parametrize(("n_classes", "calibration"), [(2, "auto"), (2, None), (4, "auto"), (4, None)])
def test_fitted_adaboost(run, n_classes, calibration):
    model = uw.AdaBoostClassifier(
        max_depth=n_classes - 1, categorical_features=[5], calibration=calibration, random_state=0
    ).fit(*awkward(0, n_classes=n_classes))
    X, _ = awkward(1)
    assert_same(run(model, X), own_results(model, X))


@both
@pytest.mark.parametrize("algorithm", ["real", "gentle", "logit"])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_adaboost_family(run, algorithm, n_classes):
    model = uw.AdaBoostClassifier(algorithm=algorithm, n_estimators=15, max_depth=2, random_state=0)
    model.fit(*awkward(0, n_classes=n_classes))
    X, _ = awkward(1)
    assert_same(run(model, X), own_results(model, X))


@both
def test_multilabel_adaboost(run):
    X, y = awkward(0, n_classes=8)
    model = uw.AdaBoostClassifier(algorithm="gentle", random_state=0).fit(X, y[:, None] >> np.arange(3) & 1)
    assert_same(run(model, X), own_results(model, X))


@both
@pytest.mark.parametrize("values", [np.arange(12), [-3, 0.0, 0.5, 0.25, 90210, 1e20], [False, True]])
def test_numeric_categories_stand_for_themselves(run, values):
    rng = np.random.default_rng(0)
    picks = rng.integers(len(values), size=200)
    table = pd.DataFrame({"blank": np.nan, "kind": np.array(values)[picks], "noise": rng.random(200)})
    model = uw.AdaBoostClassifier(categorical_features=[0, 1], max_depth=2, random_state=0)
    model.fit(table, picks % 2 ^ (rng.random(200) < 0.1))
    assert_same(run(model, table), own_results(model, table))


def test_text_that_only_looks_like_a_number_gets_codes_by_position():
    model = uw.AdaBoostClassifier().fit(np.array([["01"], ["1"], ["7"]]), [0, 1, 1])
    metadata = {entry.key: json.loads(entry.value) for entry in uw.to_onnx(model).metadata_props}
    assert metadata["categories"] == {"x0": {"01": 0, "1": 1, "7": 2}}


@both
@pytest.mark.parametrize(
    ("name", "n_classes"),
    [
        ("RandomForestClassifier", 2),
        ("RandomForestClassifier", 4),
        ("RandomForestRegressor", 50),
        ("IteratedBaggingRegressor", 50),
        ("GradientBoostingClassifier", 2),
        ("GradientBoostingClassifier", 3),
        ("GradientBoostingRegressor", 50),
        ("AdaBoostRegressor", 50),
        ("MultiBoostClassifier", 3),
    ],
)
def test_the_other_ensembles(run, name, n_classes):
    model = getattr(uw, name)(n_estimators=10, categorical_features=[2, 5], random_state=0)
    model.fit(*awkward(0, n_classes=n_classes))
    X, _ = awkward(1)
    assert_same(run(model, X), own_results(model, X))


@pytest.mark.parametrize("export", [uw.to_onnx, uw.to_c])
def test_other_libraries_learners_are_refused(export):
    model = uw.AdaBoostClassifier(GaussianNB(), n_estimators=2).fit(*awkward(0, gaps=False))
    with pytest.raises(ValueError, match="holds other estimators"):
        export(model)


@pytest.mark.parametrize(("link", "n_classes"), [("votes", 2), ("votes", 3), ("median", 0)])
@pytest.mark.parametrize("n_rows", [0, 1])
def test_onnx_takes_any_number_of_rows(link, n_classes, n_rows):
    ensemble, X = random_ensemble(link, n_classes)
    assert run_onnx(holding(ensemble), X[:n_rows])[0].shape == (n_rows,)


@pytest.mark.parametrize(
    "labels",
    [[False, True], [-1.0, 3.0], ["no", "是"], np.array([3, 7], np.uint8), np.array(["a", "b"], object)],
)
def test_onnx_labels_keep_their_type(labels):
    model = uw.AdaBoostClassifier(n_estimators=3).fit(SIX[0], np.array(labels)[SIX[1]])
    found, expected = run_onnx(model, SIX[0])[0].tolist(), model.predict(SIX[0]).tolist()
    assert found == expected and type(found[0]) is type(expected[0])


@pytest.fixture(scope="module")
def wordy():
    table = pd.DataFrame({name: np.arange(40.0) % 3 for name in TEXTS})
    table[TEXTS[2]] = TEXTS * 4
    return uw.AdaBoostClassifier(n_estimators=5, max_depth=4, random_state=0).fit(table, TEXTS * 4), table


def test_onnx_metadata_is_enough_to_encode_a_table(wordy):
    model, table = wordy
    metadata = {entry.key: json.loads(entry.value) for entry in uw.to_onnx(model).metadata_props}
    assert metadata["feature_names"] == TEXTS and metadata["classes"] == sorted(TEXTS)
    codes = {name: table[name].map(own) for name, own in metadata["categories"].items()}
    assert_same(run_onnx(model, table.assign(**codes)), own_results(model, table))


def test_text_stays_text_in_c(wordy):
    library = compiled(wordy[0])

    def texts(name):
        return [each.decode() for each in (ctypes.c_char_p * len(TEXTS)).in_dll(library, name)]

    assert texts("model_feature_names") == TEXTS and texts("model_classes") == sorted(TEXTS)
    code = library.model_category
    code.restype, code.argtypes = ctypes.c_double, [ctypes.c_long, ctypes.c_char_p]
    assert [code(2, text.encode()) for text in sorted(TEXTS)] == list(range(len(TEXTS)))
    assert np.isnan([code(2, b"new"), code(2, None), code(0, b""), code(-1, b""), code(99, b"")]).all()


def test_a_nul_does_not_cut_a_category_short():
    model = uw.AdaBoostClassifier().fit(np.array([["a\0b"], ["c"]], object), [0, 1])
    code = compiled(model).model_category
    code.restype, code.argtypes = ctypes.c_double, [ctypes.c_long, ctypes.c_char_p]
    assert np.isnan(code(0, b"a")) and code(0, b"a\xc0\x80b") == 0


def test_one_program_holds_two_models(tmp_path):
    for prefix, y in (("first", SIX[1]), ("second", 1 - SIX[1])):
        (tmp_path / f"{prefix}.c").write_text(uw.to_c(uw.AdaBoostClassifier().fit(SIX[0], y), prefix))
    (tmp_path / "main.c").write_text(
        '#include <stdio.h>\n#define FIRST_DECLARATIONS_ONLY\n#include "first.c"\n#include "second.c"\n'
        "int main(void) { double row[FIRST_N_FEATURES] = {3};\n"
        'printf("%s %s", first_classes[first_predict(row)], second_classes[second_predict(row)]); }\n'
    )
    gcc("-O2", tmp_path / "main.c", tmp_path / "first.c", "-o", tmp_path / "main")
    assert subprocess.check_output([tmp_path / "main"]) == b"1 0"
    with pytest.raises(AssertionError, match="without -ffast-math"):
        gcc("-ffast-math", "-fsyntax-only", tmp_path / "first.c")


@pytest.mark.parametrize("prefix", ["", "1st", "a b", "a;", "é", "a\n", None])
def test_a_prefix_must_be_a_c_name(prefix):
    with pytest.raises(ValueError, match="prefix must be a C name"):
        uw.to_c(uw.AdaBoostClassifier().fit(*SIX), prefix)


@pytest.mark.parametrize("export", [uw.to_onnx, uw.to_c])
def test_only_our_fitted_models_export(export):
    with pytest.raises(NotFittedError):
        export(uw.AdaBoostClassifier())
    with pytest.raises(TypeError, match="Expected a fitted upweight model"):
        export("model.upw")


def test_many_categories_take_memory_in_proportion_to_the_export():
    pytest.importorskip("onnx")
    X = np.column_stack([np.arange(6000) % 2000, np.random.default_rng(0).normal(size=6000)])
    model = uw.RandomForestClassifier(1, categorical_features=[0], random_state=0)
    model.fit(X, np.random.default_rng(1).integers(2, size=len(X)))
    assert_same(run_onnx(model, X), own_results(model, X))
    # Each level of the tree lists each category about once, however many splits it has.
    assert uw.to_onnx(model).ByteSize() < 300_000
    model = uw.RandomForestClassifier(30, categorical_features=[0], random_state=0).fit(
        X, X[:, 1] * 1e6 % 2 > 1
    )
    tracemalloc.start()
    size = len(uw.to_c(model))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 6 * size
