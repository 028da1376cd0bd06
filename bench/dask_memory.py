"""Fit a depth-10 tree on Parquet files that are larger than the workers' combined memory limit.

    python -m bench.dask_memory [--megabytes N] [--limit MB] [--max-depth N]

The files are written to a temporary folder.
"""

import argparse
import os
from pathlib import Path
from tempfile import TemporaryDirectory

import dask.dataframe as dd
import pyarrow as pa
from pyarrow import parquet

from bench.dask_fit import DEPTH, two_workers
from fasttree import DecisionTreeClassifier
from fasttree.cli.arguments import at_least
from fasttree.cli.data import dense
from fasttree.cli.measure import peak_memory, timed
from fasttree.cli.tables import figure, markdown_table

_FILE_ROWS = 200_000


def write_files(folder, n_bytes):
    """Return their size, which is at least `n_bytes`, and their rows."""
    size = number = 0
    while size < n_bytes:
        X, y = dense(_FILE_ROWS, seed=number)
        table = pa.table({f"x{j}": column for j, column in enumerate(X.T)} | {"y": y})
        parquet.write_table(table, path := folder / f"{number:05}.parquet", use_dictionary=False)
        size, number = size + path.stat().st_size, number + 1
    return size, number * _FILE_ROWS


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=at_least(1), default=4200, help="of the files")
    parser.add_argument("--limit", type=at_least(100), default=700, help="of each worker, in MB")
    parser.add_argument("--max-depth", type=at_least(1), default=DEPTH)
    args = parser.parse_args()
    with TemporaryDirectory() as folder, two_workers(memory_limit=args.limit * 10**6) as client:
        size, n_rows = write_files(Path(folder), args.megabytes * 10**6)
        frame, processes = dd.read_parquet(folder), client.run(os.getpid)
        model = DecisionTreeClassifier(max_depth=args.max_depth)
        _, seconds = timed(model.fit, frame.drop(columns="y"), frame["y"])
        if client.run(os.getpid) != processes:
            raise SystemExit("A worker was restarted.")
        peaks = " and ".join(figure(peak / 1e6) for peak in client.run(peak_memory).values())
    cells = {
        "rows": f"{n_rows:,}",
        "Parquet, MB": figure(size / 1e6),
        "each worker's limit, MB": str(args.limit),
        "their peaks, MB": peaks,
        "the client's, MB": figure(peak_memory() / 1e6),
        "seconds": figure(seconds),
    }
    print(markdown_table(list(cells), [list(cells.values())]))


if __name__ == "__main__":
    main()
