"""The `time` command's report, for people."""

import textwrap
from typing import Any

from fasttree.cli.race import REPEATS, method
from fasttree.cli.summaries import optimality
from fasttree.cli.tables import figure, markdown_table, ratio


def as_text(report: dict[str, Any]) -> str:
    stages = [[stage, f"{seconds:.3f}"] for stage, seconds in report["seconds"].items()]
    parts = [_setting(report), markdown_table(["stage", "seconds"], stages), _outcome(report)]
    if "comparison" in report:
        parts += [_comparison(report), textwrap.fill(method(REPEATS), 100)]
        if report["not_installed"]:
            parts.append(f"Not installed: {', '.join(report['not_installed'])}.")
    return "\n\n".join(parts)


def _metric(report: dict[str, Any]) -> str:
    return "accuracy" if report["classes"] else "R2"


def _setting(report: dict[str, Any]) -> str:
    target = f"{report['classes']:,} classes" if report["classes"] else "regression"
    return (
        "data         {data}: {rows:,} rows to fit, {test_rows:,} to predict, "
        "{columns:,} columns, {target}\n"
        "model        {model}, max_depth={max_depth}, threads={threads}"
    ).format(**report, target=target)


def _outcome(report: dict[str, Any]) -> str:
    text = (
        "fit          {fit_rows_per_second:,.0f} rows/s ({fit_seconds:.3f} s)\n"
        "predict      {predict_rows_per_second:,.0f} rows/s\n"
        "size         {nodes:,} nodes, {leaves:,} leaves, depth {depth}\n"
        "{metric:13}{score:.4f} on the test rows"
    ).format(**report, metric=_metric(report), score=report[_metric(report).lower()])
    if "is_optimal" in report:
        text += f"\nsearch       {optimality(report['is_optimal'], report['lower_bound'])}"
    peak = report["peak_memory_bytes"]
    return text if peak is None else f"{text}\npeak memory  {peak / 1e6:,.0f} MB, data included"


def _comparison(report: dict[str, Any]) -> str:
    results, metric = report["comparison"], _metric(report)

    def cells(result: dict[str, Any], stage: str) -> list[str]:
        return [figure(result[stage]), ratio(result[stage] / results[0][stage])]

    header = ["library", "fit, s", "vs fasttree", "predict, s", "vs fasttree", metric]
    rows = [
        [
            result["library"],
            *cells(result, "fit_seconds"),
            *cells(result, "predict_seconds"),
            f"{result[metric.lower()]:.4f}",
        ]
        for result in results
    ]
    return markdown_table(header, rows)
