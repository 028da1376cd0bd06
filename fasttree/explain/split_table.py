"""Every column's best split at one node, found by growing a stump on that column alone."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy.special import entr

from fasttree.data import Table
from fasttree.data.labels import number_labels
from fasttree.data.sources import open_table, refuse_dask
from fasttree.data.weights import Weights, to_counts
from fasttree.explain.outline import check_node
from fasttree.explain.report import Report
from fasttree.growth.bins import bin_table
from fasttree.growth.builder import Builder
from fasttree.growth.sample import Sample
from fasttree.growth.settings import GrowthSettings
from fasttree.growth.training import Training
from fasttree.model.conditions import shown_condition
from fasttree.model.ensemble import Ensemble
from fasttree.model.head import counted_rows
from fasttree.model.leaf_values import LeafValues
from fasttree.model.number_head import rounded
from fasttree.model.tree import Tree
from fasttree.prediction.predictor import Predictor
from fasttree.prediction.walkers import Wanted
from fasttree.runtime.parameters import UNLIMITED
from fasttree.runtime.threads import Team
from fasttree_kernels.data.columns import MISSING


class _Offer(NamedTuple):
    """A row of the table."""

    column: str
    gain: float = math.nan
    gain_ratio: float = math.nan  # this and the next only for classes
    error: float = math.nan
    impurity: float = math.nan  # only for numbers: what the split leaves
    score: float = math.nan
    chosen: bool = False
    split: str = "no valid split"


def split_table(
    model: Ensemble, data: Training, node: int, finished: Callable[[Tree, Any], Tree]
) -> Report:
    """`data` is read in the model's terms. `finished` does to a stump what its learner would."""
    node = check_node(model.tree, node)
    reach = _reach(model, data, node)
    if not (reach if data.weights.is_uniform else reach * data.weights.counts).any():
        raise ValueError(f"No row of X reaches node {node}. Pass the rows that the tree grew on.")
    sample = data.sample(_scaled(data.weights, reach))
    growth, offers, has_classes = _stump_settings(data, sample), [], data.targets is None
    for column in range(model.schema.n_columns):
        stump, net_gain = _grow_stump(data, column, growth, sample)
        stump = finished(stump, data)
        offer = _Offer(data.schema.name(column), chosen=column == model.tree.feature[node])
        if n_branches := stump.node_count - 1:
            split = shown_condition(stump, data.schema, 1)
            offer = offer._replace(
                split=str(split) if n_branches == 2 else f"{n_branches} branches",
                **_measures(stump, column, net_gain, data, sample),
            )
        offers.append(offer)
    scale = 1.0 if has_classes else stump.impurity.item(0)
    offers.sort(key=lambda offer: _rank(offer.score / (scale or 1.0), offer.chosen))
    lacking = ["impurity"] if has_classes else ["gain_ratio", "error"]
    names = [name for name in _Offer._fields if name not in lacking]
    columns = {name: [getattr(offer, name) for offer in offers] for name in names}
    before = _mixture(sample) if has_classes else f"{growth.criterion} {rounded(scale)}"
    return Report(columns, f"node {node}: {counted_rows(sample.n_rows)}, {before}", not has_classes)


def _rank(score: float, is_chosen: bool) -> tuple[float, bool]:
    """The best score first, and among ties the chosen column."""
    return math.inf if math.isnan(score) else -round(score, 9), not is_chosen


def check_rows(model: Ensemble, X: Any, y: Any) -> None:
    refuse_dask(X)
    if hasattr(model.head, "classes"):
        number_labels(y, open_table(X).n_rows, model.head.classes, "Drop those rows.")


def _reach(model: Ensemble, data: Training, node: int) -> np.ndarray:
    """The part of each row that reaches a node: its sum, if only the leaves below it count 1."""
    tree = model.tree
    is_below = ~tree.least_on_path(np.arange(tree.node_count) != node)
    values = LeafValues.of([is_below[tree.leaves]])
    predictor = Predictor([tree], model.schema.n_levels, values)
    return predictor.map_rows(data.binned.table, np.asarray, data.team.size, Wanted.SUMS)[:, 0]


