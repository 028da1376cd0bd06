import csv
import gzip
import io
import random
from datetime import date, datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from fasttree.cli.reading import delimited
from fasttree.cli.reading.files import read_table
from fasttree.cli.reading.options import ReadOptions

CLEAN = "city,temp,visits,play\nZürich,21.5,1200,yes\nOslo,,7,no\nNA,-3.25,43000,yes\n"
EXPECTED = {
    "city": ["Zürich", "Oslo", "NA"],
    "temp": [21.5, None, -3.25],
    "visits": [1200, 7, 43000],
    "play": ["yes", "no", "yes"],
}
SEMICOLONS = CLEAN.replace(",", ";")
SAVED_FORMS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "bom": "\ufeff" + CLEAN,
    "separate accents": CLEAN.replace("ü", "u\u0308"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2),
    "no last line end": CLEAN.rstrip(),
    "title": "Visits, by city\n\n" + CLEAN,
    "title and crlf": ("Visits\n\n\n" + CLEAN).replace("\n", "\r\n"),
    "padded title": "Visits,,,\n,,,\n" + CLEAN,
    "white lines": " \n" + CLEAN.replace("\n", "\n  \n"),
    "empty rows": CLEAN.replace("\n", "\n,,,\n\n"),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "trailing separator in data": CLEAN.replace("yes\n", "yes,\n"),
    "several trailing separators": CLEAN.replace("\n", ",,,\n"),
    "spaces": CLEAN.replace(",", ", "),
    "spaces and quotes": CLEAN.replace("yes", '"yes"').replace(",", ", "),
    "decimal commas": SEMICOLONS.replace(".", ","),
    "grouped decimal commas": SEMICOLONS.replace(".", ",").replace("1200", "1.200"),
    "thousands": CLEAN.replace("1200", '"1,200"'),
    "currency": CLEAN.replace("1200", "$1200").replace("-3.25", "-$3.25"),
    **{mark: CLEAN.replace(",,", f",{mark},") for mark in ("NA", "n/a", "?")},
}


@pytest.fixture
def read(tmp_path):
    def read(content, name="table.csv", **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, ReadOptions(**options)).to_pydict()

    return read


def parquet(columns):
    sink = pa.BufferOutputStream()
    pq.write_table(pa.table(columns), sink)
    return sink.getvalue().to_pybytes()


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_saved_forms_give_the_clean_table(read, form):
    assert read(SAVED_FORMS[form]) == EXPECTED


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("content", [CLEAN.encode(), parquet(EXPECTED)], ids=["csv", "parquet"])
def test_the_content_decides_the_format(read, content, pack):
    assert read(pack(content), "table") == EXPECTED


def test_parquet_decimals_are_floats_and_categorical_applies(read):
    content = parquet({"price": [Decimal("1.5")], "zip": [8001]})
    table = read(content, categorical=["zip"])
    assert table == {"price": [1.5], "zip": ["8001"]}
    assert isinstance(table["price"][0], float)


@pytest.mark.parametrize("name", ["it's'); --.csv", "t[1].csv", "t*.csv", "t?.csv"])
def test_paths_and_names_are_only_text(read, name):
    read("other,file\n1,2\n", "t1.csv")
    assert read('"a""); --",b\'\n1,2\n', name) == {'a"); --': [1], "b'": [2]}


def test_a_no_break_space_is_a_space(read):
    assert read("city,n\nNew\xa0York,1\n")["city"] == ["New York"]


def test_line_breaks_in_quotes(read):
    assert read('"a\nb",c\n"x\ny",1\nz,2\n') == {"a\nb": ["x\ny", "z"], "c": [1, 2]}


def test_an_unnamed_column_with_values_is_kept(read):
    assert read(",a,b\n0,1,2\n") == {"column 1": [0], "a": [1], "b": [2]}


def test_a_stray_word_is_named_however_late_it_comes(read):
    content = "size,y\n" + "1,a\n" * 50_000 + "big,b\n"
    with pytest.raises(ValueError, match=r"'size', data row 50001: 'big'.*--categorical"):
        read(content)
    assert read(content, categorical=["SIZE"])["size"][-2:] == ["1", "big"]


def test_an_ambiguous_number_needs_the_decimal_mark(read):
    content = "a;b\n1.234;x\n12;y\n"
    with pytest.raises(ValueError, match=r"'1\.234'.*--decimal"):
        read(content)
    assert read(content, decimal="comma")["a"] == [1234, 12]
    assert read(content, decimal="point")["a"] == [1.234, 12]


@pytest.mark.parametrize(
    "day",
    [
        "2024-02-13",
        "13/02/2024",
        "2/13/24",
        "13.02.2024",
        "13 Feb 2024",
    ],
)
def test_dates_with_one_reading(read, day):
    assert read(f"day,y\n{day},a\nNA,b\n")["day"] == [date(2024, 2, 13), None]


def test_a_time_of_day_is_kept(read):
    assert read("day,y\n2024-02-13 09:30,a\n")["day"] == [datetime(2024, 2, 13, 9, 30)]


def test_an_ambiguous_date_needs_its_format(read):
    content = "day,y\n01/02/2024,a\n"
    with pytest.raises(ValueError, match=r"'01/02/2024'.*--date-format"):
        read(content)
    assert read(content, date_format="%d/%m/%Y")["day"] == [date(2024, 2, 1)]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
@pytest.mark.parametrize("plain_rows", [0, 50_000])
def test_another_encoding_needs_its_name(read, encoding, plain_rows):
    content = ("a,b\n" + "x,1\n" * plain_rows + "Zürich €,2\n").encode(encoding)
    with pytest.raises(ValueError, match="--encoding"):
        read(content)
    assert read(content, encoding=encoding)["a"][-1] == "Zürich €"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("a,b\n", "no rows"),
        ("a,a\n1,2\n", "two columns are named 'a'"),
        ("a,b\n1,2\n3,4\n5\n", "data row 3.*fewer cells"),
        ("a,b\n1,2\n3,4\n5,6,7,8\n", "data row 3.*more cells"),
        ('a,b\n1,x\n2,"y\n3,z\n4,w\n', "table.csv"),
        (b"PAR1 cut short", "table.csv"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-9], "table.csv"),
    ],
)
def test_broken_files_are_refused(read, content, message):
    with pytest.raises(ValueError, match=message):
        read(content)


@pytest.mark.parametrize("seed", range(40))
def test_blocks_of_any_size_give_the_rows_of_pythons_reader(seed):
    rng, separator = random.Random(seed), ",;\t|"[seed % 4]
    cells = ["1", "é", "a b", "", '"a,;\t|b"', '"x\ny"', '"\r\n""q"", ""r"', '5" disk', ' "p, q"']
    lines = [separator.join(["r", *rng.choices(cells, k=rng.randrange(4))]) for _ in range(12)]
    text = "".join(line + rng.choice(["\n", "\r\n", "\r", "\n\n"]) for line in lines)
    expected = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    data, size = text.encode(), rng.randrange(1, 60)
    chunks = (data[start : start + size] for start in range(0, len(data), size))
    rows = [
        [cell for cell in row.values() if cell is not None]
        for block in delimited.row_blocks(chunks, separator)
        for row in delimited.split_cells(block, separator, 3).to_pylist()
    ]
    assert rows == list(filter(None, expected))
