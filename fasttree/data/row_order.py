"""The steps of a Dask graph that put rows in another order than the user has seen."""

import re
from collections import Counter
from typing import Any, NamedTuple

from fasttree.data.sources import is_dask

# Tasks inside a shuffle on disk, by tasks or between peers, and inside a broadcast join. None
# outlives `persist`, which fixes the order.
_SHUFFLE = re.compile(
    r"(zpartd|group-\w*shuffle|shuffle-transfer|hash-join-transfer|inter-broadcastjoin)-"
)
# Steps that were persisted together keep a joint name. One that starts with the reading, or with
# the function of `from_map`, has no shuffle in it. Any other may have.
_AS_READ = re.compile(r"read|from(?!delayed)|(?!getitem)\w+-(getitem-)?_to_string")

SHUFFLED = (
    "X and {0} did not go through one shuffle (merge, set_index, sort_values), or were persisted "
    "apart, so their rows may not pair up. Pass both as columns of one frame, with no further step "
    "such as values, repartition, persist or compute; or persist() that frame first."
)
SORTED = (
    "dd.from_pandas sorts rows by their index, and nothing shows that X and {0} are still in the "
    "same order. Put both in one frame before from_pandas, or call reset_index(drop=True) on the "
    "pandas data first."
)


class RowOrder(NamedTuple):
    shuffles: frozenset[str]
    # The indexes of the pandas data that the rows come from, and those that Dask may have sorted.
    indexes: list[Any]
    sorted_indexes: list[Any]
    # By key, the partitions that a shuffle may have ordered: pandas data, or futures.
    persisted: dict[Any, Any]

    @classmethod
    def of(cls, rows: Any) -> "RowOrder":
        if not is_dask(rows):
            return cls(frozenset(), [rows.index] if hasattr(rows, "iloc") else [], [], {})
        was_sorted, numbered = {}, set[str]()
        if hasattr(type(rows), "map_partitions"):
            rows = rows.simplify().lower_completely()
            was_sorted = {
                step._name: step.frame is not step.operand("frame")
                for step in rows.walk()
                if type(step).__name__ == "FromPandas"
            }
            numbered = {
                _name(step.operand("keys")[0])
                for step in rows.walk()
                if type(step).__name__ == "FromGraph"
                # A shuffle ends the numbering that the rows were read with.
                and step.known_divisions
                and step._meta.index.name is None
            }
        steps, indexes, sorted_indexes = _steps_of_rows(rows), [], []
        for name, tasks in steps.items():
            if not name.startswith("frompandas-"):
                continue
            nodes = [task for _, task in sorted(tasks.items())]
            pieces: list[Any] = [
                node if hasattr(node, "iloc") else getattr(node, "value", 0) for node in nodes
            ]
            if hasattr(pieces[0], "iloc"):  # and not a future
                indexes.append(index := pieces[0].index.append([p.index for p in pieces[1:]]))
                # An array's graph has only the outcome, and no longer says how it came about.
                if was_sorted.get(name, index.is_monotonic_increasing and not is_default(index)):
                    sorted_indexes.append(index)
        persisted = {
            key: node
            for name, tasks in steps.items()
            if name not in numbered and not _AS_READ.match(name)
            for key, node in tasks.items()
            if isinstance(key, tuple) and (hasattr(node, "iloc") or hasattr(node, "client"))
        }
        return cls(frozenset(filter(_SHUFFLE.match, steps)), indexes, sorted_indexes, persisted)

    def is_persisted_apart(self, other: "RowOrder") -> bool:
        """Whether each may hold the outcome of another run of a shuffle."""
        if not (self.persisted and other.persisted) or self.persisted.keys() & other.persisted:
            return False
        one, two = (list(each.persisted.values()) for each in (self, other))
        if hasattr(one[0], "iloc") or hasattr(two[0], "iloc"):
            return _index_identities(one).isdisjoint(_index_identities(two))
        own, others = _shuffle_runs(one), _shuffle_runs(two)
        return bool(own and others) and own != others

    def is_sorted_like(self, other: "RowOrder") -> bool:
        """Whether each has the index that Dask sorted in the other."""
        return all(
            any(index.equals(own) and not is_default(own) for own in two.indexes)
            for one, two in ((self, other), (other, self))
            for index in one.sorted_indexes
        )


def is_default(index: Any) -> bool:
    """Such an index only counts the rows, and says nothing of which they are."""
    return type(index).__name__ == "RangeIndex"


def _index_identities(parts: list[Any]) -> set[object]:
    """Columns that were taken from one pandas frame have views of one index, as `is_` tests."""
    return {part.index._id for part in parts if hasattr(part, "iloc") and len(part)}


def _shuffle_runs(parts: list[Any]) -> set[str]:
    futures = [part for part in parts if not hasattr(part, "iloc")]
    for future in futures:
        future.exception()  # waits
    keys = [future.key for future in futures]
    return set(futures[0].client.run_on_scheduler(_runs_behind, keys))


def _runs_behind(keys: list[Any], dask_scheduler: Any) -> list[str]:
    """The shuffles that these results came from; for one that ran again, the step that it left.

    A scheduler keeps the tasks behind a result, and numbers each time that it starts one.
    """
    waiting = [(dask_scheduler.tasks[key], "") for key in keys if key in dask_scheduler.tasks]
    runs, seen = set[str](), set(waiting)
    while waiting:
        task, left = waiting.pop()
        if _SHUFFLE.match(name := _name(task.key)):
            runs.add(left or name)
            continue
        for needed in task.dependencies:
            ran_again = (needed.run_id or 0) > (task.run_id or 0)
            if (step := (needed, left or name * ran_again)) not in seen:
                seen.add(step)
                waiting.append(step)
    return list(runs)


def _steps_of_rows(rows: Any) -> dict[str, dict[Any, Any]]:
    """Tasks by name and key, without those behind a mean or a small table that all parts read."""
    from dask.core import flatten, get_dependencies

    graph, steps = dict(rows.__dask_graph__()), dict[str, dict[Any, Any]]()
    n_tasks, waiting = Counter(map(_name, graph)), list(flatten(rows.__dask_keys__()))
    while waiting:
        key = waiting.pop()
        if key in graph and key not in (step := steps.setdefault(_name(key), {})):
            step[key] = graph[key]
            needed = get_dependencies(graph, key)
            in_parts = [one for one in needed if n_tasks[_name(one)] > 1]
            waiting += [one for one in needed if _SHUFFLE.match(_name(one))]
            waiting += in_parts or needed
    return steps


def _name(key: Any) -> str:
    return str(key[0] if isinstance(key, tuple) else key)
