"""Archives, workbooks and ARFF, each through its library."""

import gzip
import re
import shutil
import warnings
import zipfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

import pyarrow as pa

from fasttree.cli.reading.layout import SAMPLE_ROWS, Rows, name_counts

_GZIP, _ZIP, _XLS = b"\x1f\x8b", b"PK\3\4", b"\xd0\xcf\x11\xe0"
_WORKBOOK_PARTS = {"[Content_Types].xml", "META-INF/manifest.xml"}  # of Excel and OpenDocument
_ARFF_START = re.compile(r"\ufeff?(?:\s|%.*+)*+@relation\s", re.I)
# To Weka it is any number, but liac-arff would cut off a fraction.
_ARFF_INTEGER = re.compile(r"^(\s*@attribute\s.*\s)integer\s*?$", re.I | re.M)


def _start(path: Path, n_bytes: int = 4) -> bytes:
    with path.open("rb") as file:
        return file.read(n_bytes)


def unpacked(path: Path, copy: Path) -> Path:
    """The file itself, or a copy of the one that it holds."""
    is_gzip = _start(path).startswith(_GZIP)
    if not is_gzip and (_start(path) != _ZIP or is_workbook(path)):
        return path
    with gzip.open(path) if is_gzip else _only_member(path) as source, copy.open("wb") as target:
        shutil.copyfileobj(source, target)
    return copy


def _only_member(path: Path) -> IO[bytes]:
    with zipfile.ZipFile(path) as archive:  # which an open member outlasts
        names = [name for name in archive.namelist() if not re.search(r"(^|/)\.[^./]|/$", name)]
        if len(names) != 1:
            raise ValueError(f"it holds {len(names)} files, {names[:5]}; unpack it, and name one")
        return archive.open(names[0])


def is_parquet(path: Path) -> bool:
    return _start(path) == b"PAR1"


def is_workbook(path: Path) -> bool:
    if _start(path) != _ZIP:
        return _start(path) == _XLS
    with zipfile.ZipFile(path) as archive:
        return not _WORKBOOK_PARTS.isdisjoint(archive.namelist())


def sheet_rows(path: Path, sheet: str | None, expected: Sequence[str]) -> Rows:
    """The cells of this sheet, or of the first visible one that has the expected names, as text."""
    import python_calamine as calamine

    def rows(name: str, n_rows: int | None = None) -> Rows:
        opened = book.get_sheet_by_name(name, load_merged_cells=False)
        cells = opened.to_python(nrows=n_rows, preserve_errors=True)
        return [list(map(_as_text, row)) for row in cells]

    def merit(name: str) -> int:
        return max(name_counts(rows(name, SAMPLE_ROWS), expected), default=-1)

    try:
        with path.open("rb") as file:
            book = calamine.load_workbook(file)
        visible = calamine.SheetVisibleEnum.Visible
        shown = [each.name for each in book.sheets_metadata if each.visible == visible]
        if sheet is None and len(shown) > 1:
            sheet = max(shown, key=merit)
            warnings.warn(f"read the sheet {sheet!r}; --sheet chooses among {shown}", stacklevel=1)
        if sheet and sheet not in book.sheet_names:
            raise ValueError(f"no sheet is named {sheet!r}; the sheets are {book.sheet_names}")
        return rows(sheet or shown[0])
    except calamine.CalamineError as error:
        raise ValueError(f"not a workbook that can be read: {error}") from error


def _as_text(cell: Any) -> str:
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**53:
        return str(int(cell))  # A workbook has only floats.
    if isinstance(cell, float) and f"{cell:.3f}" == str(cell):
        return f"{cell}0"  # so that its point cannot be taken for a thousands separator
    if isinstance(cell, bool):
        return str(cell).upper()
    return str(getattr(cell, "value", cell)).strip()  # An error, such as #N/A, has a `value`.


def is_arff(path: Path, encoding: str) -> bool:
    return bool(_ARFF_START.match(_start(path, 2**18).decode(encoding, "replace")))


def arff_table(path: Path, encoding: str) -> pa.Table:
    import arff

    text = _ARFF_INTEGER.sub(r"\1numeric", path.read_text(encoding).removeprefix("\ufeff"))
    try:
        content = arff.loads(text)
    except arff.ArffException as error:
        raise ValueError(f"{error} Only numeric, nominal and string attributes are read") from error
    columns = {}
    for j, (name, kind) in enumerate(content["attributes"]):
        dtype = pa.float64() if kind in ("NUMERIC", "REAL") else pa.string()
        columns[name] = pa.array([row[j] for row in content["data"]], dtype)
        if dtype == pa.float64():
            with suppress(pa.ArrowInvalid):  # Whole numbers may be classes or row numbers.
                columns[name] = columns[name].cast(pa.int64())
    return pa.table(columns)
