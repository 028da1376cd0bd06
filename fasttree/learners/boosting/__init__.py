"""Gradient boosting. docs/boosting.md explains the method."""

from fasttree.learners.boosting.classifier import HistGradientBoostingClassifier
from fasttree.learners.boosting.regressor import HistGradientBoostingRegressor

__all__ = ["HistGradientBoostingClassifier", "HistGradientBoostingRegressor"]
