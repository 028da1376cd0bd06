"""Exact decision trees at histogram speed."""

from fasttree_kernels.collector import collector_at_rest

with collector_at_rest():
    from fasttree.explain.regions import plot_regions
    from fasttree.learners.boosting import (
        HistGradientBoostingClassifier,
        HistGradientBoostingRegressor,
    )
    from fasttree.learners.classic import C45Classifier, ID3Classifier
    from fasttree.learners.decision_tree import DecisionTreeClassifier
    from fasttree.learners.estimator import load
    from fasttree.learners.forest.classifiers import ExtraTreesClassifier, RandomForestClassifier
    from fasttree.learners.forest.regressors import ExtraTreesRegressor, RandomForestRegressor
    from fasttree.learners.joint import JointClassifier
    from fasttree.learners.neighbors.estimator import KNeighborsClassifier
    from fasttree.learners.network import BayesNetworkClassifier
    from fasttree.learners.optimal.estimator import OptimalTreeClassifier
    from fasttree.learners.overfitting import overfitting_curve
    from fasttree.learners.regression_tree import DecisionTreeRegressor
    from fasttree.learners.rule_lists.estimator import RuleListClassifier
    from fasttree.probability.information import (
        class_counts,
        conditional_entropy,
        entropy,
        gain_ratio,
        mutual_information,
    )
    from fasttree.saving.archive import ModelFileError

__all__ = [
    "BayesNetworkClassifier",
    "C45Classifier",
    "DecisionTreeClassifier",
    "DecisionTreeRegressor",
    "ExtraTreesClassifier",
    "ExtraTreesRegressor",
    "HistGradientBoostingClassifier",
    "HistGradientBoostingRegressor",
    "ID3Classifier",
    "JointClassifier",
    "KNeighborsClassifier",
    "ModelFileError",
    "OptimalTreeClassifier",
    "RandomForestClassifier",
    "RandomForestRegressor",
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
