"""Files as people save them give the clean file's result, or a message that names the cause."""

import csv
import datetime
import gzip
import io

import numpy as np
import pyarrow as pa
import pyarrow.parquet
import pytest

from tests.cli.workbooks import workbook
from upweight.cli.choices import ColumnChoices
from upweight.cli.reading import delimited, wide
from upweight.cli.reading.opening import open_source, read_parts
from upweight.cli.reading.options import ReadOptions
from upweight.cli.training_file import read_training
from upweight.data.schema import Schema

CLEAN = "size,town,code,label\n1234.5,Zürich,007,yes\n-2.25,Köln,012,no\n,Málaga,007,yes\n40,Köln,7,no\n"
FEATURES = {
    "size": [1234.5, -2.25, None, 40],
    "town": ["Zürich", "Köln", "Málaga", "Köln"],
    "code": ["007", "012", "007", "7"],
}
SEMICOLONS = CLEAN.replace(",", ";")
HEADER, BODY = CLEAN.split("\n", 1)


@pytest.fixture
def read(tmp_path):
    def read(content, target="label", name="d[1].csv", choices=None, **options):
        path = tmp_path / "label=7" / name  # neither a pattern nor a partition
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_training(str(path), ColumnChoices(target, **choices or {}), ReadOptions(**options))[0]

    return read


@pytest.fixture
def column(read):
    def column(cells, **options):
        rows = "".join(f"{cell};{'ab'[i % 2]}\n" for i, cell in enumerate(cells))
        return read("x;label\n" + rows, choices={"use": ("x",)}, **options).X["x"].to_pylist()

    return column


SAME = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "aligned": CLEAN.replace("\n,", "\n?,").replace(",", "   ").replace("\n", " \n  "),
    "padded": CLEAN.replace(",", " , "),
    "padded quotes": CLEAN.replace(",Köln", ', "Köln"'),
    "decimal commas": SEMICOLONS.replace(".", ","),
    "thousands points": SEMICOLONS.replace(".", ",").replace("1234", "1.234"),
    "thousands commas": CLEAN.replace("1234.5", '"1,234.5"'),
    "declared separator": "sep=;\n" + SEMICOLONS,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "title": "Sales, 2024\n\n" + CLEAN,
    "title and CRLF": ("Sales\n\n\n" + CLEAN).replace("\n", "\r\n"),
    "padded title": "Sales,,,\nMade on:,2024-01-01,,\n,,,\n" + CLEAN,
    "units": f"{HEADER}\nkg,,,\n{BODY}",
    "comments": "# made by hand\n" + CLEAN + "# end\n",
    "blank rows": CLEAN.replace("no\n", "no\n\n  \n,,,\n"),
    "names in a comment": "# " + CLEAN.replace("\n,", "\n?,").replace(",", " "),
    "repeated header": CLEAN.replace("no\n", f"no\n{HEADER}\n", 1),
    "total": CLEAN + "Total,,,\n",
    "empty columns": CLEAN.replace("\n", ",,\n"),
    "separator after rows": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "separator after header": f"{HEADER},\n{BODY}",
    "NA": CLEAN.replace("\n,", "\nNA,"),
    "spreadsheet error": CLEAN.replace("\n,", "\n#DIV/0!,"),
    "BOM before a quote": CLEAN.replace("size", '"size"').encode("utf-8-sig"),
    "UTF-16": CLEAN.encode("utf-16"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "separate accents": CLEAN.replace("ö", "o\u0308", 1),
    "gzip": gzip.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("name", SAME)
def test_same_as_clean(read, name):
    data = read(SAME[name])
    assert data.X.to_pydict() == FEATURES
    assert data.y.tolist() == ["yes", "no", "yes", "no"]
    skips = ("title", "units", "comments", "blank rows", "total", "repeated")
    assert bool(data.summary["notes"]) == any(word in name for word in skips)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        (HEADER, "no rows"),
        (CLEAN + "1,2\n" + BODY, "line 6 has 2 cells.*--skip-bad-rows"),
        (CLEAN + "Exported by the shop\n", "line 6 has 1 cell,"),
        (CLEAN.replace("yes", '"yes', 1) + BODY, "quote that opens on line 2|has 1|its header"),
        (HEADER + "\n" + BODY * 100 + '1,a,b,"yes\n' + BODY, "quote that opens on line 402"),
        (CLEAN.replace("40", "forty"), "'size' holds numbers.*row 4 has 'forty'.*--missing"),
        (CLEAN.replace("40", "inf"), "infinity in data row 4"),
        (CLEAN.replace("label", "lable"), "Did you mean 'lable'"),
        ("a,label\n" + "1,2,x\n" * 4, "header has 2 names, but its rows have 3"),
        ("x;label\n1.234;a\n999;b\n", "--decimal"),
        ("x;label\n1,234;a\n999;b\n", "--decimal"),
        ("x,label\n01/02/2024,a\n03/04/2024,b\n", "--date-order"),
        (gzip.compress(CLEAN.encode() * 50)[:-20], "Cannot read"),
        (b"PAR1 and no more", "Cannot read"),
        (b"PK\x03\x04 and no more", "not a workbook"),
        (bytes(range(256)) * 8, "not text"),
    ],
    ids=lambda value: str(value)[-25:],
)
def test_refused_with_the_cause(read, content, message):
    with pytest.raises(ValueError, match=message):
        read(content)


