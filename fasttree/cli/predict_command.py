"""Predict a class or a number for each row of a file, in order."""

import argparse
from pathlib import Path

import fasttree
from fasttree.cli.arguments import (
    FILE_FORMS,
    add_column_list,
    add_model_argument,
    add_scheduler_option,
    add_text_options,
    at_least,
    check_output,
    read_options,
    runs_on_dask,
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add_model_argument(parser)
    add("file", type=Path, metavar="FILE", help=f"{FILE_FORMS}, with the model's columns")
    add("-o", "--output", type=Path, metavar="OUT", help=".csv, .tsv or .parquet (default: print)")
    add("--proba", action="store_true", help="add each class's probability")
    reasons = "add the N columns that moved each row's prediction most, by their SHAP values"
    add("--explain", type=at_least(1), default=0, metavar="N", help=reasons)
    add_column_list(parser, "--keep", "copy this column to the output, as for an ID")
    add_scheduler_option(parser)
    add_text_options(parser)


def run(args: argparse.Namespace) -> None:
    is_on_dask = runs_on_dask(args)
    from fasttree.cli.predictions import Answerer, noted, predict_file
    from fasttree.cli.writing import write_tables

    check_output(args.output, args.model, args.file)
    model = fasttree.load(args.model)
    if args.proba and not hasattr(model, "classes_"):
        raise ValueError("--proba is for classes, and this model predicts numbers")
    if args.explain and not hasattr(model, "shap_values"):
        raise ValueError(f"--explain needs a tree, forest or booster, not a {type(model).__name__}")
    answerer = Answerer(model, read_options(args), args.keep, args.proba, args.explain)
    if not is_on_dask:
        write_tables(noted(predict_file(answerer, args.file)), args.output)
        return
    from fasttree.cli.on_dask import predict_folder, scheduled

    with scheduled(args.scheduler, args.file):
        write_tables(noted(predict_folder(answerer, args.file)), args.output)
