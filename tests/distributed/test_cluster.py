"""On worker processes, on loopback."""

import contextlib
import logging
import os
import threading

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import psutil
import pytest
from distributed import Client, LocalCluster, WorkerPlugin, get_worker, wait
from numpy.testing import assert_array_equal

from fasttree import DecisionTreeRegressor, RandomForestClassifier
from fasttree.distributed.cluster import LOG, Cluster
from fasttree.distributed.partitions import partitions_of
from tests.conftest import assert_identical, fit, smooth_problem
from tests.distributed.test_pairing import WHOLE, merged, through_delayed

ROWS = 60_000


@contextlib.contextmanager
def two_workers():
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    cluster = LocalCluster(host="127.0.0.1", **options)
    with Client(cluster, set_as_default=False) as client:
        yield client
    # With the oldest Dask, closing stalls once a worker has been killed.
    with contextlib.suppress(TimeoutError):
        cluster.close(timeout=20)


@pytest.fixture(scope="module")
def shared_client():
    with two_workers() as client:
        yield client


@pytest.fixture
def client(shared_client, no_threads):
    with shared_client.as_current(), dask.config.set(scheduler=shared_client.get):
        yield shared_client


@pytest.fixture
def own_client(no_threads):
    """For a test that kills a worker, which may fail to start again."""
    with two_workers() as client, client.as_current(), dask.config.set(scheduler=client.get):
        yield client


@pytest.fixture(scope="module")
def data():
    X, y = smooth_problem(ROWS, classes=3)
    frame = pd.DataFrame(X).add_prefix("x")
    frame["word"] = np.array(list("abcdefg"))[(y + np.arange(ROWS) % 5)]
    frame.loc[::7, "x1"] = np.nan
    return frame, y


def lazy(data, n_partitions):
    frame = dd.from_pandas(data[0].assign(y=data[1]), n_partitions)
    return frame.drop(columns="y"), frame["y"]


@contextlib.contextmanager
def after_each_pass(function):
    handler, level = logging.Handler(), LOG.level
    handler.emit = function
    LOG.setLevel(logging.DEBUG)
    LOG.addHandler(handler)
    try:
        yield
    finally:
        LOG.removeHandler(handler)
        LOG.setLevel(level)


def test_the_regression_tree_is_the_one_in_memory(client, data, tune):
    tune(job_bytes=1_000_000)
    data = data[0], data[1] + np.random.default_rng(0).random(ROWS)
    (X, y), expected = lazy(data, 5), DecisionTreeRegressor().fit(*data)
    model = DecisionTreeRegressor().fit(X, y)
    assert_array_equal(model.tree_.value, expected.tree_.value)
    assert model.score(X, y) == 1


@pytest.mark.parametrize(("n_partitions", "max_depth"), [(1, 4), (7, None)])
def test_the_tree_is_the_one_in_memory(client, data, tune, n_partitions, max_depth):
    tune(job_bytes=1_000_000)
    X, y = lazy(data, n_partitions)
    model = fit(X, y, max_depth=max_depth)
    assert_identical(model, fit(*data, max_depth=max_depth))
    assert_array_equal(model.predict_proba(X).compute(), model.predict_proba(data[0]))


def test_a_forest_is_the_one_of_the_local_scheduler(client, data, tune):
    tune(job_bytes=2_000_000)
    forest = RandomForestClassifier(3, random_state=0).fit(*lazy(data, 4))
    with dask.config.set(scheduler="threads"):
        other = RandomForestClassifier(3, random_state=0).fit(*lazy(data, 4))
    assert_array_equal(forest.apply(data[0]), other.apply(data[0]))


def _block(number):
    X, y = smooth_problem(10_000, columns=20, seed=number)
    return pd.DataFrame(X.astype(float)).add_prefix("x").assign(y=y)


class MostHeld(WorkerPlugin):
    """The most bytes of results that a worker has held."""

    name, peak = "most-held", 0

    def setup(self, worker):
        self.state = worker.state
        self.before = self.state.nbytes

    def transition(self, *args, **kwargs):
        self.peak = max(self.peak, self.state.nbytes - self.before)