def test_flags_settle_what_was_refused(read, column):
    data = read(CLEAN + "1,2\n", skip_bad_rows=True)
    assert data.X.to_pydict() == FEATURES
    assert data.summary["notes"] == ["Skipped 1 bad row, the first on line 6"]
    assert column(["1", "2.5", "forty"], missing=("forty",)) == [1, 2.5, None]
    assert column(["1,234", "999"], decimal=",") == [1.234, 999]
    assert column(["1,234", "999"], decimal=".") == [1234, 999]
    assert column(["01/02/2024"] * 2, date_order="mdy")[0] == datetime.datetime(2024, 1, 2)
    assert column(["NA", "EU"], not_missing=("NA",)) == ["NA", "EU"]
    with pytest.raises(ValueError, match="--encoding"):
        read(CLEAN.encode("cp1252"), encoding="utf-8")


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["$1,200.50", "(3.5)", "−4", "5-", "+6"], [1200.5, -3.5, -4, -5, 6]),
        (["12 kg", "3.5 kg"], [12, 3.5]),
        (["50%", "12.5%"], [0.5, 0.125]),
        (["1\u00a0234,5", "2,5 €"], [1234.5, 2.5]),
        (["18.00.00", "19.30.15"], [64_800, 70_215]),
        (["6:05", "1:00 PM"], [21_900, 46_800]),
        (["0", "1", "2", "3+", "3+", "0"], ["0", "1", "2", "3+", "3+", "0"]),
        (["1A", "2A", "1A"], ["1A", "2A", "1A"]),
        (["None", "Some"], ["None", "Some"]),
        (["1"] * 30_000 + ["1.7"], [1] * 30_000 + [1.7]),
        (["1"] * 30_000 + ["01"], ["1"] * 30_000 + ["01"]),
    ],
    ids=lambda cells: str(cells[-1]),
)
def test_cells(column, cells, values):
    assert column(cells) == values


def test_a_late_stray_word_is_named(column):
    with pytest.raises(ValueError, match="row 30,001 has 'oops'"):
        column(["1", "2"] * 15_000 + ["oops"])


@pytest.mark.parametrize(
    "spelling",
    ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%Y/%m/%d", "%d %b %Y", "%B %d, %Y", "%d-%b-%y"],
)
def test_dates(column, spelling):
    days = [datetime.datetime(2024, 1, 31), datetime.datetime(2023, 2, 3)]
    assert column([day.strftime(spelling) for day in days]) == days


def test_moments_are_in_utc_and_impossible_days_are_refused(column):
    cells = ["2024-01-31T12:00:00Z", "2024-01-31 14:00:00+02:00", "31/01/2024 12:00"]
    assert column(cells) == [datetime.datetime(2024, 1, 31, 12)] * 3
    with pytest.raises(ValueError, match="2024-02-31"):
        column(["2024-01-31", "2024-02-01", "2024-02-31"])


def test_no_header_with_comma_and_space(read):
    data = read("39, State-gov, 77516, <=50K\n50, ?, 83311, >50K\n38, Private, 215646, <=50K\n", "last")
    assert data.X.to_pydict()["column_2"] == ["State-gov", None, "Private"]
    assert data.y.tolist() == ["<=50K", ">50K", "<=50K"]


def test_no_header_with_labels_written_as_fractions(read):
    data = read("2.000000\t1.5\t-1.000000\n1.000000\t?\t1.000000", "3")
    assert data.y.tolist() == [-1, 1] and data.y.dtype.kind == "i"


def test_no_header_and_only_text(read):
    assert read("p,x,s\ne,x,y\ne,b,s\np,x,y\n", "first").y.tolist() == ["p", "e", "e", "p"]


