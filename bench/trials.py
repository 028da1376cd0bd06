"""Time fasttree and its peers on each job and set, and stop a peer that takes too long."""

import multiprocessing
import os
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from importlib import import_module
from math import ceil
from time import monotonic
from typing import NamedTuple

import numpy as np
from numba.core import event

from bench import boosting, converters, sets
from fasttree.cli.contenders import FASTTREE, JOBS, PEERS
from fasttree.cli.data import dense_split
from fasttree.cli.measure import best_seconds, timed
from fasttree.cli.peer_inputs import with_codes_and_no_missing
from fasttree.cli.race import warm_up

LONG_SECONDS = 2  # A call that takes longer is not repeated,
NOISE = 1.5  # nor a peer's that takes so many times a faster peer's.
MOST_SECONDS = 300
_WARM_UP_SECONDS = 60
_SMALLER_JOB = {"tree": "tree10", "forest": "forest8"}
_SKLEARN = next(peer for peer in PEERS if peer.module == "sklearn")


class Entry(NamedTuple):
    """A library that is warm and has its data."""

    fit: Callable  # () -> model
    predict: Callable  # model -> answers for the test rows
    score: Callable  # answers -> float
    only_predicts: bool = False  # Its fit converts another's model, and is no rival.


class Runner(NamedTuple):
    enter: Callable[[], Entry]  # in the process where it is timed
    share: Callable = lambda: None  # before that process is forked: what others need too


class TreeRace(NamedTuple):
    regress: bool
    jobs: list[str]

    def set_names(self):
        return sets.set_names(self.regress)

    def peers(self):
        """Each one's module. The likely winner is first, so that the others are fitted once."""
        raced = {peer.name: peer.module for peer in sorted(PEERS, key=lambda p: p.name != "oneDAL")}
        return raced if self.regress else raced | converters.MODULES

    def fields(self, name, jobs, rows):
        """For each job, a `Runner` for each library that can do it."""
        split = sets.load(name, rows, self.regress)
        for job_name in filter(partial(sets.runs_job, name), jobs):
            job = JOBS[job_name]
            able = [FASTTREE, *(peer for peer in PEERS if peer.can_run(job, split))]
            field = {own.name: Runner(partial(_tree_entry, own, job, split)) for own in able}
            if converters.can_run(job, split):
                source = cache(partial(_forest_to_convert, job, split))
                for peer, convert in converters.CONVERTERS.items():
                    field[peer] = Runner(partial(_converter_entry, convert, job, source), source)
            yield job_name, field


def _tree_entry(contender, job, split):
    split = contender.prepare(split)
    warm_up(contender, job, split)
    fit = partial(contender.fit, job, split.X, split.y)
    return Entry(fit, lambda model: model.predict(split.X_test), split.score)


def _forest_to_convert(job, split):
    split = with_codes_and_no_missing(split).converted(partial(np.ascontiguousarray, dtype="f4"))
    return _SKLEARN.fit(job, split.X, split.y), split


def _converter_entry(convert, job, source):
    forest, split = source()
    fit = partial(convert, forest, split.X, job.threads)
    return Entry(fit, lambda predict: predict(split.X_test), split.score, only_predicts=True)


class BoostingRace(NamedTuple):
    mode: str

    @property
    def jobs(self):
        return [self.mode]

    def set_names(self):
        return [*sets.files("large", "regression"), "dense-1m"]

    def peers(self):
        modules = {"lightgbm-quantised": "lightgbm", "scikit-learn": "sklearn"}
        return {name: modules.get(name, name) for name in boosting.MODES[self.mode]}

    def fields(self, name, jobs, rows):
        makers = boosting.PEERS | {FASTTREE.name: boosting.ours}
        task = *boosting.load(name, rows), self.mode == "matched"
        field = {k: Runner(partial(_booster_entry, make, *task)) for k, make in makers.items()}
        yield self.mode, field


