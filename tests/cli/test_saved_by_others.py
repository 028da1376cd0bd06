"""Files as R, pandas, Excel and Weka save them."""

import csv
import io
import json
import sys
import uuid
import zipfile
from datetime import UTC, date, datetime, time, timedelta
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

import fasttree
from fasttree.cli.main import main
from fasttree.cli.reading import delimited
from fasttree.cli.reading.examples import read_examples
from fasttree.cli.reading.files import read_table
from fasttree.cli.reading.options import ReadOptions

FIT = "--target repaid -o m"


def write(text, name="t.csv"):
    Path(name).write_bytes(text.encode())
    return Path(name)


def answers(outcome):
    return [row[-1] for row in csv.reader(io.StringIO(outcome.out))][1:]


def assert_clean_model(cli, name, options=""):
    outcome = cli(f"fit {name} {FIT} {options}")
    assert outcome.out == cli(f"fit loans.csv {FIT}").out
    return outcome


@pytest.fixture
def column(cli):
    """Return a function that gives the column which these cells are read as."""

    def column(*cells, **options):
        path = write("x\ty\n" + "".join(f"{cell}\ta\n" for cell in cells))
        return read_table(path, ReadOptions(**options))["x"]

    return column


@pytest.fixture
def target(cli):
    def target(*cells, **options):
        path = write("x,y\n" + "".join(f"0.5,{cell}\n" for cell in cells))
        return read_examples(path, ReadOptions(target="y", **options)).target

    return target


SHUFFLED = np.random.default_rng(0).permutation(200)


@pytest.mark.parametrize(
    ("name", "ids"),
    [
        ("", range(200)),
        ("", [*range(100), *range(100)]),
        ("", [f"car {i}" for i in range(200)]),
        ("Unnamed: 0", SHUFFLED * 3),
        ("", SHUFFLED * 3.0),
        ("X", SHUFFLED + 1),
        ("X", SHUFFLED * 3),
        ("n", SHUFFLED + 1.0),
        ("PassengerId", range(892, 1092)),
        ("case", range(1001, 1201)),
        ("loan_id", SHUFFLED * 7),
        ("id", [0, *range(199)]),
        ("id", [None, *range(199)]),
        ("CUSTOMERID", SHUFFLED * 7),
        ("case", [*range(5), *range(7, 202)]),
    ],
)
def test_row_numbers_are_left_out(cli, loans, name, ids):
    loans.insert(0, name, ids)
    loans.to_csv("t.csv", index=False)
    assert f"--use {name or 'column 1'!r}" in assert_clean_model(cli, "t.csv").err


def test_row_numbers_in_parquet_and_when_wanted(cli, loans):
    Path("f").mkdir()
    loans.assign(n=range(200)).to_parquet("f/t.parquet")
    assert_clean_model(cli, "f/t.parquet")
    assert "Columns: 3," in cli(f"fit f {FIT}").out
    assert "Columns: 4," in cli(f"fit f/t.parquet {FIT} --use n").out


def test_distinct_measurements_are_no_ids(cli, loans):
    loans.assign(paid=SHUFFLED * 7, price_index=SHUFFLED + 90).to_csv("t.csv", index=False)
    assert "Columns: 5," in cli(f"fit t.csv {FIT}").out


@pytest.mark.parametrize("separator", [",", " "])
def test_no_header(cli, refusal, fitted, separator):
    fitted.to_csv("t.csv", sep=separator, header=False, index=False)
    fitted.iloc[:, :3].to_csv("new.csv", sep=separator, header=False, index=False)
    for line in ("fit t.csv --target 4", "fit t.csv --target yes", "predict loans.model new.csv"):
        assert "--no-header" in refusal(line)
    cli("fit t.csv --target 4 --no-header -o m")
    for files in ("m t.csv", "m new.csv", "loans.model new.csv"):
        assert answers(cli(f"predict {files} --no-header")) == list(fitted.repaid)
    assert "just the model's 3 columns" in refusal("predict loans.model t.csv --no-header")