def test_a_first_row_that_is_mostly_gaps_is_a_row(read):
    assert read("bob,,,,u\n" + "k,1,2,3,v\nk,1,2,3,u\n" * 3, "last").summary["rows"] == 7


def test_labels_too_long_for_a_double_stay_apart(read):
    assert (
        len(
            set(
                read(
                    "x,label\n1,9007199254740993\n2,9007199254740992\n3,5\n",
                    choices={"task": "classification"},
                ).y
            )
        )
        == 3
    )


def test_names_that_are_numbers(read):
    assert read("2019,2020,label\n1,2,a\n3,4,b\n").X.to_pydict() == {"2019": [1, 3], "2020": [2, 4]}
    assert read("0,1,2,3\n5,2,1,7\n3,4,0,8\n", "last").summary["rows"] == 2


def test_header_one_name_short_below_comments(read):
    data = read(";;; Mode: Lisp\n;;; Last edit\n\nA,B\n\nSKY,1.0,2.0\nPATH,3.0,4.0\nSKY,5.0,6.0\n", "first")
    assert data.X.to_pydict() == {"A": [1, 3, 5], "B": [2, 4, 6]}


def test_gbk_with_an_identifier_in_class_order(read):
    rows = [f"{i + 1},{['青绿', '乌黑', '浅白'][i % 3]},{'是否'[i > 7]}\n" for i in range(17)]
    data = read(("编号,色泽,好瓜\n" + "".join(rows)).encode("gbk"), "好瓜", "西瓜.csv")
    assert data.summary["left_out"] == {"编号": "identifier"}
    assert data.X["色泽"][1].as_py() == "乌黑"


def test_names_that_differ_only_by_case_or_not_at_all(read):
    text = "VALUE,Value,x,x\n1,2.5,3,4\n5,6.5,7,8\n"
    assert read(text, "Value").X.column_names == ["VALUE", "x", "x_4"]
    with pytest.raises(ValueError, match="spell it exactly"):
        read(text, "value")


def test_a_code_for_gaps_is_pointed_out_and_can_be_named(read):
    text = "x;label\n" + "".join(f"{x};{y}\n" for x, y in [("2,6", "1,5"), ("-200", "-200,0")] * 2 + [(1, 3)])
    assert "--missing=-200" in read(text).summary["notes"][0]
    data = read(text, missing=("-200",))
    assert data.summary["notes"] == ["Skipped 2 rows with a gap for 'label'"]
    assert data.X["x"].to_pylist() == [2.6, 2.6, 1]


def test_labels_that_differ_only_in_spelling_are_pointed_out(read):
    assert "both 'yes', 'Yes.'" in read(CLEAN + "1,Köln,7,Yes.\n").summary["notes"][0]


def test_identifiers_and_free_text_are_left_out_unless_asked_for(read):
    rows = [f'{i},u{i * 7},"a note, number {i} of many",{i * i % 31},,{i % 2}\n' for i in range(40)]
    text = "n,user,note,x,blank,label\n" + "".join(rows)
    reasons = {"n": "identifier", "user": "identifier", "note": "free text", "blank": "empty"}
    assert read(text).summary["left_out"] == reasons
    assert read(text, choices={"use": ("n,user",), "drop": ("X",)}).X.column_names == ["n", "user"]


@pytest.mark.parametrize(
    ("labels", "task"),
    [([3, 4, 5, 6] * 5, "classification"), (range(30), "regression"), ([0.5, 1.5, 2.5] * 9, "regression")],
)
def test_task(read, labels, task):
    assert read("x,label\n" + "".join(f"1.5,{label}\n" for label in labels)).task == task


def test_parquet_keeps_its_types(read):
    table = pa.table(
        {
            "code": ["1", "2"],
            "on": [True, None],
            "day": [datetime.date(2024, 1, 2)] * 2,
            "label": ["NA", "EU"],
        }
    )
    pyarrow.parquet.write_table(table, file := io.BytesIO())
    data = read(file.getvalue())
    assert data.summary["features"] == {"code": "category", "on": "category", "day": "date"}
    assert data.y.tolist() == ["NA", "EU"]


def test_arff(read):
    text = "% notes\n@relation 'r'\n@attribute 'a b' numeric\n@attribute 'c' {'1','x y'}\n"
    text += "@attribute k {no,yes}\n"
    data = read(text + "@data\n1.5,'x y',no\n?,?,yes\n2,'1',no\n%\n", None)
    assert data.X.to_pydict() == {"a b": [1.5, None, 2], "c": ["x y", None, "1"]}
    with pytest.raises(ValueError, match="as ARFF"):
        read(text + "@data\n1.5\n", None)


