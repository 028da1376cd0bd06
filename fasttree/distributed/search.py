"""The search of each large node, written as a generator that yields its questions to the shards."""

from collections.abc import Generator
from typing import Any, NamedTuple

import numpy as np

from fasttree.distributed.budget import Budget
from fasttree.distributed.census import CHANGED
from fasttree.distributed.questions import Answer, Question, Sizes
from fasttree.distributed.shard import Setup, Top
from fasttree.growth.assembly import Grown, concatenate_records
from fasttree.growth.bins import BinnedTable
from fasttree.runtime import tuning
from fasttree.runtime.progress import Advance
from fasttree_kernels.grow.grower import BRANCH, COUNT, DRAW, OPEN, SURVEY
from fasttree_kernels.grow.shards.asking import CUTS, Windows, advance, search_windows
from fasttree_kernels.grow.shards.carried import settle_sums
from fasttree_kernels.grow.shards.messages import FORK, PIVOT, SCALE, SQUARES, WINDOW
from fasttree_kernels.workspace import (
    COST,
    FIRST_VALUE,
    HAS_HISTOGRAM,
    NO_HISTOGRAM,
    PENDING,
    Workspace,
)

# The part of a workspace that a node keeps while it waits. All nodes share the rest.
_OWN = ("channels", "totals", "swapped", "drawn", "counted", "splits", "left_levels")
_LISTED_PER_ROW = 0.3  # more values take longer to send than another pass takes


class GrowingTree:
    """`grown` has the nodes that are done, and `small` those that one worker is to finish."""

    def __init__(self, number: int) -> None:
        self.number = number
        self.grown: list[Grown] = []
        self.small: list[tuple[int, np.ndarray]] = []
        self._forks: list[tuple[Any, ...]] = []
        self._levels: list[int] = []

    def fork(self, node: int, split: Any, left_levels: np.ndarray) -> int:
        """Return the number of the left child."""
        test = split["column"], split["key"], split["missing_left"]
        self._forks.append((node, *test, len(self._levels), len(left_levels)))
        self._levels += left_levels.tolist()
        return 2 * len(self._forks) - 1

    def top(self) -> Top:
        return Top(self.number, np.array(self._forks, FORK), np.array(self._levels, np.int32))


class Node(NamedTuple):
    tree: GrowingTree
    number: int
    pending: np.ndarray  # of one record
    # What it was asked on and what was answered; they change if its sums are taken again.
    grid: np.ndarray
    tally: np.ndarray  # by channel
    moments: np.ndarray
    inherited: tuple[np.ndarray, np.ndarray] | None = None  # its parent's layouts, and its counts

    @property
    def depth(self) -> int:
        return int(self.pending["depth"][0])

    def question(self, **wanted: Any) -> Question:
        return Question(self.number, self.depth, self.grid, **wanted)


# It is sent the answers to what it yields, and returns the nodes to search next.
Search = Generator[list[Question], list[Answer], list[Node]]
Asking = Generator[list[Question], list[Answer]]


