"""The head of a classifier: probabilities from class counts, and the cheapest label."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import ceil, log10
from typing import Any, NamedTuple, Self

import numpy as np

from fasttree.data.labelled import in_order
from fasttree.data.labels import list_labels
from fasttree.model.class_counts import within_limits, zero_counts
from fasttree.model.conditions import display
from fasttree.model.head import Shading, Summary, counted_rows, weight_in_words
from fasttree.model.leaf_values import LeafValues
from fasttree.model.tree import Tree, narrowed
from fasttree.runtime import parameters
from fasttree.runtime.limits import require_memory

COST_ROUNDING = 1e-12  # relative; expected costs that are closer than this tie
_CLASSES_IN_ORDER = 4  # of more, a brief summary has the heaviest first
_RARE = 1 / 3


@dataclass(frozen=True, eq=False)
class ClassHead:
    """Trees vote with their leaves' probabilities or, unless it `is_soft`, with their labels."""

    classes: np.ndarray
    prior: np.ndarray | None = None
    costs: np.ndarray | None = None
    is_soft: bool = True

    @classmethod
    def checked(cls, classes: np.ndarray, prior: Any, costs: Any, is_soft: bool = True) -> Self:
        """From the parameters as a user gives them."""
        n_classes = len(classes)
        if prior is not None:
            prior = in_order("prior", prior, list_labels(classes))
            prior = parameters.check_concentration("prior", prior, n_classes, "classes")
        if costs is not None:
            costs = in_order("cost_matrix", costs, list_labels(classes))
            costs = parameters.finite_numbers("cost_matrix", costs)
            if costs.shape != (n_classes, n_classes):
                raise ValueError(
                    f"cost_matrix has shape {costs.shape}, but y has {n_classes} classes. Give a "
                    "row for each true class and a column for each predicted one, in sorted order."
                )
        return cls(classes, prior, costs, is_soft)

    @property
    def n_outputs(self) -> int:
        return len(self.classes)

    def leaf_values(self, trees: Sequence[Tree], tree_weights: np.ndarray) -> LeafValues:
        n_classes = n_entries = self.n_outputs
        entries, table = [], [np.zeros((0, n_classes))]
        for tree in trees:
            if self.is_soft:
                numbers, mixed, probabilities = self._pure_and_mixed(tree)
                numbers[mixed] = n_entries + np.arange(len(mixed))
                n_entries += len(mixed)
                table.append(probabilities)
                n_mixed, fix = n_entries - n_classes, "Vote with voting='hard', or merge classes."
                job = "Keeping {} probabilities for each of {} leaves or more"
                require_memory(8 * n_mixed * n_classes, job, n_classes, n_mixed, fix=fix)
            else:
                numbers = replace(self, costs=None).leaf_classes(tree)
            entries.append(narrowed(numbers))
        return LeafValues(entries, np.concatenate(table), tree_weights)

    def outputs(self, sums: np.ndarray, total_weight: float) -> np.ndarray:
        return np.divide(sums, total_weight, out=sums)

    def predictions(self, outputs: np.ndarray, tolerance: float) -> np.ndarray:
        return self.classes.take(cheapest_classes(outputs, self.costs, tolerance))

    def alone(self) -> Self:
        return self if self.is_soft else replace(self, is_soft=True)

    def nodes(self, tree: Tree) -> "ClassNodes":
        return ClassNodes(self, tree)

    def data(self) -> dict[str, Any]:
        return {"classes": self.classes}

    def probabilities(self, counts: np.ndarray, unit: float) -> np.ndarray:
        """From [any, class] counts, each of which weighs `unit`."""
        if self.prior is None:
            return counts / counts.sum(axis=1, keepdims=True)
        return posterior_mode(counts * unit, self.prior)

    def leaf_classes(self, tree: Tree) -> np.ndarray:
        """The number of the class that each leaf predicts."""
        numbers, mixed, probabilities = self._pure_and_mixed(tree)
        if self.costs is not None:
            numbers = cheapest_classes(np.eye(self.n_outputs), self.costs)[numbers]
        numbers[mixed] = cheapest_classes(probabilities, self.costs, tree.tie_tolerance)
        return numbers

    def _pure_and_mixed(self, tree: Tree) -> tuple[np.ndarray, ...]:
        """Return each leaf's last class, the leaves not certain of it, and their probabilities.

        Most leaves of a deep tree are pure, and a row of probabilities for each would dwarf it.
        """
        payload = tree.class_counts
        sizes, unit = payload.leaf_n_classes, payload.weight_unit
        if payload.limits is not None or not sizes.all():
            every_leaf, shares = np.arange(len(sizes)), self.nodes(tree.copy()).outputs
            return np.zeros_like(every_leaf), every_leaf, shares[tree.leaves]
        only_classes = payload.leaf_classes[np.cumsum(sizes, dtype=np.intp) - 1].astype(np.int64)
        is_mixed = sizes > (1 if self.prior is None else 0)
        mixed, is_cell = np.flatnonzero(is_mixed), np.repeat(is_mixed, sizes)
        counts = zero_counts(len(mixed), self.n_outputs)
        owners = np.repeat(np.arange(len(mixed)), sizes[mixed])
        counts[owners, payload.leaf_classes[is_cell]] = payload.leaf_counts[is_cell]
        return only_classes, mixed, self.probabilities(counts, unit)

    @cached_property
    def _names(self) -> list[str]:
        return [display(label) for label in self.classes]

    def summary(self, label: int, support: "Support", is_brief: bool = False) -> Summary:
        """Of a class's number, and what stands behind it."""
        n_rows, weights, probabilities, focus, is_weighted = support
        names, total, focus = self._names, sum(weights), label if focus is None else focus
        share = f"P({names[focus]}) = {percent(probabilities[focus])}" if len(names) > 1 else ""
        if not total:
            return Summary(names[label], "no rows", "", share)
        parts: Any = zip(names, weights, strict=True)
        if is_brief and np.count_nonzero(weights) > _CLASSES_IN_ORDER:
            parts = sorted(parts, key=lambda part: -part[1])
        if total == n_rows and not is_weighted and all(map(float.is_integer, weights)):
            details = ", ".join([f"{name}: {int(w)}" for name, w in parts if w])
            return Summary(names[label], counted_rows(n_rows), details, share)
        details = ", ".join([f"{name}: {weight_in_words(w)}" for name, w in parts if w])
        if n_rows is None:
            return Summary(names[label], f"weight {weight_in_words(total)}", details, share)
        return Summary(names[label], counted_rows(n_rows), f"weights {details}", share)


