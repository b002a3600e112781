"""Train on awkward public files, and check what was read: python -m benchmarks.messy_files --data FOLDER

Other flags, such as --no-tune, go to `upweight fit`. Files that FOLDER/messy lacks are listed as absent.
"""

import json
import sys
import tempfile

from typer.testing import CliRunner

from benchmarks.options import parser_for
from upweight.cli.app import app

# The target, and the rows and columns that the file is known to have.
FILES = {
    "horseColicTraining2.txt": ("last", 299, 22),
    "horseColicTest2.txt": ("last", 67, 22),
    "winequality-red.csv": ("quality", 1599, 12),
    "adult-first4000.data": ("last", 4000, 15),
    "datingTestSet.txt": ("last", 1000, 4),
    "AirQualityUCI.csv": ("C6H6(GT)", 9357, 15),
    "西瓜数据集3.0.csv": ("好瓜", 17, 10),
    "oecd_bli_2015.csv": ("Value", 3292, 17),
    "titanic-train.csv": ("Survived", 891, 12),
    "horse-colic.data": ("24", 300, 28),
    "segmentation.data": ("first", 210, 20),
    "heart_scale": ("first", 270, 14),
    "labor.arff": ("class", 57, 17),
}


def upweight(*words):
    result = CliRunner().invoke(app, [*map(str, words), "--json"], catch_exceptions=False)
    if result.exit_code:
        raise ValueError(result.stderr.strip())
    return json.loads(result.stdout)


def check(path, target, shape, flags):
    """Fit, then predict the same file with the saved model."""
    with tempfile.TemporaryDirectory() as scratch:
        fitted = upweight("fit", path, "--target", target, "-o", f"{scratch}/model", *flags)
        predicted = upweight("predict", f"{scratch}/model", path, "-o", f"{scratch}/out.csv")
    data, score = fitted["data"], fitted["held_out"]
    if (data["rows"], data["columns"], predicted["rows"]) != (*shape, shape[0]):
        raise ValueError(f"read {data['rows']} x {data['columns']} and predicted {predicted['rows']} rows")
    metric = next(iter(score["scores"]))
    figures = f"{metric} {score['scores'][metric]:.3f} | {score['baseline'][metric]:.3f}"
    return f"{shape[0]:,} x {shape[1]} | {figures} | {', '.join(data['left_out'])}"


def main(folder, flags):
    failures = 0
    print("| file | read | held-out score | baseline | left out |\n|---|---|---|---|---|")
    for name, (target, *shape) in FILES.items():
        path = folder / "messy" / name
        try:
            outcome = check(path, target, shape, flags) if path.exists() else "absent"
        except ValueError as error:
            outcome, failures = f"FAILED: {error}", failures + 1
        print(f"| {name} | {outcome} |", flush=True)
    return int(failures > 0)


if __name__ == "__main__":
    arguments, flags = parser_for(__doc__, needs_data=True).parse_known_args()
    sys.exit(main(arguments.data, flags))
