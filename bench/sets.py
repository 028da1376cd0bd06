"""The data sets of the race: generated ones, and the Parquet files in $FASTTREE_DATA."""

import os
from pathlib import Path

import numpy as np

from fasttree.cli.data import DENSE_COLUMNS, dense_split, table_split
from fasttree.cli.peer_inputs import common_input
from fasttree.cli.reading.files import read_table
from fasttree.cli.reading.options import ReadOptions

# Rows, columns, dtype and jobs. The peers' forests would take many minutes on a million rows.
GENERATED = {
    "dense-1m": (1_000_000, DENSE_COLUMNS, np.float32, {"tree10", "tree"}),
    "dense-200k": (200_000, DENSE_COLUMNS, np.float32, {"forest", "forest8", "absolute10"}),
    "float64-500k": (500_000, 20, np.float64, {"tree10", "tree"}),
    "float64-100k": (100_000, 20, np.float64, {"forest", "forest8"}),
}


def set_names(regress=False):
    return [*_files(regress), *(name for name in GENERATED if "dense" in name or not regress)]


def runs_job(name, job):
    return name not in GENERATED or job in GENERATED[name][-1]


def load(name, rows=None, regress=False):
    """The set as every contender gets it, with at most `rows` rows to fit."""
    if name in GENERATED:
        size, columns, dtype, _ = GENERATED[name]
        split = dense_split(min(size, rows or size), columns, regress)
        return split.converted(lambda X: X.astype(dtype))
    table = read_table(_files(regress)[name], ReadOptions())
    return common_input(table_split(table, "target", rows, regress))


def files(*subfolders):
    """The smallest first, so that a run which is cut short has the most rows of its table."""
    folder, paths = os.environ.get("FASTTREE_DATA"), []
    for subfolder in subfolders if folder else ():
        if not (found := list(Path(folder, subfolder).glob("*.parquet"))):
            raise SystemExit(f"FASTTREE_DATA is set, but {folder} holds no {subfolder}/*.parquet")
        paths += found
    return {path.stem: path for path in sorted(paths, key=lambda path: path.stat().st_size)}


def _files(regress):
    return files("regression" if regress else "large")
