"""`upweight fit --scheduler`."""

import itertools
import json

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import upweight as uw
from upweight.cli.app import app
from upweight.rows.cluster.transport import DaskShards
from upweight.rows.protocol import RowsLost


@pytest.fixture
def shop(tmp_path, monkeypatch):
    """Files that each lack something: any rows, a class, a category, or any value in a column."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "parts").mkdir()
    random, n = np.random.default_rng(0), 900
    table = pd.DataFrame(
        {
            "id": np.arange(n),
            "price": random.uniform(0, 100, n),
            "town": random.choice(["Oslo", "NA", "Rome"], n),
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(99, size=n), "D"),
            "w": random.integers(1, 4, n),
        }
    )
    table["sold"] = np.where((table["price"] > 70) | (table["town"] == "NA"), "yes", "no")
    table = table.sort_values("sold", ignore_index=True)
    table.loc[:99, "town"], table.loc[200:204, "sold"] = None, None
    for number, (start, stop) in enumerate([(0, 0), (0, 100), (100, 600), (600, n)]):
        table[start:stop].to_parquet(f"parts/{number}.parquet", index=False)
    table.to_parquet("whole.parquet", index=False)
    return table


def run(command, status=0):
    result = CliRunner().invoke(app, command, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.stderr if status else result.stdout


@pytest.mark.parametrize("flags", ["-t sold --sample-weight w", "-t price --ensemble gradient-boosting"])
def test_many_files_give_the_model_of_one(client, shop, flags):
    flags += " --n-estimators 5 --max-depth 2 --no-tune --json"
    on_cluster = json.loads(run(f"fit 'parts/*.parquet' --scheduler {client.scheduler.address} -o a {flags}"))
    alone = json.loads(run(f"fit whole.parquet --max-bins 255 --no-score -o b {flags}"))
    for name in ("rows", "rows_used", "task", "features", "left_out"):
        assert on_cluster["data"][name] == alone["data"][name]
    np.testing.assert_allclose(uw.load("a").history_["error"], uw.load("b").history_["error"], atol=1e-9)
    score, metric = on_cluster["held_out"], "accuracy" if "sold" in flags else "r2"
    assert 140 < score["rows"] < 220
    assert score["scores"][metric] > score["baseline"][metric] + 0.1
    said = [json.loads(run(f"evaluate {name} whole.parquet --json"))["scores"] for name in "ab"]
    assert said[0] == pytest.approx(said[1])


def test_mistakes_name_their_cause(client, shop):
    fit = f"fit --scheduler {client.scheduler.address} -t sold"
    assert "No file matches" in run(f"{fit} 'none/*.parquet'", 1)
    assert "--ensemble is one of" in run(f"{fit} parts --ensemble bagging", 1)
    assert "--trace" in run(f"{fit} parts --trace", 2)
    run(f"{fit} parts -o parts/1.parquet", 1)
    assert len(pd.read_parquet("parts/1.parquet")) == 100
    shop.drop(columns="day").to_parquet("parts/odd.parquet")
    assert "In odd.parquet: its columns differ from the first file's in 'day'" in run(f"{fit} parts", 1)
    shop.astype({"price": str}).to_parquet("parts/odd.parquet")
    assert "'price' is of kind number in 1.parquet, and category in odd.parquet" in run(f"{fit} parts", 1)
    shop.to_csv("parts/odd.parquet")
    assert "odd.parquet is not" in run(f"{fit} parts", 1)


def test_rounds_that_outlive_the_cluster_are_saved_beside_the_old_model(client, shop, monkeypatch, tmp_path):
    exchange, calls = DaskShards.exchange, itertools.count()

    def failing(*args):
        if next(calls) > 20:
            raise RowsLost("Gone")
        return exchange(*args)

    monkeypatch.setattr(DaskShards, "exchange", failing)
    (tmp_path / "m").write_text("old")
    said = run(f"fit parts -t sold --scheduler {client.scheduler.address} --no-score -o m", 1)
    assert f"keeps its {len(uw.load('m.partial'))} rounds so far. That model is saved as m.partial" in said
    assert (tmp_path / "m").read_text() == "old"
