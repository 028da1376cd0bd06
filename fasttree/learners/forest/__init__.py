"""Forests: many trees from one binned table, each on its own draw of rows and columns."""

from fasttree.learners.forest.classifiers import ExtraTreesClassifier, RandomForestClassifier
from fasttree.learners.forest.regressors import ExtraTreesRegressor, RandomForestRegressor

__all__ = [
    "ExtraTreesClassifier",
    "ExtraTreesRegressor",
    "RandomForestClassifier",
    "RandomForestRegressor",
]
