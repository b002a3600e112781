import json

import numpy as np
import pytest
from typer.testing import CliRunner

import upweight as uw
from upweight.cli.app import app


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs a command in a scratch folder. Gives standard output or, for a failure, standard error."""
    monkeypatch.chdir(tmp_path)

    def run(command, status=0, stdin=None):
        result = CliRunner().invoke(app, command, input=stdin, catch_exceptions=False)
        assert result.exit_code == status, result.output
        if status:
            return result.stderr
        return json.loads(result.stdout) if "--json" in command else result.stdout

    return run


@pytest.fixture
def shop(tmp_path):
    """shop.csv, whose `sold` is yes exactly where the code is 007 or the price is over 70."""
    random = np.random.default_rng(0)
    rows = [["id", "code", "price", "day", "sold"]]
    for i in range(120):
        code, price = random.choice(["007", "7", "012"]), round(random.uniform(0, 100), 1)
        day = f"{random.integers(1, 29):02}/{random.integers(1, 13):02}/2024"
        rows.append([str(i + 1), code, str(price), day, "yes" if code == "007" or price > 70 else "no"])
    (tmp_path / "shop.csv").write_text("".join(",".join(row) + "\n" for row in rows))
    return rows


@pytest.fixture
def model(run, shop):
    run("fit shop.csv --target sold --no-tune --no-score -o model")
    return uw.load("model")