class Searcher:
    def __init__(self, setup: Setup, binned: BinnedTable, sizes: Sizes, budget: Budget) -> None:
        self._growth, self._small_rows = setup.growth, budget.node_rows
        self._pass_bytes, self._n_outputs = budget.pass_bytes, setup.n_outputs
        self._n_rows = setup.whole.n_rows or setup.whole.total  # a bag has at most its draws
        self.sizes = sizes
        n_cells = (int(binned.features["n_levels"].max()) + 1) * len(setup.classes)
        n_listed = max(budget.pass_bytes // self.sizes.row, tuning.TUNING.listed_rows)
        self._shared = work = setup.workspace(binned, min(max(n_cells, n_listed), self._n_rows))
        self._free: list[Workspace] = []
        self._opened = self._room_for_windows(work.histograms.shape[2] + len(work.features))
        self._histogram_bytes = work.histograms[0].nbytes

    def root(self, tree: GrowingTree, seed: int) -> Search:
        grid, pending = np.zeros((self._n_outputs, 3)), np.zeros(1, PENDING)
        (answer,) = yield [Question(0, 0, grid)]
        pending["min_value"], pending["max_value"] = -np.inf, np.inf
        pending["stop"], pending["seed"] = answer.tally[-1], seed
        return [Node(tree, 0, pending, grid, answer.tally, answer.moments)]

    def search(self, node: Node, on_rows: Advance) -> Search:
        work, children = self._workspace_at(node), []
        if self._n_outputs:
            yield from self._settle(node, work)
        step = advance(work, OPEN, self._opened)
        if step != OPEN and self._is_small(node.tally[-1], node.depth):
            node.tree.small.append((node.number, node.pending))
        else:
            while step in (COUNT, DRAW):
                yield from self._count(node, work) if step == COUNT else self._look(node, work)
                step = advance(work, SURVEY if step == COUNT else DRAW, self._opened)
            if step != OPEN:
                children = yield from self._branch(node, work)
            else:
                yield from self._close(node, work, on_rows)
            details = work.details[: work.progress["n_details"]]
            grown = Grown(work.grown.copy(), details.copy(), work.summaries.copy())
            node.tree.grown.append(grown)
        self._free.append(work)
        return children

    def _settle(self, node: Node, work: Workspace) -> Asking:
        """Sum the targets again where the grower would: on a finer grid, or about their mean."""
        n_asked = 0
        while settle_sums(work, node.grid, node.moments, n_asked == 0) and n_asked < 2:
            (answer,) = yield [node.question()]
            _check_same(answer.tally[-2:], node.tally[-2:])
            work.totals[:] = node.tally[:] = answer.tally
            node.moments[:], n_asked = answer.moments, n_asked + 1

    def _close(self, node: Node, work: Workspace, on_rows: Advance) -> Asking:
        """A leaf's deviance is from its mean, so it could not come with its sums."""
        if self._growth.criterion == "poisson" and not work.node["is_pure"]:
            node.grid[:, PIVOT] = work.summaries[0, FIRST_VALUE:]
            (answer,) = yield [node.question(wants_deviance=True)]
            work.summaries[0, COST] = max(answer.moments[:, SQUARES].mean(), 0)
        on_rows(int(node.tally[-1]))

    def _is_small(self, n_rows: float, depth: int) -> bool:
        """Whether one worker can take the rows, and they are fewer bytes than the counts below."""
        n_histograms = 2 ** min(self._growth.max_depth - depth - 1, 32)
        is_cheaper = 4 * n_rows * len(self._shared.features) <= n_histograms * self._histogram_bytes
        return n_rows <= tuning.TUNING.pairwise_rows or (n_rows <= self._small_rows and is_cheaper)

    def _workspace_at(self, node: Node) -> Workspace:
        work = self._free.pop() if self._free else self._new_workspace()
        work.stack[:1], work.totals[:] = node.pending, node.tally
        if node.inherited is not None:
            work.stack["histogram"] = HAS_HISTOGRAM
            work.layouts[0], counts = node.inherited
            work.histograms[0, : len(counts), : counts.shape[1]] = counts
        work.progress["top"] = work.progress["n_grown"] = work.progress["n_details"] = 0
        return work

    def _new_workspace(self) -> Workspace:
        work, statistic = self._shared, self._shared.statistic
        if self._n_outputs:
            statistic = statistic._replace(outputs=np.zeros_like(statistic.outputs))
        return work._replace(
            statistic=statistic,
            summaries=np.zeros((1, work.summaries.shape[1])),
            **{name: np.empty_like(getattr(work, name)) for name in _OWN},
            node=np.zeros(1, work.node.dtype)[0],
            progress=np.zeros(1, work.progress.dtype)[0],
            order=np.arange(len(work.order)),
            stack=np.empty(2, PENDING),
            layouts=np.empty((2, len(work.features)), work.layouts.dtype),
            histograms=np.empty_like(work.histograms[:1]),
            grown=np.zeros(1, work.grown.dtype),
            details=np.empty(len(work.levels) + len(work.channels), work.details.dtype),
        )

    def _count(self, node: Node, work: Workspace) -> Asking:
        width = int(work.stack["histogram_width"][0])
        layouts = work.counted[: work.node["n_counted"]]
        (answer,) = yield [node.question(layouts=layouts, width=width)]
        _check_same(answer.tally, node.tally)
        work.histograms[0, : len(answer.counts), :width] = answer.counts

    def _look(self, node: Node, work: Workspace) -> Asking:
        """Search the windows that were just opened, and the finer ones that they open in turn."""
        waiting = self._in_batches(self._opened, node)
        while waiting:
            asked = waiting.pop()
            (answer,) = yield [node.question(windows=asked.windows)]
            _check_same(answer.tally, node.tally)
            finer = self._room_for_windows(int(asked.windows["width"].sum()))
            asked = asked._replace(windows=answer.windows)
            search_windows(work, asked, answer.whole, answer.first_window, answer.row_bounds, finer)
            waiting += self._in_batches(finer, node)

    def _in_batches(self, opened: Windows, node: Node) -> list[Windows]:
        """Copies of the windows, as many as a pass can carry, with the first batch last."""
        if (size := opened.size[0]) == 0:
            return []
        windows = concatenate_records([opened.windows[:size]])
        # Listing saves a pass. A node may have its share of one.
        can_list = windows["purpose"] == CUTS
        per_row = min(self._pass_bytes / self.sizes.row / self._n_rows, _LISTED_PER_ROW)
        if windows["n_rows"][can_list].sum() > per_row * node.tally[-1]:
            can_list &= windows["n_rows"] <= tuning.TUNING.listed_rows
        windows["width"][can_list] = 0
        batches = np.cumsum(self.sizes.of_windows(windows)) // self._pass_bytes
        starts = [0, *(np.flatnonzero(batches[1:] > batches[:-1]) + 1).tolist()]
        before, missing = opened.before, opened.missing
        return [
            Windows(opened.size, windows[at:end], before[at:end].copy(), missing[at:end].copy())
            for at, end in zip(starts[::-1], [size, *starts[:0:-1]], strict=True)
        ]

    def _room_for_windows(self, size: int) -> Windows:
        before, missing = np.empty((2, size, len(self._shared.channels)), np.int64)
        return Windows(np.zeros(1, np.int64), np.empty(size, WINDOW), before, missing)

    def _branch(self, node: Node, work: Workspace) -> Search:
        """Fork the node. The same pass counts the lighter child, which gives the other's counts."""
        split, pending = work.splits[work.node["draw"]], work.stack[0]
        feature = work.features[split["column"]]
        n_levels = split["n_left_levels"] if feature["n_levels"] else 0
        levels = work.left_levels[feature["first_level"] :][:n_levels]
        left = node.tree.fork(node.number, split, levels)
        left_share, depth = split["left_weight"] / work.node["weight"], node.depth + 1
        lighter, grid = int(left_share > 0.5), node.grid.copy()
        grid[:, PIVOT] = work.summaries[0, FIRST_VALUE:]
        questions = [Question(left + i, depth, grid) for i in (0, 1)]
        subtracts = pending["histogram"] == HAS_HISTOGRAM and depth < self._growth.max_depth
        subtracts &= self._n_outputs < 2  # or each node has a grid of its own
        heavier_rows = node.tally[-1] * max(left_share, 1 - left_share)
        if subtracts and not self._is_small(heavier_rows, depth):
            layouts = work.layouts[0, : pending["n_laid_out"]]
            counted, width = layouts.compress(layouts["width"] > 0), int(pending["histogram_width"])
            questions[lighter] = Question(left + lighter, depth, grid, counted, width)

        answers = yield questions
        _check_same(answers[0].tally + answers[1].tally, node.tally)
        inherited: list[Any] = [None, None]
        if width := questions[lighter].width:
            layouts, counts = work.layouts[0].copy(), answers[lighter].counts
            inherited[lighter] = layouts, counts
            inherited[1 - lighter] = layouts, work.histograms[0, : len(counts), :width] - counts
        work.node["n_left"] = answers[0].tally[-1]
        work.node["low"], work.node["high"] = answers[0].neighbours
        advance(work, BRANCH, self._opened)
        places = work.stack.take(np.argsort(work.stack["start"]))
        places["histogram"] = NO_HISTOGRAM
        grid[:, SCALE] = places["scale"][0]
        sums = [(grid.copy(), answer.tally.copy(), answer.moments.copy()) for answer in answers]
        return [
            Node(node.tree, left + i, places[i : i + 1], *sums[i], inherited[i]) for i in (0, 1)
        ]


def _check_same(tally: np.ndarray, expected: np.ndarray) -> None:
    if (tally != expected).any():
        raise ValueError(CHANGED)
