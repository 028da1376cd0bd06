"""Time fasttree and its peers on one job and one data set."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import inf

from tqdm import tqdm

from fasttree.cli.contenders import FASTTREE, Contender, Job
from fasttree.cli.data import Split
from fasttree.cli.measure import best_seconds, timed

REPEATS = 3
# Noise cannot close such a gap, and the slowest peers take minutes a fit.
HOPELESS = 3
_WARM_UP_TREES = 4
_WARM_UP_SEARCH_ROWS = 60


@dataclass
class Result:
    """One library's best times, and its accuracy or R2 on the test rows."""

    library: str
    fit_seconds: float
    predict_seconds: float
    score: float
    fits: int = 1


def warm_up(contender: Contender, job: Job, split: Split) -> None:
    """Import, compile and start threads, by doing a small part of the job."""
    part = split.head(contender.warm_up_rows)
    if job.forest_trees:
        job = replace(job, forest_trees=_WARM_UP_TREES)
    if job.rounds:
        job = replace(job, rounds=_WARM_UP_TREES)
    if job.search_seconds is not None:
        if contender is FASTTREE:  # its search starts from a greedy tree
            warm_up(contender, replace(job, search_seconds=None), split)
        part = split.head(_WARM_UP_SEARCH_ROWS)
        job = replace(job, max_depth=min(job.max_depth or 0, 3), search_seconds=600)
    contender.fit(job, part.X, part.y).predict(part.X_test)


def race(
    job: Job, split: Split, peers: Sequence[Contender], repeats: int = REPEATS
) -> list[Result]:
    """The results of fasttree, first, and of each peer that can do the job."""
    field = [FASTTREE, *(peer for peer in peers if peer.can_run(job, split))]
    inputs = [contender.prepare(split) for contender in field]
    entries = list(zip(field, inputs, strict=True))
    results = [
        _first_run(contender, job, data, repeats)
        for contender, data in tqdm(entries, "first fits", leave=False, disable=None)
    ]
    limit = HOPELESS * min((result.fit_seconds for result in results[1:]), default=inf)
    # Taking turns spreads a noisy spell over all contenders.
    for _ in tqdm(range(repeats - 1), "repeats", leave=False, disable=None):
        for (contender, data), result in zip(entries, results, strict=True):
            if contender is FASTTREE or result.fit_seconds <= limit:
                seconds = timed(contender.fit, job, data.X, data.y)[1]
                result.fit_seconds = min(result.fit_seconds, seconds)
                result.fits += 1
    return results


def method(repeats: int) -> str:
    """How `race` measures, to print beside its figures."""
    return (
        f"Each library is warmed on a slice of the data; times are the best of {repeats}. "
        f"A peer whose first fit takes over {HOPELESS}x the fastest peer's is fitted once. "
        "Times include each library's own conversion and binning, but not coding categories for "
        "scikit-learn and oneDAL, nor filling missing numbers for oneDAL."
    )


def _first_run(contender: Contender, job: Job, split: Split, repeats: int) -> Result:
    warm_up(contender, job, split)
    model, fit_seconds = timed(contender.fit, job, split.X, split.y)
    score = split.score(model.predict(split.X_test))
    predict_seconds = best_seconds(repeats, model.predict, split.X_test)
    return Result(contender.name, fit_seconds, predict_seconds, score)