def test_files_of_three_times_the_workers_room(client, tmp_path):
    room = 10_000_000
    dd.from_map(_block, range(40)).to_parquet(tmp_path, write_index=False)
    assert sum(path.stat().st_size for path in tmp_path.iterdir()) > 3 * 2 * room
    frame = dd.read_parquet(tmp_path)
    client.register_plugin(MostHeld())
    with dask.config.set({"fasttree.memory": room}):
        model = fit(frame.drop(columns="y"), frame["y"], max_depth=3)
    peaks = client.run(lambda dask_worker: dask_worker.plugins["most-held"].peak)
    assert 0 < max(peaks.values()) < room
    whole = pd.read_parquet(tmp_path)
    assert_identical(model, fit(whole.drop(columns="y"), whole["y"], max_depth=3))


@pytest.mark.parametrize("is_persisted", [False, True])
def test_ending_a_worker_changes_nothing(own_client, data, tune, is_persisted):
    tune(job_bytes=500_000)
    X, y = dask.persist(*lazy(data, 6)) if is_persisted else lazy(data, 6)
    victim, passes = psutil.Process(min(own_client.run(os.getpid).values())), []

    def end_worker(record):
        passes.append(record)
        if len(passes) == 4:
            threading.Timer(0.02, victim.kill).start()

    with after_each_pass(end_worker):
        model = fit(X, y, max_depth=8)
    assert not victim.is_running() or victim.status() == psutil.STATUS_ZOMBIE
    assert_identical(model, fit(*data, max_depth=8))


def test_labels_of_a_shuffle_between_peers(client, data):
    frame = dd.from_pandas(data[0].assign(y=data[1]).head(2000), 3)
    words = dd.from_pandas(pd.DataFrame({"word": list("abcdefg"), "n": range(7)}), 2)
    for moved in (frame.merge(words, on="word", broadcast=False), frame.shuffle("word")):
        X, y = moved.drop(columns="y"), moved["y"]
        assert_identical(fit(X, y, max_depth=2), fit(*_split(moved.compute()), max_depth=2))
        with pytest.raises(ValueError, match="one shuffle"):
            fit(X, y.values)


@pytest.mark.parametrize("step", [lambda rows: rows, through_delayed, lambda rows: rows.values])
def test_columns_from_two_runs_of_a_shuffle(client, step, request):
    def persisted(rows):
        wait(rows := rows.persist())
        return rows

    for frame, is_shuffled in (merged(), True), (dd.from_pandas(WHOLE, 4).clear_divisions(), False):
        # With the keys of an earlier case, `wait` would end at once. Dask would then pickle the
        # second graph while its scheduler, a thread here, changes the layers shared with the first.
        frame = through_delayed(frame.assign(case=request.node.name))
        X, y = step(persisted(frame[["x"]])), step(persisted(frame["y"]))
        with pytest.raises(ValueError, match="apart") if is_shuffled else contextlib.nullcontext():
            assert fit(X, y, max_depth=1).score(X, y) == 1


@pytest.mark.parametrize("first", [lambda frame: frame, lambda frame: frame.persist()])
def test_columns_from_one_run_of_a_shuffle(client, first):
    frame = first(merged().fillna(0))
    X, y = dask.persist(frame[["x"]], frame["y"])
    assert fit(X, y, max_depth=1).score(X, y) == 1


def _split(frame):
    return frame.drop(columns="y"), frame["y"]


@pytest.mark.parametrize("n_on_first", [3, 6])
def test_shards_stay_with_their_partitions_if_shares_are_equal(client, n_on_first):
    first, second = client.nthreads()
    homes = [first] * n_on_first + [second] * (6 - n_on_first)
    blocks = [
        client.submit(np.full, (9, 2), i, workers=[w], pure=False) for i, w in enumerate(homes)
    ]
    X = da.concatenate([da.from_delayed(block, (9, 2), int) for block in blocks]).persist()
    wait(X)
    partitions = partitions_of(X, np.zeros(54), None)
    kept = Cluster(None).keep_each(lambda _: get_worker().address, [(one,) for one in partitions])
    assert dask.compute(*kept) == (first,) * 3 + (second,) * 3


def test_a_cluster_that_starts_with_no_worker(data):
    options = {"n_workers": 0, "processes": False, "protocol": "tcp", "dashboard_address": None}
    with LocalCluster(host="127.0.0.1", **options) as cluster, Client(cluster) as client:
        cluster.adapt(minimum=0, maximum=1, interval="100ms")
        with dask.config.set(scheduler=client.get):
            assert_identical(fit(*lazy(data, 2), max_depth=2), fit(*data, max_depth=2))
