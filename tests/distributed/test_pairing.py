"""Labels and weights stay with their rows, or are refused."""

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from fasttree import RandomForestClassifier, mutual_information
from tests.conftest import fit
from tests.distributed.conftest import from_frames

ROWS = 200
_RNG = np.random.default_rng(0)
WHOLE = pd.DataFrame({"x": _RNG.random(ROWS), "k": _RNG.integers(20, size=ROWS), "id": range(ROWS)})
WHOLE["y"] = (WHOLE["x"] > 0.5).astype(int)
TRAIN, MIXED = WHOLE.sample(frac=0.8, random_state=0), WHOLE.sample(frac=1, random_state=0)
STAFF = pd.DataFrame({"k": range(20), "staff": np.arange(20) % 3})


def lazy(data, n_partitions=4, **options):
    return dd.from_pandas(data, n_partitions, **options)


def merged(broadcast=False):
    return lazy(WHOLE).merge(lazy(STAFF, 3), on="k", broadcast=broadcast)


def in_parts(frame):
    return from_frames([frame.iloc[start : start + 40] for start in range(0, len(frame), 40)])


def apart(frame, step):
    return frame[["x"]], step(frame["y"])


def each_persisted(frame):
    return frame[["x"]].persist(), frame["y"].persist()


def through_delayed(frame):
    return dd.from_delayed(frame.to_delayed(), frame._meta)


def with_counts(frame):
    counts = frame["k"].value_counts().repartition(npartitions=1)
    return frame[["x"]].assign(n=frame["k"].map(counts, meta=("k", int))), frame["y"]


def from_one_array(frame):
    array = frame[["x", "y"]].to_dask_array(lengths=True)
    return array[:, :1], array[:, 1]


ASTRAY = {
    "sorted, series": lambda: (lazy(TRAIN[["x"]]), TRAIN["y"]),
    "sorted, array": lambda: (lazy(TRAIN[["x"]]), TRAIN["y"].to_numpy()),
    "sorted, list": lambda: (lazy(TRAIN[["x"]]), TRAIN["y"].tolist()),
    "sorted, lazy array": lambda: (lazy(TRAIN[["x"]]), da.from_array(TRAIN["y"].to_numpy(), 40)),
    "sorted, unsorted": lambda: (lazy(TRAIN[["x"]]), lazy(TRAIN["y"], sort=False)),
    "unsorted, sorted": lambda: (lazy(TRAIN[["x"]], sort=False), lazy(TRAIN["y"], 3)),
    "array, sorted": lambda: (da.from_array(TRAIN[["x"]].to_numpy(), 40), lazy(TRAIN["y"])),
    "in memory, sorted": lambda: (TRAIN[["x"]], lazy(TRAIN["y"])),
    "sorted values, array": lambda: (lazy(TRAIN[["x"]]).values, TRAIN["y"].to_numpy()),
    "sorted, renumbered": lambda: (lazy(MIXED[["x"]]), lazy(MIXED["y"].reset_index(drop=True))),
    "files, other order": lambda: (in_parts(TRAIN[["x"]].sort_index()), TRAIN["y"]),
    "merged, values": lambda: apart(merged(), lambda y: y.values),
    "merged, repartitioned": lambda: apart(merged(), lambda y: y.repartition(npartitions=3)),
    "merged, computed": lambda: apart(merged(), lambda y: y.compute()),
    "merged, persisted": lambda: apart(merged(), lambda y: y.persist()),
    "merged, each persisted": lambda: each_persisted(merged().assign(x=lambda f: f.x + 0)),
    "delayed, each persisted": lambda: each_persisted(through_delayed(merged())),
    "delayed text, each persisted": lambda: each_persisted(
        through_delayed(merged().assign(word="a").astype({"word": object}))
    ),
    "each persisted, delayed": lambda: map(through_delayed, each_persisted(merged())),
    "each delayed, persisted": lambda: [
        through_delayed(one).persist() for one in apart(merged(), lambda y: y)
    ],
    "ties, each persisted": lambda: each_persisted(lazy(WHOLE).set_index("k")),
    "merged, both values": lambda: (merged()[["x"]].values, merged()["y"].values),
    "merged, in memory": lambda: (merged()[["x"]].compute(), merged()["y"]),
    "merged, unmerged": lambda: (merged(broadcast=True)[["x"]], WHOLE["y"].to_numpy()),
    "merged twice": lambda: (merged()[["x"]], lazy(MIXED, sort=False).shuffle("k")["y"]),
    "indexed with ties": lambda: apart(lazy(WHOLE).set_index("k"), lambda y: y.compute()),
}

