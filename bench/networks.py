"""Time learning a Bayes network against pgmpy, PyBNesian and pyAgrum, on a table of categories."""

import argparse
import os
from functools import partial
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd

from bench import machine
from fasttree.cli.arguments import at_least
from fasttree.cli.contenders import FASTTREE
from fasttree.cli.measure import timed
from fasttree.cli.tables import figure, markdown_table, ratio
from fasttree.probability import BayesNetwork

MAX_PARENTS = 3


def ours(structure, frame):
    return BayesNetwork.from_data(frame, structure, max_parents=MAX_PARENTS).edges


def pgmpy_tree(frame):
    from pgmpy.estimators import TreeSearch

    return list(TreeSearch(frame, root_node=frame.columns[0]).estimate(show_progress=False).edges())


def pybnesian_search(frame):
    import pybnesian

    kind = pybnesian.DiscreteBNType()
    found = pybnesian.hc(frame, kind, score="bic", operators=["arcs"], max_indegree=MAX_PARENTS)
    return found.arcs()


def pyagrum_search(frame):
    import pyagrum

    learner = pyagrum.BNLearner(frame)
    learner.useGreedyHillClimbing()
    learner.useScoreBIC()
    learner.useNoPrior()
    learner.setMaxIndegree(MAX_PARENTS)
    return [tuple(map(learner.nameFromId, arc)) for arc in learner.learnDAG().arcs()]


PEERS = {
    "tree": {"pgmpy": pgmpy_tree},
    "search": {"pybnesian": pybnesian_search, "pyagrum": pyagrum_search},
}


def bic(frame, edges):
    """By pandas, so that no contender scores itself."""
    total = 0.0
    for child in frame:
        parents = [parent for parent, own in edges if own == child]
        counts = frame.groupby([*parents, child], observed=True).size()
        given = counts.groupby(parents, observed=True).transform("sum") if parents else len(frame)
        n_parameters = (frame[child].nunique() - 1) * frame[parents].nunique().prod()
        total += (counts * np.log(counts / given)).sum() - n_parameters * np.log(len(frame)) / 2
    return total


def race(structure, frame, repeats):
    rows, own_seconds = [], None
    for name, learn in {"fasttree": partial(ours, structure), **PEERS[structure]}.items():
        learn(frame.iloc[::50, :3])  # imports and compiles
        runs = [timed(learn, frame) for _ in range(1 if name == "pgmpy" else repeats)]
        edges, seconds = min(runs, key=lambda run: run[1])
        own_seconds = own_seconds or seconds
        scores = str(len(edges)), f"{bic(frame, edges):,.0f}"
        rows.append([structure, name, figure(seconds), ratio(seconds / own_seconds), *scores])
    return rows


def main():
    parser = argparse.ArgumentParser(prog="python -m bench.networks", description=__doc__)
    default = Path(os.environ.get("FASTTREE_DATA", "."), "large", "connect-4.parquet")
    parser.add_argument("--file", type=Path, default=default, help="Parquet, with no missing value")
    parser.add_argument("--structures", nargs="+", choices=PEERS, default=PEERS)
    parser.add_argument("--repeats", type=at_least(1), default=5, help="the fastest is reported")
    args = parser.parse_args()
    frame = pd.read_parquet(args.file).astype(str).astype(object).astype("category")
    # PyBNesian takes only levels of plain strings.
    frame = frame.apply(lambda c: c.cat.rename_categories(c.cat.categories.astype(object)))
    rows = [row for structure in args.structures for row in race(structure, frame, args.repeats)]
    peers = [f"{name} {version(name)}" for job in args.structures for name in PEERS[job]]
    print(f"{machine.describe([FASTTREE])} {', '.join(peers)}.\n")
    print(markdown_table(["structure", "library", "seconds", "ratio", "edges", "BIC"], rows))


if __name__ == "__main__":
    main()
