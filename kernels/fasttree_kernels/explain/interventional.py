"""SHAP values where an absent column takes the values of each background row in turn.

A mixture of a row and a background row can take an edge unless both fail the tests of some column
on the way. If only the row passes a columns, and only the background row n others, the edge's gap
gives each of the first (a - 1)! n! / (a + n)! of itself, and takes a! (n - 1)! / (a + n)! from each
of the second.

Background rows that have gone the same ways form a *group*, which lists the rows that can still be
mixed with it. Gains are credited pair by pair. Losses depend on the row's own failures alone, so
they are summed up the tree, and charged where the row first fails a column.
"""

from typing import Any, NamedTuple

import numpy as np

from fasttree_kernels.explain.plan import NO_SPLIT, Plan, edge_below, parent_of_next
from fasttree_kernels.explain.routing import Routed, route
from fasttree_kernels.jit import by_reference, helper, inlined, kernel, record
from fasttree_kernels.jit.lanes import WIDTH, load, store

# Ranges of `members` and of `partners`. The columns that a group fails are a linked list: the
# group at `failure` has the last in its `column`, and the rest in `earlier`.
GROUP = record(
    first_member=np.int32,
    end_member=np.int32,
    first_partner=np.int64,
    end_partner=np.int64,
    n_failed=np.int32,
    failure=np.int32,
    column=np.int32,
    earlier=np.int32,
)


@by_reference
class Work(NamedTuple):
    """Scratch for a path, and the result."""

    portions: np.ndarray  # [a, n, 2], of float32: the gain and the loss, as parts of a gap
    members: np.ndarray  # the background's rows, partitioned in place
    partners: np.ndarray  # a stack of lists of rows
    groups: np.ndarray  # a stack
    tops: np.ndarray  # [depth, 2]: the sizes of both stacks before the groups of that depth
    n_failed: np.ndarray  # [depth, row], of float32
    losses: np.ndarray  # [n_light, output, row], of float32; zeros between trees
    listed: np.ndarray  # [2, depth]
    credits: np.ndarray  # room for a number a depth, or a row
    sums: np.ndarray  # [used column, output, row]


@inlined
def _partition(members: np.ndarray, start: int, stop: int, passes: np.ndarray) -> int:
    """Put the members that pass first, and return where they end."""
    middle = int(start)
    for i in range(start, stop):
        member = members[i]
        members[i], members[middle] = members[middle], member
        middle += passes[member] > 0
    return middle


@inlined
def _filter(partners: np.ndarray, group: Any, passes: np.ndarray, top: int) -> int:
    """List the group's partners that pass from `top` on, and return where they end."""
    for i in range(group.first_partner, group.end_partner):
        row = partners[i]
        partners[top] = row
        top += passes[row] > 0
    return top


@helper
def _take_edge(work: Work, rows: Routed, background: Routed, split: Any, edge: int) -> bool:
    """Make the groups below an edge from those above it. Return whether there are any."""
    groups, depth = work.groups, split.depth
    n_groups, top = work.tops[depth + 1, 0], work.tops[depth + 1, 1]
    for g in range(work.tops[depth, 0], n_groups):
        group = groups[g]
        start, stop = group.first_member, group.end_member
        middle = _partition(work.members, start, stop, background.passes[edge])
        if middle > start:
            groups[n_groups] = group
            groups[n_groups].end_member = middle
            n_groups += 1
        end = _filter(work.partners, group, rows.passes[edge], top) if middle < stop else top
        if end > top:
            groups[n_groups] = group
            failing = groups[n_groups]
            failing.first_member, failing.first_partner, failing.end_partner = middle, top, end
            if background.passes[split.previous, work.members[middle]] > 0:
                failing.column, failing.earlier = split.column, group.failure
                failing.n_failed, failing.failure = group.n_failed + 1, n_groups
            n_groups, top = n_groups + 1, end
    work.tops[depth + 2, 0], work.tops[depth + 2, 1] = n_groups, top
    for row in range(0, rows.keys.shape[1], WIDTH):
        fails = load(rows.passes, split.previous, row) - load(rows.passes, edge, row)
        store(load(work.n_failed, depth, row) + fails, work.n_failed, depth + 1, row)
    return n_groups > work.tops[depth + 1, 0]


@inlined
def _credit_gap(work: Work, split: Any, term: Any, output: int) -> None:
    """Share out the gap of a light edge, whose groups are on top of the stack."""
    depth, gains = split.depth + 1, work.credits
    n_failed, losses = work.n_failed[depth], work.losses[split.n_light + 1, term.output]
    for g in range(work.tops[depth, 0], work.tops[depth + 1, 0]):
        group = work.groups[g]
        first, n_partners = group.first_partner, group.end_partner - group.first_partner
        gap, a = term.gap * np.float32(group.end_member - group.first_member), group.n_failed
        for i in range(n_partners):
            row = work.partners[first + i]
            n = int(n_failed[row])
            gains[i] = gap * work.portions[a, n, 0]
            losses[row] += gap * work.portions[a, n, 1]
        failure = group.failure
        for _ in range(a):
            column, failure = work.groups[failure].column, work.groups[failure].earlier
            for i in range(n_partners):
                work.sums[column, output, work.partners[first + i]] += gains[i]