def _scaled(weights: Weights, reach: np.ndarray) -> Weights:
    counts = 1 if weights.is_uniform else weights.counts
    if np.isin(reach, (0, 1)).all():
        return weights._replace(counts=counts * reach.astype(np.int64))
    parts, unit = to_counts(counts * reach)
    return Weights(parts, unit * weights.unit, weights.copy_counts / unit)


def _stump_settings(data: Training, sample: Sample) -> GrowthSettings:
    """The limits on a branch's size stay those of the whole tree; the reasons to stop go."""
    weights, growth = data.weights, data.growth
    counts = np.ones(len(data.labels)) if weights.is_uniform else weights.counts[weights.counts > 0]
    least = growth.min_weight_fraction_leaf * counts.sum()
    if growth.missing == "fractional":
        least = max(least, growth.min_samples_leaf * counts.min())
    return replace(
        growth,
        max_features=1,
        max_depth=1,
        max_leaf_nodes=UNLIMITED,
        min_samples_split=2,
        min_impurity_decrease=0.0,
        min_weight_fraction_leaf=least * weights.unit / (sample.total * sample.unit),
    )


def _grow_stump(
    data: Training, column: int, growth: GrowthSettings, sample: Sample
) -> tuple[Tree, float]:
    """Also return the gain by which the grower would rank the column."""
    table, only, team = data.binned.table, slice(column, column + 1), Team(1)
    growth = replace(growth, directions=growth.directions[only])
    alone = Table(table.n_rows, None, table.columns[only], table)
    binned = bin_table(alone, data.schema.n_levels[only], team)
    builder, entries = Builder(binned, data.head.n_outputs, growth, team), sample.entries
    stump = builder.build(sample._replace(entries=entries[: sample.n_rows].copy()), data.seed)
    columns = np.full(len(stump.split_columns), column)
    stump = replace(stump, split_columns=columns, n_features=data.schema.n_columns)
    return stump, builder.last_net_gain()


def _measures(stump: Tree, column: int, net_gain: float, data: Training, sample: Sample) -> dict:
    if data.targets is not None:
        after = float(stump.impurity[1:] @ stump.payload.weight_shares(stump)[1:])
        return {"gain": stump.payload.gains(stump).item(), "impurity": after, "score": net_gain}
    total, branches = stump.counts[0].sum(), stump.counts[1:]
    lacking = np.zeros(stump.n_classes)
    if stump.spreads_missing:
        lacking = _missing_shares(data, column, sample)
    known = np.maximum(branches - np.outer(branches.sum(axis=1), lacking), 0) / total
    gain = max(0.0, _cost(known.sum(axis=0)) - sum(map(_cost, known)))
    bits = _cost(np.append(known.sum(axis=1), lacking.sum()))
    right = branches.max(axis=1).sum()
    if data.growth.criterion == "error_rate" and right == stump.counts[0].max():
        net_gain = 0.0  # the grower has gone on to score the split by its balance
    score = net_gain / bits if data.growth.criterion == "gain_ratio" else net_gain
    return {"gain": gain, "gain_ratio": gain / bits, "error": 1 - right / total, "score": score}


def _cost(weights: np.ndarray) -> float:
    """Their sum times their entropy in bits."""
    total = weights.sum()
    return float(total * entr(weights / total).sum() / math.log(2)) if total else 0.0


def _missing_shares(data: Training, column: int, sample: Sample) -> np.ndarray:
    """By class, the share of the node's weight that lacks a value."""
    entries = sample.entries[: sample.n_rows]
    keys = data.binned.table.column_keys(column, entries["row"].astype(np.int64))
    lacking = entries[keys == MISSING]
    return np.bincount(lacking["label"], lacking["weight"], data.n_labels) / sample.total


def _mixture(sample: Sample) -> str:
    entries = sample.entries[: sample.n_rows]
    shares = np.bincount(entries["label"], entries["weight"]) / sample.total
    return f"entropy {_cost(shares):.4f} bits, error {1 - shares.max():.4f}"
