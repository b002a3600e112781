import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyRegressor
from sklearn.metrics import balanced_accuracy_score, log_loss, r2_score

import upweight as uw
from tests.cli.results import predictions

EXAMPLE = Path(__file__).parents[2] / "examples" / "breast_cancer.csv"
FIT = "fit shop.csv --target sold --no-tune"


def test_fit_says_what_it_read_and_scored(run, shop):
    text = run(FIT)
    for part in ("120 rows, 5 columns", "1 categorical", "id (identifier)", "held-out", "commonest class"):
        assert part in text
    result = run(f"{FIT} --json --max-depth 2")
    assert result["data"]["features"] == {"code": "category", "price": "number", "day": "date"}
    assert result["model"]["given"] == {"max_depth": 2}
    assert result["held_out"]["scores"]["accuracy"] > 0.95 > 0.7 > result["held_out"]["baseline"]["accuracy"]


@pytest.mark.parametrize("target", ["sold", "price"])
def test_fit_tunes_what_is_not_given(run, shop, target):
    result = run(f"fit shop.csv -t {target} --n-estimators 8 --max-depth 2 --cv 2 --no-score -o model --json")
    chosen, saved = result["model"]["chosen"], uw.load("model")
    assert saved.best_params_ == chosen | {"n_estimators": 8, "max_depth": 2}
    assert "learning_rate" in chosen and "max_depth" not in chosen
    assert run("evaluate model shop.csv --json")["rows"] == 120


def test_tuning_never_sees_the_rows_that_score_it(run, monkeypatch):
    seen, fit = [], uw.AdaBoostClassifierCV.fit
    monkeypatch.setattr(
        uw.AdaBoostClassifierCV, "fit", lambda self, X, y: seen.append(len(y)) or fit(self, X, y)
    )
    result = run(["fit", str(EXAMPLE), "-t", "diagnosis", "--n-estimators=3", "--cv=2", "--json"])
    assert seen == [569 - result["held_out"]["rows"], 569]


def test_the_held_out_score_on_noise_is_chance(run):
    random = np.random.default_rng(0)
    pd.DataFrame(random.normal(size=(200, 5)), columns=[*"abcde"]).assign(y=[0, 1] * 100).to_csv("noise.csv")
    result = run("fit noise.csv -t y --no-tune --max-depth 6 -o model --json")
    assert result["held_out"]["scores"]["accuracy"] < 0.65
    assert run("evaluate model noise.csv --json")["scores"]["accuracy"] == 1


def test_the_saved_model_is_pythons_on_all_rows(run):
    table = pd.read_csv(EXAMPLE)
    table["w"] = np.arange(len(table)) % 3
    table.to_csv("data.csv", index=False)
    run("fit data.csv -t diagnosis --sample-weight w --no-tune --n-estimators 9 -o model")
    X, y = table.drop(columns=["diagnosis", "w"]), table.diagnosis
    expected = uw.AdaBoostClassifier(n_estimators=9, random_state=0).fit(X, y, table.w)
    run("predict model data.csv -o out.parquet")
    written = pd.read_parquet("out.parquet")
    assert list(written) == ["prediction", "probability_benign", "probability_malignant"]
    np.testing.assert_allclose(written.iloc[:, 1:], expected.predict_proba(X))
    assert run("evaluate model data.csv --json")["scores"] == pytest.approx(
        {
            "accuracy": expected.score(X, y),
            "balanced_accuracy": balanced_accuracy_score(y, expected.predict(X)),
            "log_loss": log_loss(y, expected.predict_proba(X)),
        }
    )


def test_regression(run, shop):
    run("fit shop.csv -t price --no-tune -o model")
    predicted = [float(each) for each in predictions(run("predict model shop.csv"))]
    truth = [float(row[2]) for row in shop[1:]]
    assert run("evaluate model shop.csv --json")["scores"]["r2"] == pytest.approx(r2_score(truth, predicted))


