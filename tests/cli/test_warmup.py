"""After `warmup`, nothing is left to compile.

The check runs in a new process, since other tests load kernels into this one. It shares their disk
cache, so it compiles only what they have not.
"""

import importlib
import itertools
import pkgutil
import subprocess
import sys
from dataclasses import replace
from functools import partial

import dask.array as da
import numba
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import fasttree
import fasttree_kernels
from fasttree.cli.main import main
from fasttree.runtime import tuning
from fasttree_kernels.jit.compiler import _Kernel


def signatures():
    """How many each kernel has."""
    found = pkgutil.walk_packages(fasttree_kernels.__path__, "fasttree_kernels.")
    members = [vars(importlib.import_module(module.name)).values() for module in found]
    kernels = [each for each in itertools.chain(*members) if isinstance(each, _Kernel)]
    return {f"{each.__module__}.{each.__name__}": len(each.signatures) for each in kernels}


def models():
    tree = fasttree.DecisionTreeClassifier
    yield from (tree(max_leaf_nodes=9), tree(splitter="random"), tree(significance=0.05))
    yield from (tree(ccp_alpha=0.01), tree(criterion="gini", class_weight="balanced"))
    for way, missing in itertools.product(
        ["pessimistic", "reduced_error", "cost_complexity"], ["learn", "fractional"]
    ):
        yield tree(pruning=way, missing=missing, max_depth=4)
    yield from (fasttree.ID3Classifier(), fasttree.C45Classifier(), fasttree.RuleListClassifier())
    yield fasttree.RandomForestClassifier(20, oob_score=True, max_depth=3)
    yield fasttree.RandomForestClassifier(2, missing="fractional", max_depth=3)
    yield fasttree.ExtraTreesClassifier(2)
    yield from (fasttree.OptimalTreeClassifier(depth) for depth in (1, 2, 3))


def use_everything():
    rng = np.random.default_rng(1)
    X, y = rng.normal(size=(300, 3)), rng.integers(3, size=300)
    X[::7, 1] = np.nan
    frame = pd.DataFrame(X).add_prefix("x").assign(text=rng.choice(list("abc"), 300))
    tables = [X, X.astype(np.float32, order="F"), sparse.csr_matrix(X), frame]
    for table, weights in itertools.product(tables, [None, rng.random(300)]):
        fasttree.mutual_information(table, y, sample_weight=weights)
        for model in models():
            model.set_params(n_jobs=2).fit(table, y, weights).predict(table[:1])
            model.predict_proba(table)
            if hasattr(model, "tree_"):
                model.to_rules()
                model.shap_values(table[:2]), model.shap_values(table[:1], table[:9])
                model.prune("reduced_error", table, y)
        for criterion, kind in itertools.product(
            ["squared_error", "poisson", "absolute_error"],
            [fasttree.DecisionTreeRegressor, partial(fasttree.RandomForestRegressor, 6)],
        ):
            model = kind(criterion=criterion, n_jobs=2).fit(table, np.c_[y, y], weights)
            model.predict(table)
            model.set_params(monotonic_cst={0: 1}).fit(table, y, weights).predict(table)
    tuning.TUNING = replace(tuning.TUNING, job_bytes=5_000, listed_rows=5)
    lazy = da.from_array(X, 100)
    for weights in (None, rng.random(300)):
        fasttree.mutual_information(lazy, y, sample_weight=weights)
        fasttree.DecisionTreeClassifier(max_depth=4).fit(lazy, y, weights)
        fasttree.RandomForestClassifier(2, max_depth=2).fit(lazy, y, weights)


@pytest.mark.skipif(numba.config.DISABLE_JIT, reason="nothing is compiled")
def test_nothing_compiles_after_warmup():
    result = subprocess.run([sys.executable, __file__], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert "The kernels are ready" in result.stdout


if __name__ == "__main__":
    assert main(["warmup"]) == 0
    warmed = signatures()
    use_everything()
    late = [name for name, count in signatures().items() if count > warmed[name]]
    never = [name for name, count in warmed.items() if not count]
    assert not late + never, f"compiled late: {late}; never: {never}"