@pytest.mark.parametrize("rows", [[[5.1, 0.2, 1], [4.9, 0.3, 2]], [list("abc"), list("abd")]])
def test_a_model_without_names_loses_no_row(cli, refusal, rows):
    fasttree.DecisionTreeClassifier().fit(np.array(rows, object), ["p", "q"]).save("m")
    frame = pd.DataFrame(rows * 2)
    frame.to_csv("t.csv", header=False, index=False)
    assert "--no-header" in refusal("predict m t.csv")
    assert answers(cli("predict m t.csv --no-header")) == list("pqpq")
    frame.to_csv("t.csv")
    assert answers(cli("predict m t.csv")) == list("pqpq")


@pytest.mark.parametrize("header", ["2019,2020,y", ",,y"])
def test_a_header_is_known_by_its_target(cli, header):
    write(f"{header}\n1.5,2.5,a\n3.5,4.5,b\n")
    assert "Rows: 2. Columns: 2," in cli("fit t.csv --target y").out


@pytest.mark.parametrize(
    "classes",
    [
        ["01", "001", "08123"],
        ["250.1", "250.10"],
        ["+1", "-1"],
        ["1", "2", "3+"],
        ["0x10", "16"],
        ["None", "-", "mild"],
        ["18446744073709551616", "18446744073709551617"],
    ],
)
def test_classes_stay_as_written(cli, classes):
    write("x,y\n" + "".join(f"{x},{label}\n" for x, label in enumerate(classes)))
    cli("fit t.csv --target y --model id3 -o m")
    assert answers(cli("predict m t.csv")) == classes


def test_a_target_is_read_for_its_use(target):
    assert target("10", "-2").labels().to_pylist() == [10, -2]
    assert target("$1.50", "2").numbers().tolist() == [1.5, 2]
    with pytest.raises(ValueError, match="must hold classes"):
        target("1.5", "2").labels()
    assert target("1.5", "2", categorical=["y"]).labels().to_pylist() == ["1.5", "2"]


@pytest.mark.parametrize("mark", ["NA", " NA", "?", "NULL", "#N/A", "nan"])
def test_a_mark_in_the_target_is_missing_unless_quoted(target, mark):
    assert target("EU", f'"{mark}"').labels().to_pylist() == ["EU", mark.strip()]
    with pytest.raises(ValueError, match="missing in data row 3"):
        target("EU", f'"{mark}"', mark)