@pytest.mark.parametrize(
    ("flags", "name"),
    [
        ("-t sold --ensemble random-forest", "RandomForestClassifier"),
        ("-t sold --ensemble bagging --sampling wagging", "BaggingClassifier"),
        ("-t sold --ensemble multiboost", "MultiBoostClassifier"),
        ("-t sold --ensemble gradient-boosting", "GradientBoostingClassifier"),
        ("-t price --ensemble iterated-bagging", "IteratedBaggingRegressor"),
        ("-t sold --estimator stump --steps 10 --drop code", "AdaBoostClassifier"),
        ("-t sold --estimator linear --drop day", "AdaBoostClassifier"),
    ],
)
def test_other_models(run, shop, flags, name):
    run(f"fit shop.csv {flags} --n-estimators 4 --no-score -o model")
    assert run("describe model --json")["model"] == name
    result = run("evaluate model shop.csv --json")
    metric = next(iter(result["scores"]))
    assert result["scores"][metric] > result["baseline"][metric]


def test_inputs_are_never_overwritten(run, model):
    Path("link.csv").symlink_to("shop.csv")
    before = Path("shop.csv").read_bytes()
    for command in (
        f"{FIT} -o shop.csv",
        "predict model shop.csv -o link.csv",
        "export model -o model --format c",
    ):
        assert "would overwrite" in run(command, 1)
    assert Path("shop.csv").read_bytes() == before


@pytest.mark.parametrize(
    ("command", "status", "message"),
    [
        ("fit absent.csv -t y", 1, "absent.csv: No such file"),
        ("fit . -t y", 1, "directory"),
        ("fit shop.csv", 1, "Give --target"),
        ("fit shop.csv -t slod", 1, "Did you mean 'sold'?"),
        ("fit shop.csv -t day", 1, "holds dates"),
        (f"{FIT} --task regression", 1, "holds numbers"),
        (f"{FIT} --learning-rate -1", 1, "learning_rate"),
        (f"{FIT} --max-depth deep", 1, "max_depth"),
        ("fit shop.csv -t sold --scoring r2", 1, "--scoring r2 does not suit this classification of 'sold'"),
        ("fit shop.csv -t price --scoring roc_auc", 1, "Try r2"),
        ("compare shop.csv -t code --scoring roc_auc", 1, "roc_auc_ovr"),
        ("compare shop.csv -t sold --scoring auc", 1, "not one of scikit-learn's scorers"),
        (f"{FIT} --class-weight maybe=2", 1, "no class 'maybe'"),
        (f"{FIT} --class-weight 2", 1, "weights such as"),
        (f"{FIT} --class-weight yes=2,no", 1, "weights such as"),
        (f"{FIT} --loss square", 1, "--loss does not apply"),
        (f"{FIT} --ensemble iterated-bagging", 1, "cannot do classification"),
        (f"{FIT} -o nowhere/model", 1, "does not exist"),
        (f"{FIT} --encoding klingon", 2, "not an encoding"),
        (f"{FIT} --trace --scheduler local", 2, "--trace"),
        ("predict shop.csv model", 1, "not a model file"),
        ("predict model shop.csv -o out.xlsx", 1, "Cannot write"),
        ("evaluate model shop.csv -t code", 1, "the model's are 'no', 'yes'"),
        ("export model -o model.txt", 2, "onnx"),
    ],
)
def test_mistakes_get_a_message(run, model, command, status, message):
    assert message in run(command, status)


def test_a_files_text_cannot_command_the_terminal(run):
    text = run("fit - -t y --no-tune --encoding utf-8", stdin="[bold]x,y\n1,\x1b[2Ja\n2,b\n")
    assert "\x1b" not in text and "[bold]x" in text


def test_export(run, model):
    assert run("export model -o model.onnx --json")["format"] == "onnx"
    assert Path("model.onnx").read_bytes() == uw.to_onnx(model).SerializeToString()
    assert run("export model --format c --prefix shop") == uw.to_c(model, "shop")