class Support(NamedTuple):
    """The training rows behind a node or a rule."""

    n_rows: int | None
    class_weights: list[float]
    probabilities: list[float]
    focus: int | None  # the class whose probability is shown; by default, the predicted one
    is_weighted: bool  # even if the weights are whole and add up to the rows, as balanced ones may


@dataclass(frozen=True, eq=False)
class ClassNodes:
    """The `Nodes` of a classifier's tree."""

    head: ClassHead
    tree: Tree

    @cached_property
    def outputs(self) -> np.ndarray:
        payload = self.tree.class_counts
        shares = self.head.probabilities(self.tree.deciding_counts, payload.weight_unit)
        return within_limits(shares, payload.limits)

    @cached_property
    def class_numbers(self) -> np.ndarray:
        return cheapest_classes(self.outputs, self.head.costs, self.tree.tie_tolerance)

    @cached_property
    def leaf_predictions(self) -> np.ndarray:
        numbers = np.zeros(self.tree.node_count, np.intp)
        numbers[self.tree.leaves] = self.head.leaf_classes(self.tree)
        return self.head.classes.take(numbers)

    @property
    def headings(self) -> list[str]:
        return [f"P({display(label)})" for label in self.head.classes]

    def in_words(self, prediction: Any) -> str:
        return display(prediction)

    @cached_property
    def focus(self) -> int | None:
        """Of two classes, the one that readers ask about: the second, unless the first is rare."""
        return int(self.outputs[0, 0] >= _RARE) if self.head.n_outputs == 2 else None

    @cached_property
    def is_weighted(self) -> np.ndarray:
        """By node, whether some row there weighs other than 1."""
        tree = self.tree
        if not tree.spreads_missing and tree.payload.weight_unit != 1:
            return np.ones(tree.node_count, np.bool_)
        differs = (tree.weighted_n_node_samples != tree.n_node_samples) & (tree.n_children == 0)
        return tree.summed_up(differs.astype(np.int64)) > 0

    def summary(self, node: int, is_brief: bool = False) -> Summary:
        numbers = self.tree.class_weights[node].tolist(), self.outputs[node].tolist()
        support = Support(self.tree.whole_rows(node), *numbers, self.focus, self.is_weighted[node])
        return self.head.summary(self.class_numbers.item(node), support, is_brief)

    def summaries(self, n_nodes: int) -> list[str]:
        """Most nodes of a deep tree have the same few counts, which are worded once."""
        parts = self.tree.n_node_samples, self.is_weighted, self.tree.class_weights, self.outputs
        facts = np.column_stack([part[:n_nodes] for part in parts])
        keys = facts.view(f"V{facts[0].nbytes}").ravel().tolist()
        examples = dict(zip(keys, range(n_nodes), strict=True))
        nodes, texts = np.fromiter(examples.values(), np.intp), {}
        columns = (part.take(nodes, 0).tolist() for part in (self.class_numbers, *parts[1:]))
        for (key, node), *own in zip(examples.items(), *columns, strict=True):
            label, is_weighted, weights, outputs = own
            support = Support(self.tree.whole_rows(node), weights, outputs, self.focus, is_weighted)
            texts[key] = str(self.head.summary(label, support))
        return [texts[key] for key in keys]

    @property
    def shading(self) -> Shading:
        basis = ", by weight" if self.is_weighted[0] else ""
        if self.focus is not None:
            return Shading(self.headings[self.focus] + basis, self.outputs[:, self.focus], percent)
        own = self.outputs[np.arange(self.tree.node_count), self.class_numbers]
        return Shading(f"P(the box's label){basis}", own, percent, self.class_numbers)

    def data(self, node: int) -> dict[str, Any]:
        return {
            "label": self.head.classes[self.class_numbers[node]],
            "rows": self.tree.whole_rows(node),
            "class_weights": self.tree.class_weights[node].tolist(),
            "probabilities": self.outputs[node].tolist(),
        }