@inlined
def _charge_losses(work: Work, rows: Routed, split: Any, term: Any, output: int) -> None:
    """A row that passes one edge of the split first fails its column at the other."""
    heavy = work.losses[split.n_light, term.output]
    light = work.losses[split.n_light + 1, term.output]
    sums, edge = work.sums[split.column, output], edge_below(split, False)
    for row in range(0, rows.keys.shape[1], WIDTH):
        if_heavy, if_light = load(heavy, row), load(light, row)
        lost = load(rows.passes, edge + 1, row) * if_heavy + load(rows.passes, edge, row) * if_light
        store(load(sums, row) - lost, sums, row)
        store(if_heavy + if_light if split.depth else if_heavy * 0, heavy, row)
        store(0, light, row)


@inlined
def _list_last_edges(splits: np.ndarray, i: int, columns: np.ndarray, edges: np.ndarray) -> int:
    """For each column on the way down a split's light edge, the last edge that tests it."""
    n_listed, edge = 0, edge_below(splits[i], True)
    while i != NO_SPLIT:
        columns[n_listed], edges[n_listed], j = splits[i].column, edge, 0
        while columns[j] != splits[i].column:
            j += 1
        n_listed += j == n_listed
        edge, i = splits[i].edge, splits[i].parent
    return n_listed


@inlined
def _integrate(
    plan: Plan, tree: Any, edges: np.ndarray, own: np.ndarray, other: np.ndarray, credits: Any
) -> None:
    """Each column's part of a gap, where two rows pass the edges in any fractions."""
    for j in range(len(edges)):
        credits[j] = 0
    for point in range(tree.first_point, tree.first_point + tree.n_points):
        t, product = np.float64(plan.points[point]), np.float64(plan.point_weights[point])
        for edge in edges:
            product *= t * own[edge] + (1 - t) * other[edge]
        for j, edge in enumerate(edges):
            if own[edge] != other[edge]:
                factor = t * own[edge] + (1 - t) * other[edge]
                credits[j] += product / factor * (own[edge] - other[edge])


@helper
def _credit_fractions(
    work: Work, plan: Plan, rows: Routed, background: Routed, tree: Any, i: int
) -> None:
    """In place of gains and losses, in a tree that spreads missing values. Groups are of one."""
    splits = plan.splits[tree.start : tree.stop]
    split, columns, edges = splits[i], work.listed[0], work.listed[1]
    edges = edges[: _list_last_edges(splits, i, columns, edges)]
    for g in range(work.tops[split.depth + 1, 0], work.tops[split.depth + 2, 0]):
        group = work.groups[g]
        other = background.passes[:, work.members[group.first_member]]
        for row in work.partners[group.first_partner : group.end_partner]:
            _integrate(plan, tree, edges, rows.passes[:, row], other, work.credits)
            for k in range(split.first_term, split.first_term + split.n_terms):
                gap, output = plan.terms[k].gap, tree.first_output + plan.terms[k].output
                for j in range(len(edges)):
                    work.sums[columns[j], output, row] += gap * work.credits[j]


@helper
def _leave(work: Work, plan: Plan, rows: Routed, background: Routed, tree: Any, i: int) -> None:
    if rows.spreads_missing:
        return _credit_fractions(work, plan, rows, background, tree, i)
    split = plan.splits[tree.start + i]
    for k in range(split.first_term, split.first_term + split.n_terms):
        term = plan.terms[k]
        if term.gap != 0:
            _credit_gap(work, split, term, tree.first_output + term.output)
        _charge_losses(work, rows, split, term, tree.first_output + term.output)


@inlined
def _start(work: Work, n_rows: int, n_members: int, group_size: int) -> None:
    for row in range(n_rows):
        work.partners[row] = row
    for member in range(n_members):
        work.members[member] = member
    for g in range(n_members // group_size):
        group = work.groups[g]
        group.first_member, group.end_member = g * group_size, (g + 1) * group_size
        group.first_partner, group.end_partner, group.n_failed = 0, n_rows, 0
    work.tops[1, 0], work.tops[1, 1] = n_members // group_size, n_rows


@helper
def _add_tree(work: Work, plan: Plan, rows: Routed, background: Routed, tree: Any) -> None:
    splits, following = plan.splits[tree.start : tree.stop], 0
    while following < len(splits):
        i, split, edge = following, splits[following], 0
        is_entered = split.n_terms > 0
        if is_entered and split.parent != NO_SPLIT:
            edge = int(split.edge)
            is_entered = _take_edge(work, rows, background, splits[split.parent], edge)
        if is_entered:
            route(rows, split, 0, rows.keys.shape[1])
            route(background, split, 0, background.keys.shape[1])
            following += 1
        else:
            i, following = split.parent, split.end
        while i != parent_of_next(splits, following):
            light = edge_below(splits[i], True)
            if edge != light:  # or else its groups are still there
                _take_edge(work, rows, background, splits[i], light)
            _leave(work, plan, rows, background, tree, i)
            edge, i = int(splits[i].edge), splits[i].parent


@kernel
def add_interventional(
    work: Work, plan: Plan, rows: Routed, background: Routed, n_rows: int, trees: tuple[int, int]
) -> None:
    """Add some trees' values, summed over the background, to `work.sums`.

    The first `n_rows` rows are explained. The others only fill up the last lanes.
    """
    n_members = background.keys.shape[1]
    _start(work, n_rows, n_members, 1 if rows.spreads_missing else n_members)
    for tree in range(trees[0], trees[1]):
        _add_tree(work, plan, rows, background, plan.trees[tree])
