"""Forests: many trees from one binned table, each on its own draw of rows and columns."""

from fasttree.learners.forest.classifiers import ExtraTreesClassifier, RandomForestClassifier

__all__ = ["ExtraTreesClassifier", "RandomForestClassifier"]