def test_libsvm_stays_sparse(read):
    data = read("+1 1:0.5 3:-1 \n-1\n-1 2:2 \n", None, "heart")
    assert data.X.toarray().tolist() == [[0.5, 0, -1], [0, 0, 0], [0, 2, 0]]
    assert data.y.tolist() == [1, -1, -1]


@pytest.mark.parametrize("above", [[], [["Sales"], []], [[], [], ["Sales"]]])
def test_xlsx(read, above):
    rows = [*above, ["x", "code", "label"], [1.5e-12, "007", 1], [None, "012", 0], [2.5, "007", 1]]
    data = read(workbook(rows))
    assert data.X.to_pydict() == {"x": [1.5e-12, None, 2.5], "code": ["007", "012", "007"]}
    with pytest.raises(ValueError, match="row 1,203 has 'oops'"):
        read(workbook(rows + rows[-1:] * 1199 + [["oops", "007", 1]]))
    with pytest.raises(ValueError, match="sheets are 'S'"):
        read(workbook(rows), sheet="T")


@pytest.mark.parametrize("seed", range(12))
def test_streaming_gives_every_row_once_wherever_the_file_turns_irregular(tmp_path, monkeypatch, seed):
    monkeypatch.setattr(delimited, "_BLOCK_BYTES", 256)
    random = np.random.default_rng(seed)
    rows = [[str(i), random.choice(["a", "b, c", 'say "d"']), "1.5"] for i in range(400)]
    rows[random.integers(400)] = ["", "", ""] if seed % 2 else ["7", "two\nlines", "2"]
    written = [["n", "text", "x"], *rows, ["", "", ""]]
    for odd in ([], ["# remark"], [" "])[: seed % 4]:
        written.insert(random.integers(1, 400), odd)
    with open(tmp_path / "data", "w", newline="") as file:
        csv.writer(file, delimiter=",;\t"[seed % 3]).writerows(written)
    with open_source(tmp_path / "data", ReadOptions()) as source:
        parts = list(read_parts(source))
    assert [[cell or "" for cell in row.values()] for part in parts for row in part.to_pylist()] == rows


def test_shuffled_row_numbers_under_no_name_are_left_out(read):
    rows = "".join(f"{i * 7 % 40},{i % 3},{'ab'[i * 7 % 40 < 20]}\n" for i in range(40))
    assert read(",x,label\n" + rows).summary["left_out"] == {"column_1": "identifier"}
    assert not read(rows, "last").summary["left_out"]


def test_numbers_flagged_as_categories_reach_the_model_as_categories(read):
    rows = "".join(f"250.{i % 40 + 10}1,{'ab'[i % 2]}\n" for i in range(120))
    data = read("code,label\n" + rows, choices={"categorical": ("code",)})
    assert Schema.learn(data.X)[0].kinds == ("category",)


@pytest.mark.parametrize("seed", range(40))
def test_columns_read_together_are_as_when_read_alone(read, monkeypatch, seed):
    random = np.random.default_rng(seed)
    odd = ["", "NA", "-", "nan", " 4", "007", "1,234", "1.234", "2,5", "$3", "5%", "-99", "inf", "true", "a"]
    usual = [["1", "20", "0"], ["1.5", "0.25", "7"], ["1,5", "0,25", "7"]][seed % 3]
    columns = [random.choice(usual, 8).astype(object) for _ in range(8)]
    for cells in columns[:3]:
        cells[: random.choice([1, 1, 8])] = random.choice(odd)
    csv.writer(text := io.StringIO(), delimiter=",;"[seed % 2]).writerows(
        [[*"abcdefgh", "label"], *list(zip(*columns, "xy" * 4, strict=True))[::-1]]
    )

    def outcome():
        try:
            data = read(text.getvalue(), missing=("-99",))
        except ValueError as error:
            return str(error)
        return data.X.to_pydict(), data.summary

    alone = outcome()
    monkeypatch.setattr(wide, "MANY_COLUMNS", 1)
    assert outcome() == alone


@pytest.mark.parametrize("cover", [[], [["Exported on Monday"]]])
def test_a_workbooks_cover_sheet_is_passed_over(read, cover):
    data = read(workbook(cover, [["x", "label"], [1.5, "a"], [2.5, "b"]]))
    assert data.X.to_pydict() == {"x": [1.5, 2.5]} and "Read 'SS'" in data.summary["notes"][0]
