"""The data sets of the race: generated ones, and the Parquet files in $FASTTREE_DATA/large."""

import os
from pathlib import Path

from fasttree.cli.data import dense_split, table_split
from fasttree.cli.peer_inputs import common_input
from fasttree.cli.reading.files import read_table
from fasttree.cli.reading.options import ReadOptions

# Rows and jobs. The peers' forests would take many minutes on a million rows.
GENERATED = {"dense-1m": (1_000_000, {"tree10", "tree"}), "dense-200k": (200_000, {"forest"})}


def set_names():
    return [*_files(), *GENERATED]


def runs_job(name, job):
    return name not in GENERATED or job in GENERATED[name][1]


def load(name, rows=None):
    """The set as every contender gets it, with at most `rows` rows to fit."""
    if name in GENERATED:
        size = GENERATED[name][0]
        return dense_split(min(size, rows or size))
    return common_input(table_split(read_table(_files()[name], ReadOptions()), "target", rows))


def _files():
    folder = os.environ.get("FASTTREE_DATA")
    if not folder:
        return {}
    paths = sorted(Path(folder, "large").glob("*.parquet"))
    if not paths:
        raise SystemExit(f"FASTTREE_DATA is set, but {folder} holds no large/*.parquet")
    return {path.stem: path for path in paths}
