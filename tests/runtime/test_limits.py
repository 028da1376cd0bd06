"""Past a limit, or where memory is short, a job is refused before it allocates."""

import math
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

import fasttree as ft
from fasttree.prediction import packing
from fasttree.runtime import limits
from tests.conftest import column, fit, smooth_problem

FREE = 20_000_000


def repeated(n_rows, n_columns, dtype=float):
    """A table that takes no memory."""
    return np.broadcast_to(np.zeros((), dtype), (n_rows, n_columns))


def one_value(n_rows, n_columns):
    return sparse.coo_array(([1.0], ([0], [0])), (n_rows, n_columns))


def of_many_classes(model, n_classes=500):
    return model.fit(column(range(n_classes), float), np.arange(n_classes))


@pytest.fixture
def little_memory(monkeypatch):
    monkeypatch.setenv("FASTTREE_MAX_BYTES", str(FREE))
    monkeypatch.setattr(limits, "_SMALL_BYTES", 0)


def test_the_docs_state_the_limits():
    page = (Path(__file__).parents[2] / "docs/limits.md").read_text()
    for name in ("rows", "columns", "classes", "nodes"):
        assert f"| {name} | {getattr(limits, f'MAX_{name.upper()}'):,} |" in page


@pytest.mark.parametrize("table", [repeated, one_value])
@pytest.mark.parametrize(("shape", "things"), [((2**31, 1), "rows"), ((2, 2**29), "columns")])
def test_too_large_a_table(table, shape, things):
    with pytest.raises(ValueError, match=f"X has {max(shape):,} {things}, and the limit is"):
        fit(table(*shape), [0, 1])
    with pytest.raises(ValueError, match=f"X has {max(shape):,} {things}, and the limit is"):
        fit([[0], [1]], [0, 1]).predict(table(*shape))


def test_as_many_classes_as_the_limit():
    X, y = column(range(limits.MAX_CLASSES)), np.arange(limits.MAX_CLASSES)
    model = fit(X, y, max_depth=1)
    assert model.predict_proba(X[-1:])[0, -1] == pytest.approx(2 / len(y), rel=1e-3)


def test_too_many_nodes(monkeypatch):
    monkeypatch.setattr(packing, "MAX_NODES", 2)
    with pytest.raises(ValueError, match="3 nodes, and the limit is 2"):
        fit([[0], [1]], [0, 1]).predict([[0]])


LABELS = np.arange(20_000) % 2
NOISE = np.random.default_rng(0).random((20_000, 1))
JOBS = {
    "20,000 rows of 5,000 columns": lambda: fit(repeated(20_000, 5000), LABELS),
    "2 rows of 50,000 columns": lambda: fit(repeated(2, 50_000), [0, 1]),
    "Reading 100,000,000 sparse columns": lambda: fit(one_value(2, 10**8), [0, 1]),
    "Growing 1,000,000,000 more trees": lambda: ft.ExtraTreesClassifier(10**9).fit(NOISE, LABELS),
    r"Growing [\d,]+ more trees": lambda: ft.RandomForestClassifier(2000).fit(NOISE, LABELS),
    "Out-of-bag scores for 20,000 rows and 1,000 classes": lambda: ft.RandomForestClassifier(
        oob_score=True
    ).fit(NOISE, np.arange(20_000) % 1000),
    "2,000 classes at each of 3,999 nodes": lambda: (
        of_many_classes(ft.DecisionTreeClassifier(), 2000).tree_.value
    ),
    "2,000 classes at each of 2,000 nodes": lambda: of_many_classes(
        ft.ExtraTreesClassifier(1, prior=2), 2000
    ).predict([[0]]),
    "answer of 1,000,000 rows by 9": lambda: (
        ft.ExtraTreesClassifier(9).fit([[0], [1]], [0, 1]).apply(repeated(10**6, 1))
    ),
    "answer of 20,000 rows by 20,000": lambda: (
        ft.KNeighborsClassifier(10_000).fit(NOISE, LABELS).kneighbors()
    ),
    r"Paths of [\d,]+ steps": lambda: fit(column(range(2000)), LABELS[:2000]).decision_path(
        np.tile([[0], [1999]], (5000, 1))
    ),
    "Keeping 20,000 rows": lambda: ft.KNeighborsClassifier().fit(repeated(20_000, 500), LABELS),
    "Sorting 300 columns": lambda: ft.OptimalTreeClassifier().fit(
        np.broadcast_to(NOISE, (20_000, 300)), LABELS
    ),
    "Counting 20,000 values by 1,000 classes": lambda: ft.mutual_information(
        NOISE, np.arange(20_000) % 1000, max_bins=None
    ),
}
PREDICTORS = {
    "tree": ft.DecisionTreeClassifier,
    "c45": ft.C45Classifier,
    "forest": lambda: ft.ExtraTreesClassifier(2),
    "rules": lambda: ft.RuleListClassifier(prune=False),
    "joint": ft.JointClassifier,
    "network": ft.BayesNetworkClassifier,
    "neighbors": ft.KNeighborsClassifier,
}


