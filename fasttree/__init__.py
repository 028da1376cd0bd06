"""Exact decision trees at histogram speed."""

from fasttree.classic import C45Classifier, ID3Classifier
from fasttree.decision_tree import DecisionTreeClassifier
from fasttree.forest import ExtraTreesClassifier, RandomForestClassifier
from fasttree.information import (
    class_counts,
    conditional_entropy,
    entropy,
    gain_ratio,
    mutual_information,
)
from fasttree.neighbors.estimator import KNeighborsClassifier
from fasttree.optimal.estimator import OptimalTreeClassifier
from fasttree.overfitting import overfitting_curve
from fasttree.probability.classifier import JointClassifier
from fasttree.rule_lists.estimator import RuleListClassifier
from fasttree.saving.archive import ModelFileError
from fasttree.saving.mixin import load
from fasttree.views.regions import plot_regions

__all__ = [
    "C45Classifier",
    "DecisionTreeClassifier",
    "ExtraTreesClassifier",
    "ID3Classifier",
    "JointClassifier",
    "KNeighborsClassifier",
    "ModelFileError",
    "OptimalTreeClassifier",
    "RandomForestClassifier",
    "RuleListClassifier",
    "class_counts",
    "conditional_entropy",
    "entropy",
    "gain_ratio",
    "load",
    "mutual_information",
    "overfitting_curve",
    "plot_regions",
]