@pytest.mark.parametrize("start", ["", "\ufeff", "Title\n", "Title\r", "\ufeffTitle\r\n\n"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_a_line_break_in_the_header(cli, start, end):
    path = write(start + end.join(['"size\n(cm)",y', "1,a", "2,b", ""]))
    assert read_table(path, ReadOptions()).to_pydict() == {"size\n(cm)": [1, 2], "y": ["a", "b"]}


@pytest.mark.parametrize("separator", [" ", "\t", ","])
@pytest.mark.parametrize("quoting", [csv.QUOTE_NONNUMERIC, csv.QUOTE_MINIMAL])
def test_a_header_that_is_one_cell_short(cli, loans, separator, quoting):
    loans.to_csv("t.csv", sep=separator, quoting=quoting, index_label=False)
    assert_clean_model(cli, "t.csv")
    assert answers(cli("predict m t.csv")) == list(loans.repaid)


def test_columns_aligned_with_spaces(cli, loans):
    assert_clean_model(cli, write(loans.to_string(index=False)))


def test_spaces_do_not_split_a_single_column(cli):
    frame = pd.DataFrame({"home town": ["New York", "San Jose"]})
    fasttree.DecisionTreeClassifier().fit(frame, ["a", "b"]).save("m")
    frame.to_csv("t.csv", index=False)
    assert answers(cli("predict m t.csv")) == ["a", "b"]


@pytest.mark.parametrize(
    ("cell", "options"),
    [
        ("2024-03-13T09:00:00-08:00", {}),
        ("2024-03-13 18:00:00 +0100", {}),
        ("2024-03-13 17:00:00.000 UTC", {}),
        ("2024-03-13T17:00Z", {}),
        ("3/13/2024 10:30 PM +05:30", {}),
        ("13.03.2024 18:00 +0100", {"date_format": "%d.%m.%Y %H:%M %z"}),
        ("18h 13.03.2024 +0100", {"date_format": "%Hh %d.%m.%Y %z"}),
    ],
)
def test_a_time_keeps_its_zone(column, cell, options):
    assert column(cell, "NA", **options).to_pylist() == [
        datetime(2024, 3, 13, 17, tzinfo=UTC),
        None,
    ]


def test_zones_at_predict_and_in_sql(cli, refusal):
    write("t,y\n2024-03-01T09:00:00-08:00,a\n2024-03-01T11:00:00-08:00,b\n")
    cli("fit t.csv --target y --model id3 -o m")
    assert "TIMESTAMPTZ '2024-03-01 18:00:00" in cli("show m --format sql --dialect duckdb").out
    assert answers(cli("predict m t.csv")) == ["a", "b"]
    write("t,y\n2024-03-01T11:00:00,b\n")
    assert "give each time its offset" in refusal("predict m t.csv")


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["2024-06-01 12:00:00 BST"], "BST is not one"),
        (["2024-06-01 12:00+01:00", "2024-06-01 12:00"], "all times have an offset"),
        (["2024-02-28", "2024-02-30"], "is not a date"),
        (["1", "2", "0x10"], "'0x10' is not a number"),
        (["$1", "€2"], "another unit"),
        (["12%", "0.12"], "another unit"),
        (["37", "999", "1.036"], "--decimal"),
        (["25/03/45", "25/03/99"], "either century"),
        (["1"] * 1000 + ["1,234"], "--decimal"),
    ],
)
def test_doubtful_cells_are_refused(column, cells, message):
    with pytest.raises(ValueError, match=message):
        column(*cells)


@pytest.mark.parametrize("cells", [["0x10", "0xFFFFFFFFFFFFFFFF"], ["a" * 140_000, "b"]])
def test_text_stays_text(column, cells):
    assert column(*cells).to_pylist() == cells


def test_parquet_as_pyarrow_reads_it(cli):
    sizes = pd.Categorical(["low", "high", "mid"], ["low", "mid", "high"], ordered=True)
    waits = [timedelta(hours=hours) for hours in (1, 2, 3)]
    frame = pd.DataFrame({"t": [0.5] * 3, "T": [1.5, 2.5, 3.5], "wait": waits, "size": sizes})
    Path("f").mkdir()
    parquet.write_table(pa.table(frame.assign(y=list("abc"))), "f/t.parquet", row_group_size=2)
    table = read_table(Path("f/t.parquet"), ReadOptions())
    assert table.to_pydict() == parquet.read_table("f/t.parquet").to_pydict()
    for source in ("f/t.parquet", "f"):
        cli(f"fit {source} --target y -o m")
        expected = fasttree.DecisionTreeClassifier().fit(frame, list("abc"))._fitted().schema
        assert fasttree.load("m")._fitted().schema.spec(3) == expected.spec(3)
        assert len(answers(cli(f"predict m {source} --keep size"))) == 3


def test_parquet_from_a_warehouse(cli):
    key, never = uuid.UUID(int=7), datetime(9999, 12, 31)
    table = pa.table({"key": pa.array([key.bytes], pa.uuid()), "until": [never]})
    parquet.write_table(table, "t.parquet", use_deprecated_int96_timestamps=True)
    rows = read_table(Path("t.parquet"), ReadOptions()).to_pylist()
    assert rows == [{"key": str(key), "until": never}]


def test_many_words_among_numbers_are_codes(column):
    tickets = [*map(str, range(113803, 113833)), *(f"PC {i}" for i in range(10))]
    with pytest.warns(UserWarning, match="'PC 0'"):
        assert column(*tickets).to_pylist() == tickets


