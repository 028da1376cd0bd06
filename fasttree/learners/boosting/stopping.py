"""How many rounds: as many as asked for, or until the loss of other rows stops falling."""

import math
from typing import Any, NamedTuple

import numpy as np

from fasttree.data.weights import Weights
from fasttree.learners.boosting.settings import is_auto
from fasttree.runtime import parameters as check

_MOST_ROUNDS = 10_000  # that "auto" stands for, however low the rate
_AUTO_ROWS = 10_000  # above which "auto" stops early though `max_iter` is given
_LEAST_ROWS = 20  # with fewer, "auto" holds none back
_ENOUGH_HELD = 2000  # rows; a smaller share is held back several times, each time other rows
_ENOUGH_RARE = 5  # of those, outside the largest class, so that no one row decides
_MOST_FOLDS, _TREES_PER_ROUND, _MOST_FOLD_ROWS = 10, 40, 1_000_000


class Schedule(NamedTuple):
    max_rounds: int
    stops_early: bool
    patience: int
    tolerance: float
    share: float | None  # of the rows to hold back; None judges by the training loss

    def best_round(self, losses: np.ndarray) -> int:
        """The last that improved on all before it by more than the tolerance.

        That is a share of the whole improvement, since outliers can make up most of a loss.
        """
        best = np.minimum.accumulate(losses)
        improves = -np.diff(best) > min(self.tolerance, 1) * (best[0] - best[1:])
        return int(np.flatnonzero(np.append(True, improves))[-1])

    def rounds_to_try(self, losses: np.ndarray) -> int:
        """Those that are needed next whatever their losses turn out to be; 0 at the end."""
        last = self.best_round(losses) + self.patience if self.stops_early else self.max_rounds
        return min(last, self.max_rounds) - (len(losses) - 1)


def plan_rounds(
    estimator: Any, sizes: np.ndarray, learning_rate: float, has_validation: bool, n_earlier: int
) -> Schedule:
    """`sizes` are the rows of each class, or all. `n_earlier` rounds are kept from a fit before."""
    n_rows = int(sizes.sum())
    is_open, share = is_auto(estimator.max_iter), _share(estimator.validation_fraction, n_rows)
    if is_auto(estimator.early_stopping):
        holds_back = sizes[sizes > 1].sum() >= _LEAST_ROWS and (is_open or n_rows > _AUTO_ROWS)
        stops_early = has_validation or bool(holds_back and not n_earlier)
    else:
        stops_early = check.flag("early_stopping", estimator.early_stopping)
    if has_validation and not stops_early:
        raise ValueError("X_val is for early stopping. Leave it out, or set early_stopping=True.")
    if stops_early and n_earlier and share and not has_validation:
        raise ValueError(
            "With warm_start, the earlier trees were fitted to every row, so none can be held back "
            "for early stopping. Pass X_val and y_val, or set early_stopping=False."
        )
    if not is_open:
        n_rounds = check.count("max_iter", estimator.max_iter)
    else:
        n_rounds = round(min((50 if stops_early else 10) / learning_rate, _MOST_ROUNDS))
        n_rounds = max(n_rounds, n_earlier)
    if n_rounds < n_earlier:
        raise ValueError(
            f"max_iter={n_rounds} must be at least the {n_earlier} rounds that warm_start keeps."
        )
    patience = estimator.n_iter_no_change
    if is_auto(patience):
        patience = round(min(max(10, 2 / learning_rate), _MOST_ROUNDS))
    patience, tolerance = check.count("n_iter_no_change", patience), estimator.tol
    tolerance = check.not_negative("tol", tolerance)
    return Schedule(n_rounds - n_earlier, stops_early, patience, tolerance, share)


def _share(given: Any, n_rows: int) -> float | None:
    if given is None:
        return None
    if check.is_whole(given) and 0 < given < n_rows:
        return given / n_rows
    if check.is_real(given) and 0 < given < 1:
        return float(given)
    wanted = f"None, a fraction between 0 and 1, or a number of rows under {n_rows}"
    raise check.refuse("validation_fraction", given, wanted)


def _count_folds(sizes: np.ndarray, share: float) -> int:
    n_rows, n_rare = sizes.sum(), sizes.sum() - sizes.max()
    n_wanted = _ENOUGH_HELD / (share * n_rows)
    if n_rare > 1:
        n_wanted = max(n_wanted, min(_ENOUGH_RARE / (share * n_rare), _MOST_FOLD_ROWS // n_rows))
    n_affordable = min(max(_TREES_PER_ROUND // len(sizes), 1), _MOST_FOLDS)
    return min(math.ceil(n_wanted), int(1 / share + 1e-9), n_affordable)


def held_back(labels: np.ndarray, weights: Weights, share: float, seed: int) -> list[np.ndarray]:
    """Masks that each hold this share of every class's weighted rows, but never all of them."""
    rows = weights.rows(len(labels))
    order = np.random.default_rng(seed).permutation(rows)
    order = order[np.argsort(labels[order], kind="stable")]
    sizes, folds = np.bincount(labels[order]), np.full(len(labels), -1)
    folds[order] = ((np.arange(len(order)) + 0.5) * share % 1 / share).astype(np.int64)
    firsts = order[(np.cumsum(sizes) - sizes)[sizes > 0]]
    masks = [folds == fold for fold in range(_count_folds(sizes, share))]
    for mask in masks:
        is_all_held = np.bincount(labels[mask], minlength=len(sizes)) == sizes
        mask[firsts[is_all_held[sizes > 0]]] = False
    if not (masks := [mask for mask in masks if mask.any()]):
        raise ValueError(
            f"Early stopping finds no row to hold back among {len(rows)} samples. Raise "
            "validation_fraction, or set early_stopping=False."
        )
    return masks
