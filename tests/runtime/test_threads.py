"""The team of threads that runs the kernels."""

import functools
import threading
from concurrent.futures import CancelledError, ThreadPoolExecutor

import joblib
import numpy as np
import pytest

from fasttree.runtime import threads
from fasttree.runtime.threads import Team, count_threads, even_ranges

PATIENCE = 30  # seconds before a wait counts as a hang
any_size = pytest.mark.parametrize("size", [1, 2, 5])


@any_size
@pytest.mark.parametrize("n_calls", [0, 1, 200])
def test_map_keeps_the_order(size, n_calls):
    team = Team(size)
    assert team.map(pow, [(i, 2) for i in range(n_calls)]) == [i * i for i in range(n_calls)]


@any_size
@pytest.mark.parametrize("n_ranges", [1, 7])
def test_rows_are_filled_in_place(size, n_ranges):
    rows = np.arange(60).astype(str).reshape(20, 3)
    filled = Team(size).fill_rows(lambda a, b: rows[a:b], even_ranges(0, 20, n_ranges))
    np.testing.assert_array_equal(filled, rows, strict=True)


@any_size
def test_all_threads_work_at_once_and_no_more(size):
    meeting, lock, running, most = threading.Barrier(size), threading.Lock(), set(), []

    def job():
        with lock:
            running.add(threading.get_ident())
            most.append(len(running))
        meeting.wait(PATIENCE)
        with lock:
            running.remove(threading.get_ident())

    Team(size).run([job] * (4 * size))
    assert max(most) == size


@any_size
def test_jobs_may_submit_and_map(size):
    team, done = Team(size), []

    def job(number):
        done.append(sum(team.map(abs, [(number,), (0,), (0,)])))
        for child in (2 * number, 2 * number + 1) if number < 128 else ():
            team.submit(functools.partial(job, child))

    for _ in range(5):
        done.clear()
        team.run([functools.partial(job, 1)])
        assert sorted(done) == list(range(1, 256))


@any_size
@pytest.mark.parametrize("error", [MemoryError, KeyboardInterrupt])
def test_a_failure_reaches_the_caller_and_no_job_starts_after_it(size, error):
    started, meeting = [], threading.Barrier(size)

    def job():
        started.append(1)
        meeting.wait(PATIENCE)
        raise error

    with pytest.raises(error):
        Team(size).run([job] * 50)
    assert len(started) == size


def test_a_failure_cancels_running_jobs_and_inner_teams():
    outer = Team(2)
    inner = Team(1, outer)
    inner.check()
    with pytest.raises(ZeroDivisionError):
        outer.map(divmod, [(1, 1), (1, 0)])
    for team in (outer, inner):
        with pytest.raises(CancelledError):
            team.check()


def test_ctrl_c_while_threads_start_cancels_the_team(monkeypatch):
    def interrupt():
        raise KeyboardInterrupt

    monkeypatch.setattr(threads, "_pool", interrupt)
    team = Team(2)
    with pytest.raises(KeyboardInterrupt):
        team.map(abs, [(1,), (2,)])
    with pytest.raises(CancelledError):
        team.check()


def test_the_caller_does_it_all_where_no_thread_can_start(monkeypatch):
    closed = ThreadPoolExecutor()
    closed.shutdown()  # as Python does to every pool once the main thread has ended
    monkeypatch.setattr(threads, "_pool", lambda: closed)
    assert Team(3).map(threading.get_ident, [()] * 4) == [threading.get_ident()] * 4


@pytest.mark.parametrize(("start", "stop"), [(0, 1), (3, 10), (5, 1000)])
@pytest.mark.parametrize("n_ranges", [1, 3, 50])
def test_even_ranges(start, stop, n_ranges):
    ranges = [range(*bounds) for bounds in even_ranges(start, stop, n_ranges)]
    assert [row for rows in ranges for row in rows] == list(range(start, stop))
    assert len(ranges) == min(n_ranges, stop - start)
    assert np.ptp([len(rows) for rows in ranges]) <= 1


def test_counting_threads(monkeypatch):
    cores = joblib.cpu_count()
    monkeypatch.setattr("fasttree.runtime.threads._LIMIT", "")
    monkeypatch.setenv("OMP_NUM_THREADS", "1")  # as a LocalCluster does, later
    assert [count_threads(n) for n in (None, -1, -9999, 7)] == [cores, cores, 1, 7]
    assert type(count_threads(np.int8(2))) is int  # or sums of rows would overflow
    for limit, expected in [("1", 1), ("0", 1), ("9999", cores), ("many", cores)]:
        monkeypatch.setattr("fasttree.runtime.threads._LIMIT", limit)
        assert (count_threads(None), count_threads(7)) == (expected, 7)


def test_a_worker_of_joblib_keeps_to_its_share():
    with joblib.parallel_config("loky", inner_max_num_threads=1):
        assert joblib.Parallel(2)([joblib.delayed(count_threads)(None)]) == [1]


@pytest.mark.parametrize("n_jobs", [0, 1.5, "2"])
def test_bad_n_jobs(n_jobs):
    with pytest.raises(ValueError, match="n_jobs"):
        count_threads(n_jobs)
