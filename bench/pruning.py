"""What pruning gains on real data and what it costs in time; and the picture in docs/pruning.md.

    python -m bench.pruning accuracy | rare | time [--rows N] | plot

All but `time` read $FASTTREE_DATA/large.
"""

import argparse
import os
import time
from pathlib import Path
from typing import Any

import pandas as pd
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split

from fasttree import DecisionTreeClassifier, overfitting_curve
from fasttree.cli.data import dense

PICTURE = Path(__file__).parents[1] / "docs" / "overfitting.png"


def split(name: str) -> list[Any]:
    """X, X_test, y and y_test, with a shuffled quarter of the rows to test."""
    if "FASTTREE_DATA" not in os.environ:
        raise SystemExit(f"Set FASTTREE_DATA to a folder that holds large/{name}.parquet")
    frame = pd.read_parquet(Path(os.environ["FASTTREE_DATA"], "large", f"{name}.parquet"))
    return train_test_split(frame.drop(columns="target"), frame["target"], random_state=0)


def describe(params: dict[str, Any]) -> str:
    return ", ".join(f"`{name}={value!r}`".replace("'", '"') for name, value in params.items())


def accuracy() -> None:
    X, X_test, y, y_test = split("adult")
    methods = [None, "pessimistic", "reduced_error", "cost_complexity"]
    settings: list[dict[str, Any]] = [{"pruning": method} for method in methods]
    settings.append({"significance": 0.05})
    models = [DecisionTreeClassifier(random_state=0, **params).fit(X, y) for params in settings]
    print("| setting | nodes | of unpruned | test accuracy | gain |\n|---|---|---|---|---|")
    for params, model in zip(settings, models, strict=True):
        nodes, score = model.tree_.node_count, model.score(X_test, y_test)
        share, gain = nodes / models[0].tree_.node_count, score - models[0].score(X_test, y_test)
        print(f"| {describe(params)} | {nodes:,} | {share:.1%} | {score:.3f} | {gain:+.3f} |")


def rare() -> None:
    X, X_test, y, y_test = split("diabetes-130")
    settings: list[dict[str, Any]] = [{"pruning": None}, {"significance": 0.05}]
    for method in ("reduced_error", "cost_complexity"):
        settings += [{"pruning": method, "pruning_loss": loss} for loss in ("error", "log_loss")]
    print("| setting | nodes | test AUC |\n|---|---|---|")
    for params in settings:
        model = DecisionTreeClassifier(random_state=0, **params).fit(X, y == "<30")
        auc = roc_auc_score(y_test == "<30", model.predict_proba(X_test)[:, 1])
        print(f"| {describe(params)} | {model.tree_.node_count:,} | {auc:.3f} |")


def timings(n_rows: int) -> None:
    (X, y), held = dense(n_rows), dense(n_rows // 2, seed=1)
    jobs = {
        "reduced-error": lambda model: model.prune("reduced_error", *held),
        "cost-complexity, alpha by held-out rows": lambda m: m.prune("cost_complexity", *held),
        "cost-complexity, alpha given": lambda m: m.prune("cost_complexity", ccp_alpha=1e-5),
        "pessimistic": lambda model: model.prune("pessimistic"),
    }
    warm_up = DecisionTreeClassifier().fit(X, y)  # to load the kernels
    print("| pruning | seconds | seconds to grow | ratio |\n|---|---|---|---|")
    for name, job in jobs.items():
        job(warm_up)
        started = time.perf_counter()
        model = DecisionTreeClassifier().fit(X, y)  # anew, so that no job finds another's caches
        grown = time.perf_counter()
        job(model)
        growing, pruning = grown - started, time.perf_counter() - grown
        print(f"| {name} | {pruning:.2g} | {growing:.2g} | {pruning / growing:.2g} |")


def plot() -> None:
    X, X_test, y, y_test = split("adult")
    estimator = DecisionTreeClassifier(pruning="cost_complexity")
    ax = overfitting_curve(estimator, X, y, X_test, y_test).plot()
    ax.set_title('adult, pruning="cost_complexity"')
    ax.figure.set_size_inches(7, 4)
    ax.figure.savefig(PICTURE, dpi=90)


def main() -> None:
    reports = {"accuracy": accuracy, "rare": rare, "plot": plot}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("report", choices=[*reports, "time"])
    parser.add_argument("--rows", type=int, default=1_000_000, help="to grow on, for `time`")
    arguments = parser.parse_args()
    reports.get(arguments.report, lambda: timings(arguments.rows))()


if __name__ == "__main__":
    main()
