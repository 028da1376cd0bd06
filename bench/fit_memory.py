"""Print how many bytes a depth-10 fit on the saved arrays adds to a new process's peak memory.

The arrays come from a file because generating them would set a peak of its own, and hide the fit's.
"""

import sys

import numpy as np

from fasttree.cli.contenders import FASTTREE, JOBS
from fasttree.cli.data import dense_split
from fasttree.cli.measure import peak_memory
from fasttree.cli.race import warm_up


def main(path):
    job = JOBS["tree10"]
    warm_up(FASTTREE, job, dense_split(FASTTREE.warm_up_rows))
    with np.load(path) as saved:
        X, y = saved["X"], saved["y"]
    before = peak_memory()
    FASTTREE.fit(job, X, y)
    print(peak_memory() - before)


if __name__ == "__main__":
    main(sys.argv[1])
