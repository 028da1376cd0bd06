"""Time a fit and a prediction, stage by stage."""

import argparse
import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from fasttree.cli.arguments import (
    FILE_FORMS,
    add_column_options,
    add_text_options,
    at_least,
    read_file,
)
from fasttree.cli.contenders import FASTTREE, FOREST_TREES, PEERS, Job
from fasttree.cli.data import (
    DENSE_COLUMNS,
    DENSE_ROWS,
    MIN_DENSE_COLUMNS,
    Split,
    dense_split,
    table_split,
)
from fasttree.cli.measure import peak_memory, timed
from fasttree.cli.peer_inputs import common_input
from fasttree.cli.race import race, warm_up
from fasttree.cli.time_report import as_text


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", nargs="?", type=Path, metavar="FILE", help=f"{FILE_FORMS}; else generated")
    add("--target", metavar="COL", help="the column of FILE that holds the class")
    add(
        "--rows",
        type=at_least(1),
        metavar="N",
        help=f"rows to fit (default: {DENSE_ROWS:,} generated, or 80%% of FILE)",
    )
    add(
        "--columns",
        type=at_least(MIN_DENSE_COLUMNS),
        metavar="D",
        help=f"columns to generate (default: {DENSE_COLUMNS})",
    )
    add(
        "--model",
        choices=["tree", "forest"],
        default="tree",
        help=f"one tree (the default), or a random forest of {FOREST_TREES}",
    )
    add("--max-depth", type=at_least(0), metavar="N", help="default: no limit")
    add("--n-jobs", type=at_least(1), metavar="N", help="threads (default: every core)")
    add("--compare", action="store_true", help="also race the other libraries that are installed")
    add("--json", action="store_true", help="print JSON, for scripts")
    add_column_options(parser)
    add_text_options(parser)


def run(args: argparse.Namespace) -> None:
    job = Job(args.max_depth, FOREST_TREES if args.model == "forest" else None, args.n_jobs)
    split, file_seconds = _load(args)
    report = {
        "data": str(args.file or "generated"),
        "rows": len(split.y),
        "test_rows": len(split.y_test),
        "columns": split.X.shape[1],
        "classes": split.n_classes,
        "model": args.model,
        "max_depth": job.max_depth,
        "threads": job.threads,
        **_measure(job, split, file_seconds),
    }
    if args.compare:
        peers = [peer for peer in PEERS if peer.installed]
        report["comparison"] = [asdict(result) for result in race(job, common_input(split), peers)]
        report["not_installed"] = [peer.name for peer in PEERS if peer not in peers]
    print(json.dumps(report, indent=2) if args.json else as_text(report))


def _load(args: argparse.Namespace) -> tuple[Split, float]:
    """The data, and the seconds spent reading its file."""
    if (args.file is None) != (args.target is None):
        raise ValueError("FILE and --target COL go together")
    if args.file is None:
        return dense_split(args.rows or DENSE_ROWS, args.columns or DENSE_COLUMNS), 0.0
    if args.columns:
        raise ValueError("--columns is for generated data, not for a FILE")
    table, seconds = timed(read_file, args.file, args)
    return table_split(table, args.target, args.rows), seconds


def _measure(job: Job, split: Split, file_seconds: float) -> dict[str, Any]:
    _, compile_seconds = timed(warm_up, FASTTREE, job, split)
    model, fit_seconds = timed(FASTTREE.fit, job, split.X, split.y)
    predicted, predict_seconds = timed(model.predict, split.X_test)
    trees = model.estimators_ if job.forest_trees else [model]
    return {
        "seconds": {
            "compile": compile_seconds,
            "read": file_seconds + model.fit_seconds_["read"],
            "bin": model.fit_seconds_["bin"],
            "grow": model.fit_seconds_["grow"],
            "predict": predict_seconds,
        },
        "fit_seconds": fit_seconds,
        "fit_rows_per_second": len(split.y) / fit_seconds,
        "predict_rows_per_second": len(split.y_test) / predict_seconds,
        "peak_memory_bytes": peak_memory(),
        "trees": len(trees),
        "nodes": sum(int(tree.tree_.node_count) for tree in trees),
        "leaves": sum(int(tree.get_n_leaves()) for tree in trees),
        "depth": max(int(tree.get_depth()) for tree in trees),
        "accuracy": split.accuracy(predicted),
    }
