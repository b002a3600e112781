import csv
import io


def predictions(text):
    return [row["prediction"] for row in csv.DictReader(io.StringIO(text))]
