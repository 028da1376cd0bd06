"""Rank a file's columns by what each tells about the class."""

import argparse

from fasttree.cli.arguments import add_table_arguments, read_file, read_options, runs_on_dask
from fasttree.cli.notes import note_doubtful_columns
from fasttree.cli.summaries import ranked_columns
from fasttree.probability.information import Ranking


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_table_arguments(parser)


def run(args: argparse.Namespace) -> None:
    schema, bits, ratios, most = _rank(args)
    note_doubtful_columns(schema)
    print(ranked_columns(schema, {"mutual information, bits": bits, "gain ratio": ratios}, ".4f"))
    print(f"\nThe target's entropy, {most:.4f} bits, is the most that a column can tell.")
    print("Many distinct values, as in an ID, raise a score by chance; gain ratio offsets that.")


def _rank(args: argparse.Namespace) -> Ranking:
    if not runs_on_dask(args):
        X, target, _ = read_file(args)
        return Ranking.of(X, target.labels())
    from fasttree.cli.on_dask import LazyRows, scheduled

    rows = LazyRows(args.file, read_options(args))
    with scheduled(args.scheduler, args.file):
        return Ranking.of(*rows.frames())
