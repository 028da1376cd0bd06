"""Arguments that several commands share."""

import argparse
import re
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fasttree import OptimalTreeClassifier
from fasttree.cli.reading.options import ReadOptions

if TYPE_CHECKING:
    from fasttree.cli.reading.examples import Examples

FILE_FORMS = "CSV, TSV, Parquet, a workbook, ARFF, or a folder of Parquet files"
_EXTRAS = {  # the modules that show one to be there, and what to install
    "files": (["pyarrow"], "pyarrow python-calamine liac-arff"),
    "dask": (["dask", "distributed", "pandas"], '"dask[dataframe,distributed]"'),
    "plot": (["matplotlib"], "matplotlib"),
}


def at_least(minimum: int) -> Callable[[str], int]:
    """An argparse type for whole numbers from `minimum` up."""

    def integer(text: str) -> int:
        if int(text) < minimum:
            raise argparse.ArgumentTypeError(f"must be at least {minimum}, not {text}")
        return int(text)

    return integer


def add_table_arguments(parser: argparse.ArgumentParser) -> None:
    """Add a file, its target, and the options that `read_file` takes."""
    parser.add_argument("file", type=Path, metavar="FILE", help=FILE_FORMS)
    parser.add_argument("--target", required=True, metavar="COL", help="the column to predict")
    add_column_options(parser)
    add_scheduler_option(parser)
    add_text_options(parser)


def _address(text: str) -> str:
    """Dask would fill in what is left out, and so might reach a cluster that was not meant."""
    found = re.fullmatch(r"(?:\w+://)?[^/\s]+:(\d+)", text)
    if not (found and 0 < int(found[1]) < 2**16):
        raise argparse.ArgumentTypeError(f"must be like tcp://HOST:PORT, not {text!r}")
    return text


def add_scheduler_option(parser: argparse.ArgumentParser) -> None:
    meaning = "run on the Dask cluster at tcp://HOST:PORT; for Parquet"
    parser.add_argument("--scheduler", type=_address, metavar="ADDRESS", help=meaning)


def add_model_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL", help="a model that `fit -o` saved")


def add_time_limit(parser: argparse.ArgumentParser) -> None:
    meaning = "for --model optimal: the most that one fit searches (default: 60)"
    parser.add_argument("--time-limit", type=float, metavar="SECONDS", help=meaning)


def optimal_settings(args: argparse.Namespace) -> dict[str, Any]:
    """The parameters of `--model optimal`, whose depth has a default limit. Empty otherwise."""
    if args.model != "optimal":
        if args.time_limit is not None:
            raise ValueError("--time-limit is only for --model optimal")
        return {}
    defaults = OptimalTreeClassifier().get_params()
    given = {"max_depth": args.max_depth, "time_limit": args.time_limit}
    return {name: defaults[name] if value is None else value for name, value in given.items()}


def add_column_list(parser: argparse.ArgumentParser, flag: str, meaning: str) -> None:
    explanation = f"{meaning}; may be repeated"
    parser.add_argument(flag, action="append", default=[], metavar="COL", help=explanation)


def add_column_options(parser: argparse.ArgumentParser) -> None:
    add_column_list(parser, "--ignore", "leave this column out, as for an ID")
    add_column_list(parser, "--categorical", "read this column as text, as for numeric codes")
    add_column_list(parser, "--use", "learn from this column, though it looks like an ID")


def add_text_options(parser: argparse.ArgumentParser) -> None:
    """Add the options that settle what a text file leaves open."""
    group = parser.add_argument_group("reading text files and workbooks")
    group.add_argument("--encoding", default="utf-8", help="such as cp1252 (default: utf-8)")
    group.add_argument("--decimal", choices=["point", "comma"], help="the decimal mark")
    group.add_argument("--date-format", metavar="FORMAT", help="such as %%d/%%m/%%Y")
    meaning = "whether a row names the columns; without one they are 1, 2, ..."
    group.add_argument("--header", action=argparse.BooleanOptionalAction, help=meaning)
    group.add_argument(
        "--sheet", metavar="NAME", help="of a workbook (default: the first that fits)"
    )
    group.add_argument("--all-rows", action="store_true", help="keep rows of units or totals")


def check_output(output: Path | None, *inputs: Path) -> None:
    """Refuse, before any work is done, a path that cannot or should not be written."""
    if output is None:
        return
    if not output.parent.is_dir():
        raise ValueError(f"cannot write {output}: there is no folder {output.parent}")
    if output.is_file() and any(path.exists() and output.samefile(path) for path in inputs):
        raise ValueError(f"{output} is also an input; give -o another name")
    for folder in filter(Path.is_dir, inputs):
        if output.resolve().is_relative_to(folder.resolve()):
            raise ValueError(f"{output} would become part of {folder}; give -o a name outside it")


def require_extra(extra: str, job: str) -> None:
    modules, packages = _EXTRAS[extra]
    if not all(map(find_spec, modules)):
        raise ImportError(f"{job} needs the `{extra}` extra: pip install {packages}")


def runs_on_dask(args: argparse.Namespace) -> bool:
    """Whether it does, as for a folder or a scheduler. If it should but cannot, say why."""
    require_extra("files", "reading files")
    if args.scheduler is None and not args.file.is_dir():
        return False
    require_extra("dask", "a folder or --scheduler")
    from fasttree.cli.reading.formats import is_parquet

    if not (args.file.is_dir() or is_parquet(args.file)):
        raise ValueError(
            f"{args.file} is not Parquet, which --scheduler needs; convert it, or leave that out"
        )
    return True


def read_options(args: argparse.Namespace) -> ReadOptions:
    """Those that the command has."""
    names = vars(args).keys() & vars(ReadOptions())
    return ReadOptions(**{name: getattr(args, name) for name in names})


def read_file(args: argparse.Namespace) -> "Examples":
    """Read all of FILE under the column and text options."""
    require_extra("files", "reading files")
    from fasttree.cli.reading.examples import read_examples
    from fasttree.cli.reading.folders import Folder

    path, options = args.file, read_options(args)
    return Folder(path).read_examples(options) if path.is_dir() else read_examples(path, options)
