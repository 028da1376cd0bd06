"""Time learning a joint distribution against pandas' groupby().size(), for each type of column."""

import argparse
import calendar
import io

import numpy as np
import pandas as pd

from bench import machine
from fasttree.cli.arguments import at_least
from fasttree.cli.contenders import FASTTREE
from fasttree.cli.measure import best_seconds
from fasttree.cli.tables import figure, markdown_table, ratio
from fasttree.probability import JointDistribution

LEVELS = (2, 3, 5, 8, 10, 12)
NAMES = np.array(sorted(calendar.month_name[1:]), object)  # of 3 to 9 letters


def _parsed(codes):
    text = "\n".join(NAMES[codes])
    return pd.read_csv(io.StringIO(text), header=None, dtype=object)[0]


# How to make a column from its codes, and each column's number of values.
KINDS = {
    "integer": (np.asarray, LEVELS),
    "category": (lambda codes: pd.Categorical.from_codes(codes, NAMES), LEVELS),
    "string": (lambda codes: pd.array(NAMES, "string[pyarrow]").take(codes), LEVELS),
    "object": (_parsed, LEVELS),
    "float": (lambda codes: codes / 4, LEVELS),
    "all-distinct": (np.asarray, (100,) * len(LEVELS)),
}


def group_sizes(frame):
    return frame.groupby(list(frame), observed=True).size()


def table_row(kind, rows, repeats):
    rng, (make, levels) = np.random.default_rng(0), KINDS[kind]
    frame = pd.DataFrame({f"c{j}": make(rng.integers(n, size=rows)) for j, n in enumerate(levels)})
    joint, sample = JointDistribution.from_data(frame), frame[:200_000]
    learned = JointDistribution.from_data(sample).to_frame()["probability"]
    np.testing.assert_allclose(learned * len(sample), group_sizes(sample))
    ours = best_seconds(repeats, JointDistribution.from_data, frame)
    theirs = best_seconds(repeats, group_sizes, frame)
    return [kind, f"{joint.n_seen:,}", figure(theirs), figure(ours), ratio(theirs / ours)]


def main():
    parser = argparse.ArgumentParser(prog="python -m bench.joint", description=__doc__)
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=KINDS)
    parser.add_argument("--rows", type=at_least(1), default=10_000_000)
    parser.add_argument("--repeats", type=at_least(1), default=3, help="the fastest is reported")
    args = parser.parse_args()
    rows = [table_row(kind, args.rows, args.repeats) for kind in args.kinds]
    print(f"{machine.describe([FASTTREE])} pandas {pd.__version__}.\n")
    print(markdown_table(["columns", "combinations", "pandas, s", "fasttree, s", "ratio"], rows))


if __name__ == "__main__":
    main()