PAIRED = {
    "one sorted frame": lambda: apart(lazy(TRAIN), lambda y: y),
    "both sorted": lambda: (lazy(TRAIN[["x"]]), lazy(TRAIN["y"], 3)),
    "sorted, values": lambda: apart(lazy(TRAIN), lambda y: y.values),
    "sorted, computed": lambda: apart(lazy(MIXED), lambda y: y.compute()),
    "filtered, computed": lambda: apart(lazy(TRAIN).query("k > 3"), lambda y: y.compute()),
    "unsorted, array": lambda: (lazy(TRAIN[["x"]], sort=False), TRAIN["y"].to_numpy()),
    "in order, array": lambda: (lazy(TRAIN.sort_index())[["x"]], TRAIN["y"].sort_index().values),
    "other index": lambda: (in_parts(TRAIN[["x"]]), TRAIN["y"].reset_index(drop=True)),
    "in memory, in order": lambda: (WHOLE[["x"]], lazy(WHOLE["y"])),
    "merged": lambda: apart(merged(), lambda y: y),
    "merged and filtered": lambda: apart(merged().query("staff > 0").dropna(), lambda y: 1 - y),
    "persisted, values": lambda: apart(merged().persist(), lambda y: y.values),
    "persisted, computed": lambda: apart(merged().persist(), lambda y: y.compute()),
    "each persisted": lambda: each_persisted(lazy(WHOLE).assign(x=lambda f: f.x + 0).dropna()),
    "read, each persisted": lambda: each_persisted(dd.from_map(pd.DataFrame, [TRAIN]).dropna()),
    "persisted together": lambda: dask.persist(*apart(merged().fillna(0), lambda y: 1 - y)),
    "delayed": lambda: apart(through_delayed(merged()), lambda y: y),
    "delayed, together": lambda: dask.persist(*apart(through_delayed(merged()), lambda y: y)),
    "delayed, persisted twice": lambda: each_persisted(through_delayed(merged()).persist()),
    "arrays, each persisted": lambda: [c.values.persist() for c in apart(lazy(WHOLE), lambda y: y)],
    "merged, one array": lambda: from_one_array(merged()),
    "unique index": lambda: apart(lazy(WHOLE).set_index("x", drop=False), lambda y: y.compute()),
    "shuffled counts": lambda: with_counts(lazy(WHOLE)),
}

_MODEL_INPUT = WHOLE[["x"]].to_numpy(), WHOLE["y"]
USES = {
    "fit": fit,
    "weights": lambda X, y: fit(X, np.zeros(len(X.compute() if hasattr(X, "dask") else X)), y),
    "score": lambda X, y: fit(*_MODEL_INPUT).score(X, y),
    "information": mutual_information,
}


@pytest.mark.filterwarnings("ignore:X has feature names")
@pytest.mark.parametrize("use", USES)
@pytest.mark.parametrize("case", ASTRAY)
def test_columns_that_left_their_rows_are_refused(case, use):
    with pytest.raises(ValueError, match="one frame"):
        USES[use](*ASTRAY[case]())


@pytest.mark.parametrize("case", PAIRED)
def test_columns_that_kept_their_rows(case):
    if case == "shuffled counts" and dask.__version__ < "2026":
        pytest.skip("this Dask shuffles X itself to map the counts")
    X, y = PAIRED[case]()
    assert fit(X, y, max_depth=1).score(X, y) == 1


@pytest.mark.parametrize("method", ["disk", "tasks"])
def test_weights_from_another_shuffle_are_named(method):
    with dask.config.set({"dataframe.shuffle.method": method}):
        frame = merged()
        with pytest.raises(ValueError, match="X and sample_weight did not go through one shuffle"):
            fit(frame[["x"]], frame["y"], frame["staff"].values)


def test_files_whose_columns_were_persisted_apart(tmp_path):
    lazy(WHOLE).to_csv(tmp_path / "*.csv", index=False)
    X, y = each_persisted(dd.read_csv(tmp_path / "*.csv").dropna())
    assert fit(X, y, max_depth=1).score(X, y) == 1


def test_a_forest_is_repeatable_after_a_shuffle():
    frame = merged().map_partitions(lambda part: part.sample(frac=1))
    with dask.config.set({"fasttree.memory": "20 kB"}):
        forests = [RandomForestClassifier(2, max_depth=2, random_state=0) for _ in range(2)]
        one, other = (
            f.fit(frame[["id"]], frame["y"]).predict_proba(WHOLE[["id"]]) for f in forests
        )
    assert_array_equal(one, other)


def test_columns_that_were_persisted_apart_after_a_merge_are_refused():
    left = pd.DataFrame({"k": np.arange(200), "x": np.arange(200) % 2})
    right = left.rename(columns={"x": "y"})
    merged = dd.from_pandas(left, 2).merge(dd.from_pandas(right, 2), on="k", broadcast=False)
    with pytest.raises(ValueError, match="one shuffle"):
        mutual_information(merged[["x"]].persist(), merged["y"].persist())
    kept = merged.persist()
    assert mutual_information(kept[["x"]].persist(), kept["y"].persist()) == pytest.approx([1])