def _booster_entry(make, split, classifies, matched):
    model, small = make(dense_split(200, regress=not classifies), classifies, True)
    if make is not boosting.catboost:  # Its thousand rounds would take longer than they save.
        model.fit(small.X, small.y).predict(small.X_test)
    model, split = make(split, classifies, matched)
    predict = model.predict_proba if classifies else model.predict
    return Entry(
        partial(model.fit, split.X, split.y),
        lambda _: predict(split.X_test),
        lambda answers: boosting.loss_of(np.asarray(answers, np.float64), split.y_test),
    )


def run(race, args, kept):
    """Add what it lacks to `kept`, {job: {set: {library: figures}}}, and yield after each library.

    A stopped peer has only `over`, its limit, and is tried again if the limit is now higher.
    """
    peers = {name: module for name, module in race.peers().items() if name in args.peers}
    for module in peers.values():  # here, and not again in each process
        import_module(f"{module}.ensemble" if module.startswith("sklearn") else module)
    for name in args.sets:
        for job, field in race.fields(name, args.jobs, args.rows):
            results = kept.setdefault(job, {}).setdefault(name, {})
            smaller = kept.get(_SMALLER_JOB.get(job), {}).get(name, {})
            for library in filter(field.__contains__, [FASTTREE.name, *peers]):
                began, limit = monotonic(), patience(results, args.limit, library)
                if is_settled(results.get(library, {}), limit):
                    continue
                if library == FASTTREE.name:
                    results[library] = _measure(field[library].enter, args.repeats)
                elif smaller.get(library, {}).get("over", 0) >= limit:
                    results[library] = {"over": limit}
                else:
                    to_beat = NOISE * _fastest_fit(results)
                    results[library] = _measure_apart(field[library], args.repeats, to_beat, limit)
                said = ", ".join(f"{key} {value:.3g}" for key, value in results[library].items())
                took = f"[{monotonic() - began:.0f} s]"
                print(f"{name}: {job}: {library}: {said} {took}", file=sys.stderr)
                yield


def _fastest_fit(results):
    fits = [own["fit"] for name, own in results.items() if name != FASTTREE.name and "fit" in own]
    return min(fits, default=MOST_SECONDS)


def patience(results, limit, library):
    """A peer is not stopped while it could still be the fastest to fit."""
    return limit if library in converters.CONVERTERS else max(limit, ceil(_fastest_fit(results)))


def is_settled(figures, limit):
    return "predict" in figures or figures.get("over", 0) >= limit


def _measure(enter, repeats, to_beat=LONG_SECONDS, limit=0):
    # Unlike an exception, the alarm ends a library in the midst of its own code.
    signal.alarm(limit and _WARM_UP_SECONDS)
    entry, compiling = enter(), []
    signal.alarm(limit)
    try:
        with event.install_timer("numba:compiler_lock", compiling.append):
            model, seconds = timed(entry.fit)
    finally:
        if limit and not signal.alarm(0):  # YDF catches the alarm, and raises an error of its own
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
            signal.raise_signal(signal.SIGALRM)
    if sum(compiling) > seconds / 50:  # The warm-up did not reach all of fasttree's kernels.
        model, seconds = timed(entry.fit)
    answers, first = timed(entry.predict, model)
    figures = {
        "predict": best_seconds(repeats if first <= LONG_SECONDS else 1, entry.predict, model),
        "score": entry.score(answers),
    }
    if entry.only_predicts:
        return figures
    if repeats > 1 and seconds <= min(to_beat, LONG_SECONDS):
        seconds = min(seconds, best_seconds(repeats - 1, entry.fit))
    return {"fit": seconds, **figures}


def _measure_apart(runner, repeats, to_beat, limit):
    """In a process group of its own, so that its threads and compilers end with it."""
    context = multiprocessing.get_context("fork")
    figures = context.SimpleQueue()

    def measure():
        os.setpgid(0, 0)
        figures.put(_measure(runner.enter, repeats, to_beat, limit))

    runner.share()
    child = context.Process(target=measure)
    child.start()
    try:
        child.join()
    finally:
        end_group(child.pid, signal.SIGKILL)
    if child.exitcode == -signal.SIGALRM:
        return {"over": limit}
    return {"failed": child.exitcode} if child.exitcode else figures.get()


def end_group(leader, signal_number):
    with suppress(ProcessLookupError):
        os.killpg(leader, signal_number)
