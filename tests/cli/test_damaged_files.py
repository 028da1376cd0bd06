"""A damaged table is refused in one line that names it, or else read as it stands."""

import csv
import gzip
import io

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from fasttree.cli.reading.files import read_batches, read_table
from fasttree.cli.reading.options import ReadOptions
from fasttree.runtime import limits
from tests.conftest import pick

ROUNDS = 20
TABLE = pa.table(
    {
        "id": [f"row {i}" for i in range(30)],
        "city": ["Zürich", "Oslo, NO", 'a "b"\nc'] * 10,
        "temp": np.arange(30) / 4,
        "day": np.arange(30).astype("M8[D]"),
    }
)
PATCHES = [b"", b'"', b",", b"\n", b"\r", b"\0", b"\xff", b"\x7f" * 4, b"1e999", b"," * 50, b";"]


def as_csv(table=TABLE):
    text = io.StringIO()
    csv.writer(text).writerows([table.column_names, *(row.values() for row in table.to_pylist())])
    return text.getvalue().encode()


def as_parquet(**options):
    file = io.BytesIO()
    pq.write_table(TABLE, file, row_group_size=16, store_schema=False, **options)
    return file.getvalue()


FORMS = {
    "csv": as_csv,
    "csv without quotes": lambda: as_csv(TABLE.drop_columns("city")),
    "gzip": lambda: gzip.compress(as_csv(), mtime=0),
    "parquet": as_parquet,
    "plain parquet": lambda: as_parquet(compression="none", use_dictionary=False),
}


def damaged(data, seed):
    rng = np.random.default_rng(seed)
    place, patch = rng.integers(len(data)), pick(rng, [*PATCHES, rng.bytes(1), rng.bytes(9)])
    lost = pick(rng, [0, 1, len(patch), len(patch), len(patch), 40, len(data)])
    return data[:place] + patch + data[place + lost :]


@pytest.fixture
def read(tmp_path):
    """Return a function that gives a file's table, or None where it is refused."""

    def read(data):
        (path := tmp_path / "table").write_bytes(data)
        try:
            table = read_table(path, ReadOptions())
        except ValueError as error:
            message = str(error)
            assert message.startswith(str(path))
            assert len(message) < 500
            return None
        table.validate(full=True)
        assert sum(len(batch.table) for batch in read_batches(path, ReadOptions(), 40)) == len(
            table
        )
        return table

    return read


@pytest.mark.parametrize("form", FORMS)
def test_damage_is_refused_or_stays_where_it_is(form, read):
    data = FORMS[form]()
    intact, n_refused = read(data), 0
    for seed in range(ROUNDS):
        print(seed)  # shown with a failure
        broken = damaged(data, seed)
        if (table := read(broken)) is None:
            n_refused += 1
        elif form == "gzip":  # it has a checksum
            assert table == intact
        elif form.startswith("csv"):  # no row is lost in silence
            cells = {str(cell) for column in table.columns for cell in column.to_pylist()}
            kept = [name for name in TABLE["id"].to_pylist() if f"\r\n{name},".encode() in broken]
            assert len(set(kept) - cells) <= 1
        else:
            assert len(table) == len(intact)
    assert n_refused


@pytest.mark.parametrize(
    "data",
    [b'a,b\n1,"' + b"x" * 200_000 + b"\n2,y\n", b"a,b\n1,2\n3,4\n5" + b"," * 100_000 + b"6\n"],
    ids=["an unclosed quote", "a row of separators"],
)
def test_a_runaway_row_is_refused(data, read):
    assert read(data) is None


@pytest.mark.parametrize("form", FORMS)
def test_a_file_that_cannot_fit_in_memory(form, read, monkeypatch):
    monkeypatch.setenv("FASTTREE_MAX_BYTES", "1000")
    monkeypatch.setattr(limits, "_SMALL_BYTES", 0)
    with pytest.raises(MemoryError, match="Reading the file"):
        read(FORMS[form]())
