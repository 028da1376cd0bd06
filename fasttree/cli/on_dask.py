"""The commands' work on a folder, a part at a time, on Dask's local scheduler or on a cluster."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from importlib.util import find_spec
from itertools import starmap
from pathlib import Path
from typing import Any

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa
from distributed import Client

from fasttree.cli import tree_size
from fasttree.cli.data import require_target, separate_target, target_classes
from fasttree.cli.evaluation import HELD_OUT_EVERY, ClassTally, NumberTally, held_out_rows
from fasttree.cli.notes import say_progress
from fasttree.cli.predictions import Answerer, Predicted
from fasttree.cli.reading.examples import Examples
from fasttree.cli.reading.files import naming_file, wanted_columns
from fasttree.cli.reading.fitted_columns import names_in_file
from fasttree.cli.reading.folders import Folder, Part, typed_rows
from fasttree.cli.reading.names import find_column
from fasttree.cli.reading.options import ReadOptions
from fasttree.cli.reading.target import Target, is_number
from fasttree.cli.reading.totals import ends_in_total
from fasttree.distributed.cluster import Cluster, constant
from fasttree.distributed.prediction import on_one_thread

CONNECT_SECONDS = 5
_TARGETS_SEEN, _PARTS_SAMPLED = 2_000_000, 32  # at most


@contextmanager
def scheduled(address: str | None, path: Path) -> Iterator[None]:
    """Within it, tasks run on the cluster at this address, or in this process if there is none."""
    with dask.config.set({"dataframe.convert-string": False}):
        if address is None:
            yield
            return
        with _connect(address) as client:
            _check_workers(client, path.absolute())
            yield


def _connect(address: str) -> Client:
    try:
        return Client(address, timeout=CONNECT_SECONDS)
    except OSError as error:
        raise ValueError(
            f"no Dask scheduler answered at {address} within {CONNECT_SECONDS} s; "
            "check the address, or leave out --scheduler to run on this machine"
        ) from error


def _check_workers(client: Client, path: Path) -> None:
    def lacking(path: str) -> list[str]:  # nested, so that it runs where fasttree is not installed
        packages = [name for name in ("fasttree", "pyarrow") if not find_spec(name)]
        return packages + [path] * (not os.path.exists(path))

    if not client.nthreads():
        say_progress("Waiting for the scheduler to get a worker")
        client.submit(int, pure=False).result()  # an adaptive cluster starts one only for a task
    for worker, lacks in client.run(lacking, str(path)).items():
        if lacks:
            raise ValueError(
                f"the worker at {worker} cannot find {lacks[0]}; every worker needs "
                "fasttree with its `files` extra, and the data at the same path"
            )


class LazyRows:
    """A folder's rows, to learn from. No more than a part of them is in one place at a time."""

    def __init__(self, path: Path, options: ReadOptions) -> None:
        self._folder, self._options = Folder(path), options
        self._parts, self.n_rows = self._folder.training_parts(options), self._folder.n_rows
        self._no_rows = typed_rows(self._parts[0].schema.empty_table(), options)
        self.names = separate_target(self._no_rows, options.target or "")[0].column_names
        (self._target,) = set(self._no_rows.column_names) - set(self.names)
        self._reader = _Reader(self._target, options, regress=False)
        self._with_totals: Path | None = None

    def target(self, task: str) -> Target:
        """Enough of it, evenly spaced, to choose the task by. Empty if its values have no say."""
        column, step = self._no_rows[self._target], 1 + self.n_rows // _TARGETS_SEEN
        if task == "classify" or not (is_number(column.type) or column.type == pa.bool_()):
            return Target(self._target, column)
        chunks, n_seen = [], 0
        for path, table in self._folder.column_by_file(self._target):
            with naming_file(path):
                require_target(values := table[0].cast(column.type), self._target)
            if ends_in_total(values.to_numpy().astype(np.float64)):
                self._with_totals = path
            chunks += values[-n_seen % step :: step].chunks
            n_seen += len(values)
        return Target(self._target, pa.chunked_array(chunks, column.type))

    def expect_numbers(self, target: Target) -> float:
        """Read the rows for regression from now on. Return the mean of what `target` gave."""
        if self._with_totals and not self._options.all_rows:
            raise ValueError(
                f"{self._with_totals}: the last row's {self._target!r} is the total of the others; "
                "remove that row, or if it is data, pass --all-rows"
            )
        self._reader = replace(self._reader, regress=True)
        return float(target.numbers().mean())

    def gathered(self) -> Examples:
        return self._gather(self._parts, None, 1)

    def sample(self) -> tuple[pa.Table, pa.ChunkedArray]:
        """Of the rows that are not held out, from parts all through the folder."""
        parts = self._parts[:: 1 + len(self._parts) // _PARTS_SAMPLED]
        n_rows = sum(stop - start for part in parts for *_, start, stop in part.stretches)
        share = tree_size.SAMPLE_ROWS / (n_rows - n_rows // HELD_OUT_EVERY)
        X, target, _ = self._gather(parts, False, share)
        return X, target.values

    def held_out_tally(self, model: Any, mean: float | None) -> Any:
        """Fit on most rows, and judge by the others. None if there are none."""
        model.fit(*self.frames(False))
        cluster, judge = Cluster(None), dask.delayed(_judge)
        tally = ClassTally.of if mean is None else partial(NumberTally.of, mean)
        shared = cluster.share((self._reader, partial(tally, on_one_thread(model))))
        return cluster.reduce([judge(constant(part), shared) for part in self._parts], _add_tallies)

    def _gather(self, parts: list[Part], held: bool | None, share: float) -> Examples:
        cluster, read = Cluster(None), dask.delayed(_sample)
        reader = cluster.share(self._reader)
        tables = cluster.compute([read(constant(part), reader, held, share) for part in parts])
        return Examples.of(pa.concat_tables(tables), self._target)

    def frames(self, held: bool | None = None) -> tuple[dd.DataFrame, dd.Series]:
        read, meta = partial(self._reader.frame, held), _as_frame(self._no_rows)
        frame = dd.from_map(read, self._parts, meta=meta, enforce_metadata=False)
        return frame[self.names], frame[self._target]


@dataclass(frozen=True)
class _Reader:
    target: str
    options: ReadOptions
    regress: bool

    def table(self, held: bool | None, part: Part) -> pa.Table:
        """The rows that are held out, or the others; with None, all."""
        tables = []
        for path, batch in part.batches():
            with naming_file(path):
                tables.append(typed_rows(batch.table, self.options))
                separate_target(tables[-1], self.target, batch.rows_before)
        table = pa.concat_tables(tables)
        if held is None:
            return table
        y = table[self.target]
        labels = np.zeros(len(y), np.uint8) if self.regress else target_classes(y, self.target)[1]
        return table.filter(held_out_rows(labels) == held)

    def frame(self, held: bool | None, part: Part) -> pd.DataFrame:
        return _as_frame(self.table(held, part))


def _as_frame(table: pa.Table) -> pd.DataFrame:
    """Its columns stay Arrow's, so that they are read just as those of a single file."""
    return table.to_pandas(types_mapper=pd.ArrowDtype)


def _sample(part: Part, reader: _Reader, held: bool | None, share: float) -> pa.Table:
    table = reader.table(held, part)
    return table.filter(np.random.default_rng(0).random(len(table)) < share)


def _judge(part: Part, shared: Any) -> Any:
    reader, tally = shared
    rows = reader.table(True, part)
    return tally(*separate_target(rows, reader.target)) if len(rows) else None


def _add_tallies(tallies: list[Any]) -> Any:
    found = [tally for tally in tallies if tally is not None]
    return found[0].sum(found) if found else None


def predict_folder(answerer: Answerer, path: Path) -> Iterator[Predicted]:
    """In order. Only the answers for one part per thread are held at a time."""
    folder, cluster, model = Folder(path), Cluster(None), answerer.model
    with naming_file(path):
        wanted = wanted_columns(folder.names, answerer.options)
        names = names_in_file(model._fitted().schema, wanted)
        names += [find_column(folder.names, name) for name in answerer.keep]
    parts = folder.parts(list(dict.fromkeys(names)))
    shared = cluster.share(replace(answerer, model=on_one_thread(model)))
    for first in range(0, len(parts), cluster.n_threads):
        running = parts[first : first + cluster.n_threads]
        yield from cluster.compute([dask.delayed(_predict)(constant(p), shared) for p in running])


def _predict(part: Part, shared: Answerer) -> Predicted:
    answerer = replace(shared)  # with unseen levels of its own
    tables, unseen = zip(*starmap(answerer.answer, part.batches()), strict=True)
    return Predicted(pa.concat_tables(tables), unseen[-1])
