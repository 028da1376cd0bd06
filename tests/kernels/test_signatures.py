"""Each signature of a kernel costs seconds to compile, so no kind of input may add one."""

import json

from tests.helpers.processes import output, python

# In a process of its own, because other tests call kernels directly.
EVERY_KIND_OF_INPUT = """
import json, sys
import numpy as np, pandas as pd
from numba.core.dispatcher import Dispatcher
from scipy import sparse
import fasttree

rng = np.random.default_rng(0)
X, y = rng.integers(100, size=(300, 4)), rng.integers(3, size=300)
frozen = X.astype(float)
frozen.flags.writeable = False
tables = [X.astype(dtype) for dtype in "? i1 u1 i2 u2 i4 u4 i8 u8 f2 f4 f8 >f8 O U3".split()]
tables += [frozen, frozen[:, :1], frozen[::-1, ::2], np.asfortranarray(frozen), X.tolist()]
tables += [sparse.csr_array(X), sparse.csc_array(frozen), pd.DataFrame(X).astype({0: "category"})]
tables += [sparse.csr_array(X * (X > 95)), sparse.csc_array(frozen > 95)]
labels = [y, y > 0, y.astype(str), y[::-1], np.zeros(300, np.uint16), pd.Series(y), y.tolist()]
weights = [None, rng.random(300), y + 1, np.broadcast_to(2.0, 300), rng.random((300, 2))[:, 0]]
models = [
    fasttree.DecisionTreeClassifier(),
    fasttree.DecisionTreeClassifier(criterion="gini", max_leaf_nodes=5, class_weight="balanced"),
    fasttree.RandomForestClassifier(2, oob_score=True, class_weight="balanced_subsample"),
    fasttree.RandomForestClassifier(1, voting="weighted", random_state=np.uint8(1)),
    fasttree.ExtraTreesClassifier(2, prior=2, n_jobs=np.int32(2)),
    fasttree.OptimalTreeClassifier(time_limit=None),
    fasttree.OptimalTreeClassifier(2, None, min_samples_leaf=np.int32(30)),
]
for i, table in enumerate(tables):
    target, weight = labels[i % len(labels)], weights[i % len(weights)]
    fasttree.mutual_information(table, target, sample_weight=weight)
    fasttree.probability.BayesNetwork.from_data(table, sample_weight=weight).log_probability(table)
    fasttree.JointClassifier().fit(table, target, weight).predict(table[:1])
    for model in models:
        model.fit(table, target, weight).predict_proba(table)
        model.apply(table), model.predict(table[:1]), model.feature_importances_
    models[2].oob_permutation_importance(table, target, weight)
    if getattr(table, "dtype", None) != "U3" and not isinstance(table, pd.DataFrame):
        model = fasttree.KNeighborsClassifier().fit(table, target)
        model.predict(table[:1]), model.predict(table)

print(json.dumps({
    name: len(function.signatures)
    for module in list(sys.modules.values()) if module.__name__.startswith("fasttree_kernels")
    for name, function in vars(module).items()
    if isinstance(function, Dispatcher) and function.targetoptions.get("nogil")
}))
"""

# Light and heavy entries; for the walk, float32, float64 and keys, to leaves or votes.
MOST_SIGNATURES = {
    **dict.fromkeys(["grow", "make_entries"], 2),
    **dict.fromkeys(["open_columns", "take_cut", "settle", "search_depth_two"], 2),
    **dict.fromkeys(["mark_cut", "keep_side", "best_stump"], 2),
    # Points of float32 and of float64.
    **dict.fromkeys(["read_coordinates", "split_nodes", "fill_leaves", "search_tree"], 2),
    # Codes of one byte and of four.
    **dict.fromkeys(["mark_rows", "count_by_rows"], 2),
    "write_codes": 3,  # to bytes, to int32, and to the words of a joint table
    "scan_rows": 2,
    "grow_sparse": 2,
    "keep_drawn": 4,
    "walk": 6,
}


def test_signatures_are_capped():
    with python("-c", EVERY_KIND_OF_INPUT) as process:
        counts = json.loads(output(process))
    assert counts["grow"] == 2
    assert {name: n for name, n in counts.items() if n > MOST_SIGNATURES.get(name, 1)} == {}
