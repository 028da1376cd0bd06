"""Exact decision trees at histogram speed."""

from fasttree.decision_tree import DecisionTreeClassifier

__all__ = ["DecisionTreeClassifier"]