def posterior_mode(counts: Any, concentration: Any) -> np.ndarray:
    """Of a Dirichlet prior, for arguments that are known to be valid."""
    imagined = np.add(counts, np.subtract(concentration, 1))
    return imagined / imagined.sum(axis=-1, keepdims=True)


def cheapest_classes(
    probabilities: np.ndarray, costs: np.ndarray | None, tolerance: float = 0.0
) -> np.ndarray:
    """The class of least expected cost for each row, the first on ties."""
    if costs is None and tolerance:
        best = probabilities.max(axis=1, keepdims=True)
        return (probabilities >= best - tolerance).argmax(axis=1)
    if costs is None:
        return probabilities.argmax(axis=1)
    expected = probabilities @ costs
    rounding = max(tolerance, COST_ROUNDING) * (probabilities @ np.abs(costs))
    return (expected - rounding <= expected.min(axis=1, keepdims=True)).argmax(axis=1)


def percent(share: float) -> str:
    """With one decimal, or as many as tell it from 0% and 100%."""
    gap = min(share, 1 - share)
    if not 1e-9 < gap < 0.01:
        return f"{100 * share:.1f}".removesuffix(".0") + "%"
    decimals = max(1, ceil(-log10(gap)) - 1)
    return f"{100 * share:.{decimals}f}".rstrip("0").rstrip(".") + "%"
