"""Print a saved model, or write it as a picture, rules, JSON, SQL or ONNX."""

import argparse
import io
import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import fasttree
from fasttree.cli.arguments import add_model_argument, at_least, check_output, require_extra
from fasttree.cli.summaries import ensemble_summary, has_many_trees
from fasttree.runtime.files import replacing

# The method behind each format.
_METHODS = {
    "text": "to_text",
    "rules": "to_rules",
    "dot": "to_graphviz",
    "png": "plot",
    "svg": "plot",
    "json": "to_dict",
    "sql": "to_sql",
    "onnx": "to_onnx",
}
_SUFFIXES = {f".{name}": name for name in _METHODS} | {".txt": "text", ".gv": "dot"}
_PICTURES = ("png", "svg")
_CUT_AT_A_DEPTH = ("text", "dot", *_PICTURES)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add_model_argument(parser)
    add("-o", "--output", type=Path, metavar="OUT", help="such as tree.png (default: print)")
    add("--format", choices=_METHODS, help="default: as the name of OUT ends, or else text")
    add("--max-depth", type=at_least(0), metavar="N", help="cut text or a picture at this depth")
    add("--tree", type=at_least(1), metavar="N", help="show this tree of many, from 1")
    add("--dialect", choices=["sqlite", "duckdb", "postgresql"], help="of SQL (default: sqlite)")


def run(args: argparse.Namespace) -> None:
    check_output(args.output, args.model)
    form = args.format or _format_of(args.output)
    if form in (*_PICTURES, "onnx") and args.output is None:
        name = "model" if form == "onnx" else "tree"
        raise ValueError(f"{form.upper()} needs a file: add -o {name}.{form}")
    model = _chosen(fasttree.load(args.model), args.tree)
    view, options = _view(model, form), _options(model, form, args)
    if args.output is not None:
        with replacing(args.output) as temporary:
            temporary.write_bytes(_content(view, options, form))
    elif form in ("text", "rules"):
        print(view(**options))
    else:  # To a program, an escaped letter would be another level.
        sys.stdout.buffer.write(_content(view, options, form))


def _format_of(output: Path | None) -> str:
    if output is None:
        return "text"
    if output.suffix.lower() not in _SUFFIXES:
        raise ValueError(f"{output}: add --format, or end the name in {', '.join(_SUFFIXES)}")
    return _SUFFIXES[output.suffix.lower()]


def _chosen(model: Any, number: int | None) -> Any:
    if number is None:
        return model
    if not has_many_trees(model):
        raise ValueError("--tree is for forests and boosters, and this model is neither")
    if number > len(model):
        raise ValueError(f"--tree must be at most {len(model)}, its number of trees")
    return model[number - 1]


def _view(model: Any, form: str) -> Callable[..., Any]:
    if form == "text" and has_many_trees(model):
        return lambda: ensemble_summary(model)
    if not hasattr(model, _METHODS[form]):
        fix = "choose one of its trees, as with --tree 1" if has_many_trees(model) else "try text"
        raise ValueError(f"a {type(model).__name__} cannot be shown as {form}; {fix}")
    return getattr(model, _METHODS[form])


def _options(model: Any, form: str, args: argparse.Namespace) -> dict[str, Any]:
    if args.dialect and form != "sql":
        raise ValueError("--dialect is for --format sql")
    if args.max_depth is None:
        return {"dialect": args.dialect or "sqlite"} if form == "sql" else {}
    if form not in _CUT_AT_A_DEPTH or not hasattr(model, "tree_"):
        raise ValueError(f"--max-depth is for one tree, as {', '.join(_CUT_AT_A_DEPTH)}")
    return {"max_depth": args.max_depth}


def _content(view: Callable[..., Any], options: dict[str, Any], form: str) -> bytes:
    if form == "onnx":
        return view().SerializeToString()
    if form not in _PICTURES:
        shown = view(**options)
        text = json.dumps(shown, indent=2, ensure_ascii=False) if form == "json" else shown
        return f"{text}\n".encode()
    require_extra("plot", "a picture")
    from matplotlib import pyplot

    pyplot.switch_backend("agg")  # No window is wanted, and there may be no display.
    figure, picture = view(**options).figure, io.BytesIO()
    figure.savefig(picture, format=form)
    pyplot.close(figure)
    return picture.getvalue()
