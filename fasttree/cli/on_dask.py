"""The commands' work on a folder, a part at a time, on Dask's local scheduler or on a cluster."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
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

from fasttree.cli.data import separate_target, target_classes
from fasttree.cli.evaluation import held_out_rows
from fasttree.cli.notes import say_progress
from fasttree.cli.predictions import Answerer, Predicted
from fasttree.cli.reading.files import naming_file, wanted_columns
from fasttree.cli.reading.fitted_columns import names_in_file
from fasttree.cli.reading.folders import Folder, Part, typed_rows
from fasttree.cli.reading.names import find_column
from fasttree.cli.reading.options import ReadOptions
from fasttree.data.labels import number_labels
from fasttree.distributed.census import CHANGED
from fasttree.distributed.cluster import Cluster, constant
from fasttree.distributed.prediction import on_one_thread
from fasttree.probability.contingency import Contingency, add_tables

CONNECT_SECONDS = 5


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
        folder = Folder(path)
        self._parts, self.n_rows = folder.training_parts(options), folder.n_rows
        no_rows = typed_rows(self._parts[0].schema.empty_table(), options)
        self.names = separate_target(no_rows, options.target or "")[0].column_names
        (self._target,) = set(no_rows.column_names) - set(self.names)
        self._read, self._meta = partial(_read, self._target, options), _as_frame(no_rows)

    def all(self) -> tuple[dd.DataFrame, dd.Series]:
        return self._frames(None)

    def held_out_counts(self, model: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Fit on most rows. Return the others' actual and predicted classes, and their counts."""
        model.fit(*self._frames(False))
        cluster, judge = Cluster(None), dask.delayed(_judge)
        shared = cluster.share((on_one_thread(model), self._read, self._target))
        tasks = [judge(constant(part), shared) for part in self._parts]
        pairs, counts = cluster.reduce(tasks, add_tables)
        return *np.divmod(pairs, model.n_classes_), counts

    def _frames(self, held: bool | None) -> tuple[dd.DataFrame, dd.Series]:
        read = partial(self._read, held)
        frame = dd.from_map(read, self._parts, meta=self._meta, enforce_metadata=False)
        return frame[self.names], frame[self._target]


def _read(target: str, options: ReadOptions, held: bool | None, part: Part) -> pd.DataFrame:
    """The rows that are held out, or the others; with None, all."""
    tables = []
    for path, batch in part.batches():
        with naming_file(path):
            tables.append(typed_rows(batch.table, options))
            separate_target(tables[-1], target, batch.rows_before)
    table = pa.concat_tables(tables)
    if held is not None:
        table = table.filter(held_out_rows(target_classes(table[target], target)[1]) == held)
    return _as_frame(table)


def _as_frame(table: pa.Table) -> pd.DataFrame:
    """Its columns stay Arrow's, so that they are read just as those of a single file."""
    return table.to_pandas(types_mapper=pd.ArrowDtype)


def _judge(part: Part, shared: Any) -> Contingency:
    """How often each pair of an actual and a predicted class occurs among the held-out rows."""
    model, read, target = shared
    rows, pairs = read(True, part), np.zeros(0, np.int64)
    if len(rows):
        actual, predicted = (
            number_labels(labels, len(rows), model.classes_, CHANGED)
            for labels in (rows[target], model.predict(rows))
        )
        pairs = actual.astype(np.int64) * model.n_classes_ + predicted
    return Contingency(*np.unique(pairs, return_counts=True))


def predict_folder(
    model: Any, path: Path, options: ReadOptions, keep: Sequence[str], proba: bool, n_reasons: int
) -> Iterator[Predicted]:
    """In order. Only the answers for one part per thread are held at a time."""
    folder, cluster = Folder(path), Cluster(None)
    with naming_file(path):
        names = names_in_file(model._fitted().schema, wanted_columns(folder.names, options))
        names += [find_column(folder.names, name) for name in keep]
    parts = folder.parts(list(dict.fromkeys(names)))
    shared = cluster.share(partial(Answerer, on_one_thread(model), options, keep, proba, n_reasons))
    for first in range(0, len(parts), cluster.n_threads):
        running = parts[first : first + cluster.n_threads]
        yield from cluster.compute([dask.delayed(_predict)(constant(p), shared) for p in running])


def _predict(part: Part, make_answerer: Any) -> Predicted:
    answerer = make_answerer()
    tables, unseen = zip(*starmap(answerer.answer, part.batches()), strict=True)
    return Predicted(pa.concat_tables(tables), unseen[-1])
