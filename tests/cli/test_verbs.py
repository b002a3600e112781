from pathlib import Path

import pandas as pd
from typer.testing import CliRunner

from upweight.cli.app import app

EXAMPLE = Path(__file__).parents[2] / "examples" / "breast_cancer.csv"


def run(*words):
    result = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
    assert result.exit_code == 0
    return result.output


def test_fit_predict_and_evaluate(tmp_path):
    run("fit", EXAMPLE, "--target", "diagnosis", "-o", tmp_path / "model")
    run("predict", tmp_path / "model", EXAMPLE, "-o", tmp_path / "out.csv")
    written = pd.read_csv(tmp_path / "out.csv")
    assert list(written) == ["prediction", "probability_benign", "probability_malignant"]
    accuracy = (written.prediction == pd.read_csv(EXAMPLE).diagnosis).mean()
    assert accuracy > 0.98
    assert f"{accuracy:.4f}" in run("evaluate", tmp_path / "model", EXAMPLE, "--target", "diagnosis")
