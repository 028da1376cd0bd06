"""Rank a file's columns by what each tells about the class."""

import argparse

import numpy as np

from fasttree import entropy, gain_ratio, mutual_information
from fasttree.cli.arguments import add_table_arguments, read_file
from fasttree.cli.data import separate_target
from fasttree.cli.notes import note_doubtful_columns
from fasttree.cli.tables import markdown_table
from fasttree.inputs import read_training_table
from fasttree.text import display


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_table_arguments(parser)


def run(args: argparse.Namespace) -> None:
    X, y = separate_target(read_file(args.file, args), args.target)
    note_doubtful_columns(read_training_table(X)[0], len(y))
    bits, ratios = mutual_information(X, y), gain_ratio(X, y)
    rows = [
        [display(X.field(j).name), f"{bits[j]:.4f}", f"{ratios[j]:.4f}"]
        for j in np.argsort(-bits, kind="stable").tolist()
    ]
    print(markdown_table(["column", "mutual information, bits", "gain ratio"], rows))
    print(f"\nThe target's entropy, {entropy(y):.4f} bits, is the most that a column can tell.")
    print("Many distinct values, as in an ID, raise a score by chance; gain ratio offsets that.")
