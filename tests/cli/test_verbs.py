import csv
import datetime
import io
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
from tests.cli.workbooks import workbook
from upweight.cli.reading import delimited

EXAMPLE = Path(__file__).parents[2] / "examples" / "breast_cancer.csv"
FIT = "fit shop.csv --target sold --no-tune"


@pytest.fixture
def model(run, shop):
    run(f"{FIT} --no-score -o model")
    return uw.load("model")


def predictions(text):
    return [row["prediction"] for row in csv.DictReader(io.StringIO(text))]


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


def test_predict_finds_columns_and_reads_them_as_in_training(run, model):
    text = " PRICE ;extra;Day;Code\n10,5;x;01/02/2024;007\n10,5;x;01/02/2024;7\n;;;\n90;x;;7\n;;;\n"
    found = predictions(run("predict model -", stdin=text))
    assert len(found) == 4 and [found[0], found[1], found[3]] == ["yes", "no", "yes"]


def test_the_order_of_day_and_month_is_remembered(run):
    days = pd.date_range("2024-01-01", periods=90)
    pd.DataFrame({"day": days.strftime("%m/%d/%Y"), "month": days.month}).to_csv("days.csv", index=False)
    run("fit days.csv -t month --no-tune -o model")
    assert predictions(run("predict model -", stdin="day\n01/03/2024\n03/02/2024\n")) == ["1", "3"]
    assert predictions(run("predict model - --date-order dmy", stdin="day\n02/03/2024\n")) == ["3"]
    assert "--date-order" in run("predict model -", 1, stdin="day\n31/01/2024\n")


def test_without_names_columns_go_by_position(run):
    Path("train").write_text("a 1 5\nb 9 5\na 2 5\nb 8 5\n")
    run("fit train -t first --no-tune -o model")
    assert predictions(run("predict model train")) == [*"abab"]
    assert predictions(run("predict model -", stdin="9 5\n1 5\n")) == [*"ba"]
    assert "by position" in run("predict model -", 1, stdin="1 2 3 4\n")
    assert predictions(run("predict model -", stdin="a,1,5,\nb,9,5,\n")) == [*"ab"]
    assert "more than one way" in run("predict model -", 1, stdin="9,5,\n1,5,\n")


def test_libsvm_files_of_other_widths(run):
    Path("train").write_text("+1 1:1 3:1\n-1 2:1\n" * 3)
    run("fit train --no-tune -o model")
    assert predictions(run("predict model -", stdin="0 1:1 3:1 9:1\n0 2:1\n")) == ["1", "-1"]
    assert run("evaluate model train --json")["scores"]["accuracy"] == 1


def test_models_fitted_in_python(run):
    X = pd.DataFrame({"on": [True, False] * 4, "kind": pd.Categorical([1, 1, 2, 2] * 2)})
    y = X.on & (X.kind == 2)
    uw.AdaBoostClassifier(max_depth=2).fit(X, y).save("named")
    text = "kind,on,y\n2.0,TRUE,true\n1.0,TRUE,false\n2.0,FALSE,false\n"
    assert run("evaluate named - -t y --json", stdin=text)["scores"]["accuracy"] == 1
    assert "--target" in run("evaluate named -", 1, stdin=text)
    uw.AdaBoostClassifier().fit([[0, 1], [0, 2]], ["a", "b"]).save("bare")
    assert run("evaluate bare - -t y --json", stdin="p,y,q\n0,b,2\n0,a,1\n")["scores"]["accuracy"] == 1


