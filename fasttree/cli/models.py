"""The estimator that the options of `fit` ask for."""

import argparse
import sys
from typing import TYPE_CHECKING, Any

import fasttree
from fasttree.cli.arguments import optimal_settings

if TYPE_CHECKING:
    from fasttree.cli.reading.target import Target

# For classes, and for numbers.
MODELS: dict[str, tuple[Any, Any]] = {
    "tree": (fasttree.DecisionTreeClassifier, fasttree.DecisionTreeRegressor),
    "forest": (fasttree.RandomForestClassifier, fasttree.RandomForestRegressor),
    "boost": (fasttree.HistGradientBoostingClassifier, fasttree.HistGradientBoostingRegressor),
    "id3": (fasttree.ID3Classifier, None),
    "c45": (fasttree.C45Classifier, None),
    "rules": (fasttree.RuleListClassifier, None),
    "optimal": (fasttree.OptimalTreeClassifier, None),
}


def estimator(args: argparse.Namespace, regress: bool) -> Any:
    if (kind := MODELS[args.model][regress]) is None:
        others = ", ".join(name for name, (_, regressor) in MODELS.items() if regressor)
        raise ValueError(f"--model {args.model} only predicts classes; regression has {others}")
    model = kind(max_depth=args.max_depth, verbose=sys.stderr.isatty())
    model.set_params(**optimal_settings(args))
    known = model.get_params()
    if args.model != "tree" and "random_state" in known:
        model.set_params(random_state=0)
    leaf_size = "min_cases" if "min_cases" in known else "min_samples_leaf"
    for flag, name, value in [
        ("--min-leaf", leaf_size, args.min_leaf),
        ("--class-weight", "class_weight", args.class_weight),
    ]:
        if value is None:
            continue
        if name not in known:
            raise ValueError(f"{flag} is not for {'regression' if regress else args.model}")
        model.set_params(**{name: value})
    return model


def choose_task(args: argparse.Namespace, target: "Target") -> tuple[bool, str]:
    """Whether to regress, and a sentence on why if `--task auto` chose that."""
    if args.task != "auto" or args.class_weight or MODELS[args.model][1] is None:
        return args.task == "regress", ""
    if sign := target.sign_of_regression():
        fix = f"if they are classes, pass --categorical {target.name!r}"
        return True, f"Regression, since the target {sign}; {fix}."
    return False, ""
