"""One pass over the shards: many nodes' questions put together, answered, and handed back."""

import itertools
from typing import NamedTuple

import numpy as np

from fasttree.distributed.census import CHANGED
from fasttree.distributed.shard import Bag, Setup, Shard, Top, scratch_for
from fasttree.growth.assembly import concatenate_records
from fasttree_kernels.data.columns import LARGEST, MISSING
from fasttree_kernels.grow.shards.answering import answer
from fasttree_kernels.grow.shards.asking import group_rows
from fasttree_kernels.grow.shards.messages import QUESTION, WINDOW, Answers, Questions, listed_row
from fasttree_kernels.jit.lanes import WIDTH
from fasttree_kernels.workspace import LAYOUT

_NO_LAYOUTS, _NO_WINDOWS = np.zeros(0, LAYOUT), np.zeros(0, WINDOW)


class Question(NamedTuple):
    """About one node: its tally; its counts in these layouts, `width` in all; and these windows."""

    node: int
    depth: int
    grid: np.ndarray  # [output, any]
    layouts: np.ndarray = _NO_LAYOUTS
    width: int = 0
    windows: np.ndarray = _NO_WINDOWS
    wants_deviance: bool = False


class Answer(NamedTuple):
    tally: np.ndarray
    moments: np.ndarray
    neighbours: np.ndarray
    counts: np.ndarray  # [channel, position]
    # The answers to the whole pass, in which its windows start at `first_window`.
    whole: Answers
    windows: np.ndarray  # as they were sent, with their offsets
    first_window: int
    row_bounds: np.ndarray


class Sizes(NamedTuple):
    """The bytes that answers take on a worker for a histogram's position, and a listed row."""

    position: int
    row: int

    @classmethod
    def of(cls, setup: Setup, n_histograms: int) -> "Sizes":
        position = n_histograms * _n_channels(setup) * np.dtype(setup.whole.count_dtype).itemsize
        return cls(position, _listed_row(setup).itemsize * max(setup.n_outputs, 1))

    def of_windows(self, windows: np.ndarray) -> np.ndarray:
        counted = windows["width"] * np.int64(self.position)
        listed = windows["n_rows"] * np.int64(self.row)
        return np.where(counted, counted, listed) + 2 * WINDOW.itemsize

    def of_question(self, question: Question) -> int:
        for_windows = self.of_windows(question.windows).sum() if len(question.windows) else 0
        return (question.width + 2) * self.position + int(for_windows)


def _n_channels(setup: Setup) -> int:
    """Where each row weighs 1, the size channel counts the rows too."""
    return setup.n_sums + 2 - setup.whole.is_uniform


def _listed_row(setup: Setup) -> np.dtype:
    return listed_row(setup.whole.entries.dtype, has_amount=setup.n_outputs > 0)


class Questionnaire:
    """`asked` has the questions about each of `tops`."""

    def __init__(self, tops: list[Top], asked: list[list[Question]]) -> None:
        flat = [question for questions in asked for question in questions]
        self._tops, self._ends = tops, np.cumsum([len(questions) for questions in asked]).tolist()
        layouts = np.concatenate([q.layouts.view(np.uint8) for q in flat]).view(LAYOUT)
        windows = concatenate_records([q.windows for q in flat])
        widths = np.append([q.width for q in flat], windows["width"])
        offsets = np.cumsum(widths) - widths
        questions = np.empty(len(flat), QUESTION)
        questions["node"] = [q.node for q in flat]
        questions["wants_deviance"] = [q.wants_deviance for q in flat]
        questions["layouts_end"] = np.cumsum([len(q.layouts) for q in flat])
        questions["windows_end"] = np.cumsum([len(q.windows) for q in flat])
        questions["offset"], windows["offset"] = np.split(offsets, [len(flat)])
        self._offsets = np.cumsum([0, *widths[: len(flat)]]).tolist()
        self._width = int(widths.sum()) + 2 * WIDTH  # lanes may run past the last position
        self._asked = Questions(questions, np.array([q.grid for q in flat]), layouts, windows)

    def _n_listed(self) -> np.ndarray:
        """By window."""
        windows, n_outputs = self._asked.windows, self._asked.grids.shape[1]
        return windows["n_rows"] * (windows["width"] == 0) * np.int64(max(n_outputs, 1))

    def fill_in(self, shards: list[Shard], bags: dict[int, Bag]) -> Answers:
        """The task that a worker runs."""
        asked = Questions(*(array.copy() for array in self._asked))
        setup, n_questions, n_listed = shards[0].setup, len(asked.questions), 0
        out = Answers(
            tallies=np.zeros((n_questions, setup.n_sums + 2), np.int64),
            moments=np.full((n_questions, setup.n_outputs, 3), [-np.inf, np.inf, 0]),
            neighbours=np.full((n_questions, 2), [MISSING, LARGEST]),
            histogram=np.zeros((_n_channels(setup), self._width), setup.whole.count_dtype),
            extremes=np.full((len(asked.windows), 2), [MISSING, LARGEST]),
            rows=np.empty(self._n_listed().sum() + 1, _listed_row(setup)),
        )
        trees = list(zip(self._tops, [0, *self._ends], self._ends, strict=False))
        with scratch_for(shards) as scratch:
            for shard, (top, start, stop) in itertools.product(shards, trees):
                with shard.placed(top, bags.get(top.tree), scratch) as (work, places):
                    n_listed = answer(work, places, asked, start, stop, out, n_listed)
        return out._replace(rows=concatenate_records([out.rows[:n_listed]]))

    def hand_back(self, whole: Answers) -> list[Answer]:
        """For each question, in the order in which they were given."""
        (questions, _, _, windows), rows = self._asked, whole.rows
        bounds, by_label = np.empty(len(windows) + 1, np.int64), np.empty_like(whole.tallies[0])
        group_rows(rows, np.empty_like(rows), by_label, bounds)
        if (np.diff(bounds) != self._n_listed()).any():
            raise ValueError(CHANGED)
        ends, offsets = [0, *questions["windows_end"].tolist()], self._offsets
        return [
            Answer(
                whole.tallies[q],
                whole.moments[q],
                whole.neighbours[q],
                whole.histogram[:, offsets[q] : offsets[q + 1]],
                whole,
                windows[ends[q] : ends[q + 1]],
                ends[q],
                bounds,
            )
            for q in range(len(questions))
        ]


def join_answers(parts: list[Answers]) -> Answers:
    tallies, moments, neighbours, histograms, extremes, listed = zip(*parts, strict=True)
    histogram = histograms[0] + histograms[1] if len(histograms) > 1 else histograms[0].copy()
    for other in histograms[2:]:
        histogram += other
    rows = concatenate_records(listed)
    joined = np.choose([0, 1, 2], [np.max(moments, 0), np.min(moments, 0), np.sum(moments, 0)])
    return Answers(
        np.sum(tallies, 0), joined, _widest(neighbours), histogram, _widest(extremes), rows
    )


def _widest(pairs: tuple[np.ndarray, ...]) -> np.ndarray:
    """The highest of each first number, and the lowest of each second."""
    return np.where([True, False], np.max(pairs, 0), np.min(pairs, 0))
