"""A fitted model reads other files as it read its training file."""

import csv
import datetime
import io
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import upweight as uw
from tests.cli.results import predictions
from tests.cli.workbooks import workbook
from upweight.cli.reading import delimited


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


def test_new_categories_and_labels_are_reported(run, model):
    result = run("evaluate model - --json", stdin="code,price,day,sold\n99,90,,YES\n7,1,,maybe\n7,1,,\n")
    assert result["rows"] == 2 and result["scores"]["accuracy"] == 0.5
    assert [
        any(word in note for note in result["data"]["notes"]) for word in ("'99'", "maybe", "Skipped 1")
    ] == [True] * 3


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


@pytest.mark.parametrize("learner", ["", "--estimator linear"])
def test_a_later_file_has_the_categories_and_gaps_of_training(run, learner):
    towns = ["Ely", "", "Rye", "Ely"] * 10
    rows = [f"{town},{i % 3},{'no' if town else 'yes'}\n" for i, town in enumerate(towns)]
    Path("towns.csv").write_text("town,x,sold\n" + "".join(rows))
    run(f"fit towns.csv --target sold --no-tune --no-score --n-estimators 2 {learner} -o model")
    result = run("evaluate model towns.csv --json")
    assert result["data"]["notes"] == []
    assert result["scores"]["accuracy"] == 1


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
    X["x100"] = ["p", "q", "r"] * 10
    X.assign(y=(X.x7 > X.x90) | (X.x100 == "p")).to_csv("wide.csv", index=False)
    run("fit wide.csv -t y --no-tune --no-score -o model")
    later = X.mask(np.random.default_rng(0).random(X.shape) < 0.1)
    later.iloc[:, ::-1].to_csv("later.csv", na_rep="NA")
    assert predictions(run("predict model later.csv")) == uw.load("model").predict(later).tolist()
    later.assign(y=uw.load("model").predict(later), note="a").to_parquet("later.parquet")
    assert run("evaluate model later.parquet --json")["scores"]["accuracy"] == 1
    assert run("predict model later.parquet --keep note,x3 --json")[0]["note"] == "a"
    later.assign(x50=[1] * 29 + ["inf"]).to_csv("later.csv")
    assert "'x50' has infinity in data row 30" in run("predict model later.csv", 1)


def test_a_spreadsheets_habits_at_predict_time(run):
    Path("data.csv").write_text("town,day,y\n" + "St John's,2024-01-02,a\nEly,2024-01-02,b\n" * 3)
    run("fit data.csv -t y --no-tune -o model")
    text = "town,day\nSt John’s,\nEly,\nEly,\nTotal,\n"
    assert "looks like a total" in run("predict model - -o out.csv --encoding utf-8", stdin=text)
    assert predictions(Path("out.csv").read_text())[:2] == ["a", "b"]
    assert "'Total'" in run("predict model - -o out.csv --json", stdin=text)["notes"][1]
    assert "date format" in run("predict model -", 1, stdin="town,day\nEly,45300\n")
    assert "date format" in run("predict model -", 1, stdin=workbook([["town", "day"], ["Ely", 45300]]))
    assert "0 in every row" in run("evaluate model - --sample-weight w", 1, stdin="town,day,y,w\nEly,,b,0\n")