def test_trace_prints_the_textbooks_five_points(run):
    points = "x0,x1,y\n1,2.1,1\n1.5,1.6,1\n1.3,1,-1\n1,1,-1\n2,1,1\n"
    command = "fit - -t y --estimator stump --steps 10 --target-error 0 --trace"
    rounds = run(f"{command} --json", stdin=points)["trace"]["rounds"]
    assert [each["alpha"] for each in rounds] == pytest.approx([0.693147, 0.972955, 0.895880], abs=1e-6)
    assert "x0 <= 1.3" in run(command, stdin=points)


def test_describe(run, model):
    assert run("describe model").strip() == str(uw.describe(model)).strip()
    assert run("describe model --json")["model"] == "AdaBoostClassifier"


def test_report(run, model):
    assert run("report model shop.csv --json")["output"] == "model.html"
    assert "price" in Path("model.html").read_text(encoding="utf-8")
    assert "exists" in run("report model shop.csv", 2)


def test_compare(run, shop):
    result = run("compare shop.csv -t sold --n-estimators 3 --cv 2 --json")
    assert "AdaBoost" in json.dumps(result["comparison"]) and result["data"]["rows"] == 120


def test_help_imports_nothing_heavy_and_the_verbs_need_no_data_frame_library(run, shop):
    script = f"""
import sys
class Absent:
    def find_spec(name, *rest):
        if name in ("pandas", "polars"):
            raise ModuleNotFoundError(name=name)
sys.meta_path.insert(0, Absent)
from upweight.cli.app import app
app(["fit", "--help"], standalone_mode=False)
assert not {{"numpy", "pyarrow", "duckdb"}} & set(sys.modules)
for command in ("{FIT} -o model", "predict model shop.csv -o out.csv", "evaluate model shop.csv"):
    assert not app(command.split(), standalone_mode=False)
"""
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)
    assert len(predictions(Path("out.csv").read_text())) == 120


@pytest.mark.parametrize(
    ("name", "values", "task"),
    [
        ("y", [*range(12)], "regression"),
        ("y", [3, 4, 5] * 4, "classification"),
        ("y", [*range(25)] * 3, "regression"),
        ("label", [*range(25)] * 3, "classification"),
    ],
)
def test_python_and_the_command_line_guess_the_same_task(run, name, values, task):
    table = pd.DataFrame({"x": np.array(values) + 0.5, name: values})
    table.to_csv("data.csv", index=False)
    assert run(f"fit data.csv -t {name} --no-tune --no-score --json")["data"]["task"] == task
    assert (
        uw.compare(table[["x"]], table[name], cv=2, models={"any": DummyRegressor()}, scoring="r2").task
        == task
    )


@pytest.mark.parametrize(
    ("labels", "flag", "weights"),
    [
        (("no", "yes"), "YES=5", {"yes": 5}),
        (("0", "1"), "0:0.5, 1.0:2", {0: 0.5, 1: 2}),
        (("<=50", "a,b"), "<=50=3,a,b=1e1", {"<=50": 3, "a,b": 10}),
    ],
)
def test_a_weight_for_each_class(run, labels, flag, weights):
    Path("data.csv").write_text("x;y\n" + "".join(f"{i % 7};{labels[i % 3 > 1]}\n" for i in range(30)))
    run([*["fit", "data.csv", "-t", "y", "--no-tune", "-o", "model", "--class-weight"], flag])
    assert uw.load("model").class_weight == weights


def test_compare_weighs_rows_as_python_does(run):
    table = pd.read_csv(EXAMPLE).iloc[::5, -4:].assign(w=lambda rows: rows.index % 4)
    table.to_csv("data.csv", index=False)
    found = run("compare data.csv -t diagnosis --sample-weight w --n-estimators 2 --cv 2 --json")
    X = table.drop(columns=["diagnosis", "w"])
    expected = uw.compare(X, table.diagnosis, sample_weight=table.w, n_estimators=2, cv=2)
    assert [each["score"] for each in found["comparison"]["models"]] == [each.score for each in expected]
