"""Print how many bytes a fit on the saved arrays adds to a new process's peak memory.

The arrays come from a file because generating them would set a peak of its own, and hide the fit's.
"""

import sys

import numpy as np

from fasttree.cli.contenders import FASTTREE, JOBS, Job
from fasttree.cli.data import dense_split
from fasttree.cli.measure import peak_memory
from fasttree.cli.race import warm_up

# The job, and which of the saved arrays is its target. More rounds add only their trees.
FITS = {
    "tree10": (JOBS["tree10"], "classes"),
    "regression tree10": (JOBS["tree10"], "numbers"),
    "booster": (Job(rounds=3), "classes"),
}


def main(path, name):
    job, target = FITS[name]
    warm_up(FASTTREE, job, dense_split(FASTTREE.warm_up_rows, regress=target == "numbers"))
    with np.load(path) as saved:
        X, y = saved["X"], saved[target]
    before = peak_memory()
    FASTTREE.fit(job, X, y)
    print(peak_memory() - before)


if __name__ == "__main__":
    main(*sys.argv[1:])