def test_all_columns_with_stray_words_are_listed(refusal):
    write("a,b,y\n1,2,p\n3,4,q\nbig,6,p\n7,low,q\n")
    message = refusal("fit t.csv --target y")
    assert "--categorical 'a'" in message
    assert "--categorical 'b'" in message


def test_a_workbook(cli, refusal, loans):
    with pd.ExcelWriter("t.xlsx") as book:
        pd.DataFrame({"About": ["Loans"]}).to_excel(book, sheet_name="cover", index=False)
        loans.to_excel(book, sheet_name="all", index=False, startrow=2, startcol=1)
        loans[:50].to_excel(book, sheet_name="few", index=False)
    assert "--sheet" in assert_clean_model(cli, "t.xlsx").err
    assert answers(cli("predict m t.xlsx --sheet few")) == list(loans.repaid[:50])
    assert "no sheet is named 'x'" in refusal("predict m t.xlsx --sheet x")


def test_a_workbooks_cells_keep_their_values(cli):
    book = openpyxl.Workbook()
    for row in ["day", "x", "text"], [date(2024, 2, 1), 1.234, "a, b"], [None, "#N/A", "1,5 m"]:
        book.active.append(row)
    book.save("t.xlsx")
    expected = {"day": [date(2024, 2, 1), None], "x": [1.234, None], "text": ["a, b", "1,5 m"]}
    assert read_table(Path("t.xlsx"), ReadOptions()).to_pydict() == expected


def test_arff(cli, loans):
    kinds = "income integer", "work {job, none, student}", "noise real", "repaid {yes, no}"
    head = "% Loans\n@RELATION loans\n" + "".join(f"@attribute {kind}\n" for kind in kinds)
    write(f"{head}@data\n{loans.to_csv(header=False, index=False)}", "t.arff")
    assert_clean_model(cli, "t.arff")
    assert answers(cli("predict m t.arff")) == list(loans.repaid)


