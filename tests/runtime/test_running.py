"""Deep trees, memory, threads, processes, the compile cache and Ctrl-C."""

import gc
import os
import pickle
import shutil
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import joblib
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from pandas.testing import assert_frame_equal

import fasttree
import fasttree_kernels
from tests.conftest import assert_identical, column, fit, make_problem, smooth_problem
from tests.helpers.processes import output, posix_only, python

SMALL_FIT = """
import fasttree
model = fasttree.DecisionTreeClassifier().fit([[0.0], [1.0]], ["a", "b"])
print(*model.predict([[1.0], [0.0]]))
"""

IN_WORKERS = """
import multiprocessing, sys
import numpy as np
from fasttree import DecisionTreeClassifier

def leaves(seed):
    rng = np.random.default_rng(seed)
    X, y = rng.normal(size=(50_000, 6)), rng.integers(2, size=50_000)
    return DecisionTreeClassifier(max_depth=8, n_jobs=2).fit(X, y).apply(X).tolist()

if __name__ == "__main__":
    expected = [leaves(0), leaves(1)]  # starts the parent's threads
    with multiprocessing.get_context(sys.argv[1]).Pool(2) as pool:
        print(pool.map(leaves, [0, 1]) == expected, leaves(0) == expected[0])
"""

# Alternating labels peel off one row a level, so the last fit would take many minutes.
INTERRUPTED = """
import signal, sys
import numpy as np
from fasttree import DecisionTreeClassifier

signal.signal(signal.SIGINT, signal.default_int_handler)
X, y = np.arange(2e6).reshape(-1, 1), np.arange(2_000_000) % 2
model = DecisionTreeClassifier(max_depth=3, n_jobs=int(sys.argv[1])).fit(X, y)
model.set_params(max_depth=None).fit(X[:100], y[:100])
try:
    print("fitting", flush=True)
    model.fit(X, y)
except KeyboardInterrupt:
    print("interrupted", model.get_n_leaves(), model.fit(X[:10], y[:10]).get_n_leaves())
"""


def test_a_tree_5000_deep():
    X, y = column(range(5001)), np.arange(5001) % 2
    model = pickle.loads(pickle.dumps(fit(X, y)))
    assert model.get_depth() == 5000
    assert_array_equal(model.predict(X), y)
    assert model.decision_path(X[[0, -1]]).sum(axis=1).max() == 5001
    assert model.to_text().count("\n") >= 5000
    assert_array_equal(model.feature_importances_, [1])


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_memory_is_steady_over_200_fits():
    X, y = smooth_problem(20_000)

    def resident_bytes_after(fits):
        for _ in range(fits):
            fit(X, y, max_depth=8).predict_proba(X)
        gc.collect()
        return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")

    settled = resident_bytes_after(20)
    assert resident_bytes_after(200) - settled < 10 * 2**20


@pytest.mark.parametrize("order", ["C", "F"])
def test_arrays_are_never_changed(order):
    X, y, weights, categorical = make_problem(0, 2000, levels=[5], missing=0.1, weights="real")
    X = np.asarray(X, order=order)
    before = [array.tobytes() for array in (X, y, weights)]
    fit(X, y, weights, categorical_features=categorical, class_weight={0: 2}).predict(X)
    fasttree.mutual_information(X, y, sample_weight=weights)
    assert [array.tobytes() for array in (X, y, weights)] == before


def test_frames_are_never_changed(patients):
    X, y = patients
    before = X.copy(deep=True)
    fit(X, y).predict(X)
    assert_frame_equal(X, before)


def test_a_read_only_memory_map(tmp_path):
    X, y = smooth_problem(1000)
    np.save(tmp_path / "X.npy", X)
    mapped = np.load(tmp_path / "X.npy", mmap_mode="r")
    assert_array_equal(fit(mapped, y).predict(mapped), y)


def test_several_python_threads_at_once():
    problems = [smooth_problem(20_000, seed=seed) for seed in range(8)]
    expected = [fit(X, y) for X, y in problems]
    tables = [X for X, _ in problems]
    with ThreadPoolExecutor(4) as pool:
        models = pool.map(lambda problem: fit(*problem, n_jobs=2), problems)
        leaves = pool.map(expected[0].apply, tables)
    for model, other in zip(models, expected, strict=True):
        assert_identical(model, other)
    assert_array_equal(list(leaves), [expected[0].apply(X) for X in tables])


def test_joblib_workers():
    X, y = smooth_problem(60_000)  # large enough for joblib to pass it as a memory map
    expected = fit(X, y, max_depth=6)
    for model in joblib.Parallel(2)(joblib.delayed(fit)(X, y, max_depth=6) for _ in range(2)):
        assert_identical(model, expected)


@pytest.mark.parametrize("method", [pytest.param("fork", marks=posix_only), "spawn"])
def test_worker_processes(tmp_path, method):
    script = tmp_path / "in_workers.py"
    script.write_text(IN_WORKERS)
    with python(script, method) as process:
        assert output(process) == "True True"


@posix_only
@pytest.mark.parametrize("n_jobs", [1, 2])
def test_ctrl_c_ends_a_fit_and_leaves_the_model_usable(n_jobs):
    with python("-c", INTERRUPTED, n_jobs) as process:
        assert process.stdout.readline() == "fitting\n"
        time.sleep(1)
        process.send_signal(signal.SIGINT)
        assert output(process, timeout=15) == "interrupted 100 10"


def test_several_processes_fill_the_compile_cache_at_once(tmp_path):
    env = {**os.environ, "NUMBA_CACHE_DIR": str(tmp_path)}
    with python("-c", SMALL_FIT, env=env) as first, python("-c", SMALL_FIT, env=env) as second:
        assert output(first) == output(second) == "b a"
    assert any(tmp_path.rglob("*.nbc"))
    with python("-c", SMALL_FIT, env=env) as reader:
        assert output(reader) == "b a"


def test_neither_the_install_nor_the_home_folder_can_be_written(tmp_path):
    # A file where a folder should be stops root too, which permissions would not.
    install, home = tmp_path / "install", tmp_path / "home"
    home.touch()
    for package in (fasttree, fasttree_kernels):
        source = Path(package.__file__).parent
        shutil.copytree(source, install / source.name, ignore=shutil.ignore_patterns("__pycache__"))
    for module in list(install.rglob("*.py")):
        (module.parent / "__pycache__").touch()
    env = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    env |= {"HOME": str(home), "XDG_CACHE_HOME": str(home), "TMPDIR": str(tmp_path)}
    with python("-c", SMALL_FIT + "print(fasttree.__file__)", env=env, cwd=install) as process:
        labels, imported = output(process).splitlines()
    assert labels == "b a"
    assert (install / imported).resolve().is_relative_to(install.resolve())