@pytest.mark.parametrize("message", JOBS)
def test_a_job_that_cannot_fit(message, little_memory):
    with pytest.raises(MemoryError, match=f"{message}.* would take about .* 20 MB is free"):
        JOBS[message]()


@pytest.mark.parametrize("kind", PREDICTORS)
def test_probabilities_that_cannot_fit(kind, little_memory):
    model = of_many_classes(PREDICTORS[kind]())
    with pytest.raises(MemoryError, match=r"1,000,000 rows by 500 .* 8\.0 GB .* fewer rows"):
        model.predict_proba(repeated(10**6, 1))


def test_a_file_that_cannot_fit(tmp_path, little_memory, monkeypatch):
    fit(*smooth_problem(1000)).save(tmp_path / "model")
    monkeypatch.setenv("FASTTREE_MAX_BYTES", "1000")
    with pytest.raises(MemoryError, match="Loading a model"):
        ft.load(tmp_path / "model")


def test_a_forests_labels_never_need_all_the_votes_at_once():
    forest, X = of_many_classes(ft.ExtraTreesClassifier(1, n_jobs=1), 2000), np.zeros((15_000, 1))
    forest.predict(X[:1])
    tracemalloc.start()
    labels, peak = forest.predict(X), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert_array_equal(labels, 0)
    assert peak < 8 * 2000 * len(X) / 4


@pytest.mark.parametrize("setting", ["lots", "-1", "nan"])
def test_a_bad_setting(setting, monkeypatch):
    monkeypatch.setenv("FASTTREE_MAX_BYTES", setting)
    with pytest.raises(ValueError, match="FASTTREE_MAX_BYTES must be a number"):
        limits.free_bytes()


VERSION_2 = {
    "proc/self/cgroup": "0::/pod/box",
    "sys/fs/cgroup/pod/box/memory.max": "max",
    "sys/fs/cgroup/pod/memory.max": "5000",
    "sys/fs/cgroup/pod/memory.current": "4000",
    "sys/fs/cgroup/pod/memory.stat": "anon 3700\nactive_file 100\ninactive_file 200",
}
VERSION_1 = {  # a container sees its own group at the top
    "proc/self/cgroup": "5:cpu,cpuacct:/\n4:memory:/docker/abc",
    "sys/fs/cgroup/memory/memory.limit_in_bytes": "5000",
    "sys/fs/cgroup/memory/memory.usage_in_bytes": "4500",
    "sys/fs/cgroup/memory/memory.stat": "total_active_file 10\ntotal_inactive_file 20",
}


@pytest.mark.parametrize(("files", "free"), [({}, 8192), (VERSION_2, 1300), (VERSION_1, 530)])
def test_free_memory_is_the_least_of_the_machines_and_the_containers(
    files, free, tmp_path, monkeypatch
):
    for name, text in (files | {"proc/meminfo": "MemTotal: 99 kB\nMemAvailable: 8 kB"}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    monkeypatch.setattr(limits, "_ROOT", tmp_path)
    assert limits.free_bytes() == free
    monkeypatch.setenv("FASTTREE_MAX_BYTES", "inf")
    assert limits.free_bytes() == math.inf