def test_a_zip_of_one_file(cli, refusal, loans):
    with zipfile.ZipFile("t.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write("loans.csv", "data/loans.csv")
        archive.writestr("__MACOSX/data/._loans.csv", "")
    assert_clean_model(cli, "t.zip")
    with zipfile.ZipFile("t.zip", "a") as archive:
        archive.write("loans.csv")
    assert "holds 2 files" in refusal(f"fit t.zip {FIT}")


@pytest.mark.parametrize(
    "ending",
    [
        "{sum},Total,{noise},Total",
        "{sum},,{noise},200",
        "{sum},,,",
        ",Grand total,,all",
        "{mean},Average,,all",
        "{sum},Total,{noise},all\n{mean},Mean,,all",
    ],
)
def test_totals_are_left_out(cli, loans, ending, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 1000)
    figures = {"sum": loans.income.sum(), "mean": loans.income.mean(), "noise": loans.noise.sum()}
    write(loans.to_csv(index=False) + ending.format(**figures))
    assert "row of totals" in assert_clean_model(cli, "t.csv").err
    assert answers(cli("predict m t.csv")) == list(loans.repaid)


@pytest.mark.parametrize("ranks", ["top", "groups", "groups and end"])
def test_totals_among_the_data_are_refused(cli, refusal, loans, ranks, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 1000)

    def total(rows, label):
        return rows[:1].assign(income=rows.income.sum(), work=label, noise=rows.noise.sum())

    parts = [total(loans, "Total"), loans]
    if ranks != "top":
        groups = loans.groupby("work")
        parts = [part for work, own in groups for part in (own, total(own, f"{work} Total"))]
        parts += [total(loans, "Grand Total")] * ("end" in ranks)
    pd.concat(parts).to_csv("t.csv", index=False)
    assert "totals among its data" in refusal(f"fit t.csv {FIT}")
    assert f"Rows: {sum(map(len, parts))}." in cli(f"fit t.csv {FIT} --all-rows").out


def test_a_level_named_total_is_no_total(cli, loans):
    loans.replace({"work": {"job": "Total loss"}}).to_csv("t.csv", index=False)
    assert "Rows: 200." in cli(f"fit t.csv {FIT}").out


@pytest.mark.parametrize("start", ["", "\ufeff"])
def test_files_joined_end_to_end(cli, loans, start):
    write("".join(start + part.to_csv(index=False) for part in (loans[:90], loans[90:])))
    assert "row of names" in assert_clean_model(cli, "t.csv").err


def test_a_row_of_missing_values_at_predict(cli, fitted):
    write("income,work,noise\n80.5,job,1\n,,\n \n10.5,none,1\n")
    outcome = cli("predict loans.model t.csv")
    assert answers(outcome) == ["yes", "no"]
    assert "gets no prediction" in outcome.err
    assert answers(cli("predict loans.model t.csv --all-rows")) == ["yes", "yes", "no"]
    fasttree.DecisionTreeClassifier().fit([[0, 0], [1, 1]], ["p", "q"]).save("nameless")
    write("a,b\n0,0\n,\n1,1\n")
    assert "gets no prediction" in cli("predict nameless t.csv").err


@pytest.mark.parametrize(
    ("fitted", "given", "is_refused"),
    [
        ("0.{}", "{}%", True),
        ("{}%", "0.{}", True),
        ("${}", "¥{}", True),
        ("{}%", "{}%", False),
        ("{}%", "{}", False),
        ("{}", "{}%", False),
        ("0.{}", "$0.{}", False),
    ],
)
@pytest.mark.parametrize("model", ["tree", "forest", "boost", "c45", "rules", "optimal"])
def test_units_at_predict_are_those_of_the_fit(cli, refusal, model, fitted, given, is_refused):
    for name, form, copies in (("t.csv", fitted, 50), ("new.csv", given, 1)):
        write("x,y\n" + f"{form.format(10)},low\n{form.format(90)},high\n" * copies, name)
    cli(f"fit t.csv --target y --model {model} -o m")
    if is_refused:
        assert "at fit; write it as it was" in refusal("predict m new.csv")
    else:
        assert answers(cli("predict m new.csv")) == ["low", "high"]


def test_leading_zeros_keep_codes_apart(column):
    with pytest.warns(UserWarning, match="leading zeros"):
        assert column("01", "001", "1").to_pylist() == ["01", "001", "1"]
    assert column("01", "02", "10", "0").to_pylist() == [1, 2, 10, 0]


def test_two_digit_years_that_are_near_or_named(column):
    assert column("25/03/24", "25/03/99").to_pylist() == [date(2024, 3, 25), date(1999, 3, 25)]
    assert column("25/03/45", date_format="%d/%m/%y").to_pylist() == [date(2045, 3, 25)]


def test_a_spreadsheet_error_is_no_class(refusal):
    write("x,y\n1,a\n2,#DIV/0!\n3,b\n")
    assert "data row 2" in refusal("fit t.csv --target y")


def test_the_total_of_a_numeric_target(cli):
    rows = "shop,sales\n" + "".join(f"{shop},{i}.5\n" for i, shop in enumerate("ababab"))
    with pytest.warns(UserWarning, match="row of totals"):
        examples = read_examples(write(rows + ",18\n"), ReadOptions(target="sales"))
    assert max(examples.target.numbers().tolist()) == 5.5
    assert len(read_examples(Path("t.csv"), ReadOptions(target="sales", all_rows=True)).X) == 7


@pytest.mark.parametrize("row", ["99999,job,1,yes", "20.5,Total,1,no"])
def test_an_odd_last_row_is_no_total(cli, loans, row):
    assert "Rows: 201." in cli(f"fit {write(loans.to_csv(index=False) + row)} {FIT}").out


@pytest.mark.parametrize("units", ["EUR,,dB,", "[$],[-],[-],[-]", "%,-,-,-", ",(kind),,", "-,,-,"])
def test_units_are_left_out(cli, loans, units):
    write(loans.to_csv(index=False).replace("\n", f"\n{units}\n", 1))
    assert "row of units" in assert_clean_model(cli, "t.csv").err
    assert answers(cli("predict m t.csv")) == list(loans.repaid)


@pytest.mark.parametrize("encoding", ["cp1252", "ascii"])
def test_letters_that_the_output_cannot_encode(cli, monkeypatch, encoding):
    def printed(line):
        monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), encoding))
        assert main(line.split()) == 0
        return sys.stdout.buffer.getvalue()

    write("city,y\n" + "Łódź,Ż\nOslo,b\n" * 9)
    assert rb"\u017b" in printed("fit t.csv --target y -o m")
    assert rb"\u017b" in printed("show m")
    assert "'Ż'" in printed("show m --format sql").decode()
    assert "Ż" in str(json.loads(printed("show m --format json")))


