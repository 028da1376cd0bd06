"""Arguments that several commands share."""

import argparse
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pyarrow as pa


def at_least(minimum: int) -> Callable[[str], int]:
    """An argparse type for whole numbers from `minimum` up."""

    def integer(text: str) -> int:
        if int(text) < minimum:
            raise argparse.ArgumentTypeError(f"must be at least {minimum}, not {text}")
        return int(text)

    return integer


def add_file_options(parser: argparse.ArgumentParser) -> None:
    """Add the options that settle what a text file leaves open."""
    group = parser.add_argument_group("reading CSV and TSV")
    group.add_argument("--encoding", default="utf-8", help="such as cp1252 (default: utf-8)")
    group.add_argument("--decimal", choices=["point", "comma"], help="the decimal mark")
    group.add_argument("--date-format", metavar="FORMAT", help="such as %%d/%%m/%%Y")
    group.add_argument(
        "--categorical",
        action="append",
        default=[],
        metavar="COL",
        help="read this column as text; may be repeated",
    )


def read_file(path: Path, args: argparse.Namespace) -> "pa.Table":
    """Read `path` under the options of `add_file_options`."""
    if not (find_spec("duckdb") and find_spec("pyarrow")):
        raise ImportError("reading files needs the `files` extra: pip install duckdb pyarrow")
    from fasttree.cli.files import ReadOptions, read_table

    options = ReadOptions(args.encoding, args.decimal, args.date_format, args.categorical)
    return read_table(path, options)
