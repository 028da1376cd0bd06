"""Predict a class for each row of a file, in order."""

import argparse
from pathlib import Path

import fasttree
from fasttree.cli.arguments import (
    add_column_list,
    add_model_argument,
    add_text_options,
    check_output,
    require_files_extra,
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add_model_argument(parser)
    add("file", type=Path, metavar="FILE", help="CSV, TSV or Parquet, with the model's columns")
    add("-o", "--output", type=Path, metavar="OUT", help=".csv, .tsv or .parquet (default: print)")
    add("--proba", action="store_true", help="add each class's probability")
    add_column_list(parser, "--keep", "copy this column to the output, as for an ID")
    add_text_options(parser)


def run(args: argparse.Namespace) -> None:
    require_files_extra()
    from fasttree.cli.files import ReadOptions
    from fasttree.cli.predictions import predict_file
    from fasttree.cli.writing import write_tables

    check_output(args.output, args.model, args.file)
    model = fasttree.load(args.model)
    options = ReadOptions(args.encoding, args.decimal, args.date_format)
    write_tables(predict_file(model, args.file, options, args.keep, args.proba), args.output)