def test_integers_that_are_one_float_are_text(column):
    codes = ["89014103211118510720", "89014103211118510721"]
    with pytest.warns(UserWarning, match="too long to tell apart"):
        assert column(*codes, "NA").to_pylist() == [*codes, None]
    assert column(codes[0], "5").to_pylist() == [float(codes[0]), 5]


@pytest.mark.parametrize(
    ("early", "late", "new"),
    [
        ("9:30", "13:00:00", ["11:00 AM", "11:30"]),
        ("12:00:00 +0100", "12:00:00 -0100", ["13:30:00 +0200", "12:30:00Z"]),
    ],
)
def test_times_of_day(cli, refusal, early, late, new):
    write("at,y\n" + f"{early},early\n{late},late\n" * 9)
    cli("fit t.csv --target y -o m")
    write("at,n\n" + "".join(f"{clock},1\n" for clock in new))
    assert answers(cli("predict m t.csv")) == ["early", "late"]
    write("at,n\n" + ("12:00:00" if "+" in early else "12:00:00 +0100") + ",1\n")
    assert "at fit" in refusal("predict m t.csv")


DATES = ["2024-03-01", "2024-03-01 09:00:00", "2024-03-01 09:00Z", "2024-03-01 09:00:00 +0100"]


@pytest.mark.parametrize("day", DATES)
@pytest.mark.parametrize("clock", ["12:00:00 +0100", "12:00Z", "12:00"])
def test_dates_and_times_of_day_are_not_taken_for_each_other(cli, refusal, day, clock):
    for old, new in (day, clock), (clock, day):
        write(f"at,y\n{old},a\n{old.replace('2', '1', 1)},b\n")
        cli("fit t.csv --target y --model id3 -o m")
        write(f"at,n\n{new},1\n")
        assert "at fit" in refusal("predict m t.csv")


def test_times_of_day_are_those_of_the_library(cli):
    write("at,y\n01:00 +0100,early\n12:00 +0100,late\nNA,late\n")
    cli("fit t.csv --target y --model id3 -o m")
    write("at,n\n23:30 -0100,1\n,1\n01:00 +0900,1\n")
    assert answers(cli("predict m t.csv")) == ["early", "late", "late"]
    rows = [{"at": time.fromisoformat(clock)} for clock in ("02:00+01:00", "11:00+01:00")]
    assert list(fasttree.load("m").predict(rows)) == ["early", "late"]


def test_times_of_day_reach_pandas_for_the_peers(column):
    frame = pa.table({"at": column("12:00 +0100", "12:00Z")}).to_pandas()
    assert list(frame["at"]) == [timedelta(hours=12), timedelta(hours=13)]


def test_a_coordinate_is_no_row_number(cli):
    write("X,Y,y\n" + "".join(f"{3 * i},{i % 2},{i // 15}\n" for i in range(30)))
    assert "Columns: 2," in cli("fit t.csv --target y").out


def test_negatives_as_accounts_write_them(column):
    assert column("($1,200.50)", "2.5-", "3.5").to_pylist() == [-1200.5, -2.5, 3.5]
