"""Time fasttree and its peers on each job and set, and stop a peer that takes too long."""

import multiprocessing
import signal
import sys
from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import NamedTuple

import numpy as np

from bench import boosting, sets
from fasttree.cli.contenders import FASTTREE, JOBS, PEERS, PREDICTION_PEERS
from fasttree.cli.data import dense_split
from fasttree.cli.measure import best_seconds, timed
from fasttree.cli.race import HOPELESS, warm_up

LONG_SECONDS = 4  # A fit that takes longer is not repeated.
_WARM_UP_SECONDS = 10


class Entry(NamedTuple):
    """A library that is warm and has its data."""

    fit: Callable  # () -> model
    predict: Callable  # model -> answers for the test rows
    score: Callable  # answers -> float


class TreeRace(NamedTuple):
    regress: bool
    jobs: list[str]

    def set_names(self):
        return sets.set_names(self.regress)

    def peers(self):
        """Each one's module. The likely winner is first, so that the others are fitted once."""
        raced = PEERS if self.regress else [*PEERS, *PREDICTION_PEERS]
        return {peer.name: peer.module for peer in sorted(raced, key=lambda p: p.name != "oneDAL")}

    def fields(self, name, jobs, rows):
        """For each job, a function for each library that can do it, which makes its `Entry`."""
        split = sets.load(name, rows, self.regress)
        for job in jobs:
            if sets.runs_job(name, job):
                able = [c for c in (*PEERS, *PREDICTION_PEERS) if c.can_run(JOBS[job], split)]
                field = [FASTTREE, *able]
                yield job, {c.name: partial(_tree_entry, c, JOBS[job], split) for c in field}


def _tree_entry(contender, job, split):
    split = contender.prepare(split)
    if not contender.only_predicts:
        warm_up(contender, job, split)
    fit = partial(contender.fit, job, split.X, split.y)
    return Entry(fit, lambda model: model.predict(split.X_test), split.score)


class BoostingRace(NamedTuple):
    mode: str

    @property
    def jobs(self):
        return [self.mode]

    def set_names(self):
        return [*boosting.files("large", "regression"), "dense-1m"]

    def peers(self):
        modules = {"lightgbm-quantised": "lightgbm", "scikit-learn": "sklearn"}
        return {name: modules.get(name, name) for name in boosting.MODES[self.mode]}

    def fields(self, name, jobs, rows):
        split, classifies = boosting.load(name)
        makers = boosting.PEERS | {FASTTREE.name: boosting.ours}
        task = split.head(rows) if rows else split, classifies, self.mode == "matched"
        yield self.mode, {k: partial(_booster_entry, make, *task) for k, make in makers.items()}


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


def run(race, args):
    """Yield each job, set and {library: figures}. A stopped peer has only `over`, its limit."""
    peers = {name: module for name, module in race.peers().items() if name in args.peers}
    for module in peers.values():
        import_module(module)
    converters = {peer.name for peer in PREDICTION_PEERS}
    for name in args.sets:
        for job, field in race.fields(name, args.jobs, args.rows):
            results, fastest = {}, LONG_SECONDS
            for peer in filter(field.__contains__, peers):
                print(f"{name}: {job}: {peer}", file=sys.stderr)
                worth_repeating = 0 if peer in converters else min(LONG_SECONDS, HOPELESS * fastest)
                task = partial(_measure, field[peer], args.repeats, worth_repeating, args.limit)
                results[peer] = _in_a_fork(task) or {"over": args.limit}
                if peer in converters:
                    results[peer].pop("fit", None)
                fastest = min(fastest, results[peer].get("fit", fastest))
            if results:
                ours = _measure(field[FASTTREE.name], args.repeats, LONG_SECONDS)
                yield job, name, {FASTTREE.name: ours, **results}


def _measure(enter, repeats, worth_repeating, limit=0):
    # Unlike an exception, the alarm ends a library in the midst of its own code.
    signal.alarm(limit and limit + _WARM_UP_SECONDS)
    entry = enter()
    signal.alarm(limit)
    model, seconds = timed(entry.fit)
    signal.alarm(0)
    score = entry.score(entry.predict(model))
    predict_seconds = best_seconds(repeats, entry.predict, model)
    if repeats > 1 and seconds <= worth_repeating:
        seconds = min(seconds, best_seconds(repeats - 1, entry.fit))
    return {"fit": seconds, "predict": predict_seconds, "score": score}


def _in_a_fork(task):
    """What it returns, or None if its alarm rang."""
    context = multiprocessing.get_context("fork")
    results = context.SimpleQueue()
    child = context.Process(target=lambda: results.put(task()))
    child.start()
    child.join()
    if child.exitcode not in (0, -signal.SIGALRM):
        raise SystemExit(f"The peer failed with exit code {child.exitcode}; choose other --peers.")
    return None if child.exitcode else results.get()
