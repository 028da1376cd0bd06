"""scikit-learn's scorers, for outputs that are already known."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin

from fasttree.model.class_head import ClassHead
from fasttree.model.head import Head
from fasttree.runtime import parameters


class _Answers(BaseEstimator):
    """Stands in for a tree before a scorer: the rows that it is given are that tree's outputs."""

    def __init__(self, head: Any) -> None:
        self.head = head

    def predict(self, outputs: np.ndarray) -> np.ndarray:
        return self.head.predictions(outputs, 0.0)


class _Numbers(RegressorMixin, _Answers):
    pass


class _Classes(ClassifierMixin, _Answers):
    @property
    def classes_(self) -> np.ndarray:
        return self.head.classes

    def predict_proba(self, outputs: np.ndarray) -> np.ndarray:
        return outputs


def scorer_of_outputs(scoring: Any, head: Head) -> Callable[..., float]:
    """A function of [row, output] probabilities or numbers, the true y, and any `sample_weight`."""
    from sklearn.metrics import get_scorer, get_scorer_names  # slower to import than a small fit

    is_name = isinstance(scoring, str) and scoring in get_scorer_names()
    # Any other callable may expect a real tree and real rows.
    if not is_name and not isinstance(scoring, type(get_scorer("r2"))):
        wanted = "None, a name in sklearn.metrics.get_scorer_names(), or a result of make_scorer"
        raise parameters.refuse("scoring", scoring, wanted)
    answers = _Classes(head) if isinstance(head, ClassHead) else _Numbers(head)
    return partial(get_scorer(scoring), answers)