def test_predict_streams_in_order_and_carries_columns(run, model, shop, monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK_BYTES", 200)
    assert run("predict model shop.csv --keep id,CODE -o out.csv.gz --json")["rows"] == 120
    written = pd.read_csv("out.csv.gz", dtype=str)
    assert written[["id", "code", "prediction"]].values.tolist() == [[*row[:2], row[4]] for row in shop[1:]]
    assert run("predict model shop.csv --keep id --json")[119]["id"] == "120"
    assert predictions(run("predict model -", stdin="code,price,day\n")) == []


def test_cell_text_cannot_become_a_formula(run, model):
    notes = ["=1+1", "@SUM(A1)", " +A1", "-A1", "-5.5", "-", "plain"]
    text = "=note,code,price,day\n" + "".join(f"{note},7,1,\n" for note in notes)
    rows = csv.reader(io.StringIO(run("predict model - --keep =note", stdin=text)))
    assert [row[0] for row in rows] == ["'=note", "'=1+1", "'@SUM(A1)", "' +A1", "'-A1", "-5.5", "-", "plain"]


def test_a_failure_leaves_the_old_output_whole(run, model, monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK_BYTES", 200)
    Path("bad.csv").write_text(Path("shop.csv").read_text() + "121,7,oops,,no\n")
    Path("out.csv").write_text("old")
    assert "row 121 has 'oops'" in run("predict model bad.csv -o out.csv", 1)
    assert Path("out.csv").read_text() == "old"
    assert {path.name for path in Path().iterdir()} == {"shop.csv", "bad.csv", "out.csv", "model"}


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


def test_new_categories_and_labels_are_reported(run, model):
    result = run("evaluate model - --json", stdin="code,price,day,sold\n99,90,,YES\n7,1,,maybe\n7,1,,\n")
    assert result["rows"] == 2 and result["scores"]["accuracy"] == 0.5
    assert [
        any(word in note for note in result["data"]["notes"]) for word in ("'99'", "maybe", "Skipped 1")
    ] == [True] * 3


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


def test_a_misspelt_column_at_predict_time(run, model):
    assert "Did you mean 'prise'?" in run("predict model -", 1, stdin="code,prise,day\n7,1,\n")


@pytest.mark.parametrize(
    "damage",
    [{"readings": {}}, {"missing": "abc"}, {"decimal": 3}, {"new": 1}, {"readings": [1]}, {"target": []}],
)
def test_a_damaged_recipe_is_refused(run, model, damage):
    model._facts["command_line"] |= damage
    model.save("model")
    assert "damaged" in run("predict model shop.csv", 1)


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


@pytest.mark.parametrize("learner", ["", "--estimator linear"])
def test_a_later_file_has_the_categories_and_gaps_of_training(run, learner):
    towns = ["Ely", "", "Rye", "Ely"] * 10
    rows = [f"{town},{i % 3},{'no' if town else 'yes'}\n" for i, town in enumerate(towns)]
    Path("towns.csv").write_text("town,x,sold\n" + "".join(rows))
    run(f"fit towns.csv --target sold --no-tune --no-score --n-estimators 2 {learner} -o model")
    result = run("evaluate model towns.csv --json")
    assert result["data"]["notes"] == []
    assert result["scores"]["accuracy"] == 1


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


@pytest.mark.parametrize("labels", [("10%", "20%"), ("$1.50", "$2"), ("0.5 kg", "1.0 kg"), ("0,50", "1,25")])
def test_two_fractions_are_classes_in_every_verb(run, labels):
    Path("data.csv").write_text("x;y\n" + "".join(f"{i % 7};{labels[i % 7 > 3]}\n" for i in range(30)))
    run("fit data.csv -t y --no-tune -o model")
    result = run("evaluate model data.csv --json")
    assert result["scores"]["accuracy"] == 1 and not result["data"]["notes"]


@pytest.mark.parametrize("gap", [None, "NA"])
def test_a_workbooks_dates_and_times_are_those_of_a_csv(run, gap):
    random = np.random.default_rng(0)
    rows = [["day", "hour", "y"], [gap, gap, "a"]]
    for day, hour in random.integers(1, 24, (40, 2)).tolist():
        rows.append([datetime.date(2024, 3, day), datetime.time(hour, 10), "ab"[day + hour > 24]])
    Path("xlsx").write_bytes(workbook(rows))
    with open("csv", "w", newline="") as file:
        csv.writer(file).writerows(rows)
    said = set()
    for trained in ("xlsx", "csv"):
        result = run(f"fit {trained} -t y --no-tune --no-score -o model --json")
        assert result["data"]["features"] == {"day": "date", "hour": "time"}
        said |= {run(f"predict model {later}") for later in ("xlsx", "csv")}
    assert len(said) == 1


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


def test_trees_predict_without_scikit_learn(run, model):
    script = """
import sys
from upweight.cli.app import app
for command in ("predict model shop.csv -o out.csv", "evaluate model shop.csv"):
    assert not app(command.split(), standalone_mode=False)
assert not {"sklearn", "pandas"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)


def test_a_wide_file_gives_pythons_predictions_or_names_the_cell(run):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 120)).round(2)).add_prefix("x")
    X.assign(y=X.x7 > X.x90).to_csv("wide.csv", index=False)
    run("fit wide.csv -t y --no-tune --no-score -o model")
    later = X.mask(X > 1)
    later.iloc[:, ::-1].to_csv("later.csv", na_rep="NA")
    assert predictions(run("predict model later.csv")) == uw.load("model").predict(later).tolist()
    later.assign(y=uw.load("model").predict(later), note="a").to_parquet("later.parquet")
    assert run("evaluate model later.parquet --json")["scores"]["accuracy"] == 1
    assert run("predict model later.parquet --keep note,x3 --json")[0]["note"] == "a"
    later.assign(x50=[1] * 29 + ["inf"]).to_csv("later.csv")
    assert "'x50' has infinity in data row 30" in run("predict model later.csv", 1)


def test_compare_weighs_rows_as_python_does(run):
    table = pd.read_csv(EXAMPLE).iloc[::5, -4:].assign(w=lambda rows: rows.index % 4)
    table.to_csv("data.csv", index=False)
    found = run("compare data.csv -t diagnosis --sample-weight w --n-estimators 2 --cv 2 --json")
    X = table.drop(columns=["diagnosis", "w"])
    expected = uw.compare(X, table.diagnosis, sample_weight=table.w, n_estimators=2, cv=2)
    assert [each["score"] for each in found["comparison"]["models"]] == [each.score for each in expected]
