"""What an export says of a model that it cannot express."""

from collections.abc import Sequence

from fasttree.model.tree import Tree


def refusal(target: str, reason: str) -> ValueError:
    return ValueError(f"{target} cannot express this model: {reason}")


def refuse_spreading(target: str, trees: Sequence[Tree]) -> None:
    if any(tree.spreads_missing for tree in trees):
        raise refusal(
            target,
            "it sends a missing value down every branch, and a row there takes one. Use to_sql, "
            "or fit a DecisionTreeClassifier whose `missing` is not 'fractional'.",
        )
