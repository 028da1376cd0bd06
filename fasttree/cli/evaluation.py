"""How well a kind of model does on rows that it was not fitted on."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree.cli.tables import markdown_table
from fasttree.model.conditions import display

HELD_OUT_EVERY = 5
_CLASSES_SHOWN = 12
_FEW_ROWS = 100


def held_out_rows(labels: NDArray[Any]) -> NDArray[np.bool_]:
    """A random fifth of each class, rounded down, so that every class is left to learn from."""
    shuffled = np.random.default_rng(0).permutation(len(labels))
    by_class = shuffled[np.argsort(labels[shuffled], kind="stable")]
    sizes = np.bincount(labels)
    place_in_class = np.arange(len(labels)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    held = np.zeros(len(labels), np.bool_)
    held[by_class] = place_in_class % HELD_OUT_EVERY == HELD_OUT_EVERY - 1
    return held


def score_report(
    classes: NDArray[Any], actual: NDArray[Any], predicted: NDArray[Any], n_rows: Any = 1
) -> str:
    """Accuracy and a confusion matrix. Labels are positions in `classes`; a pair has `n_rows`."""
    n_rows = np.broadcast_to(n_rows, len(actual))
    if not (total := n_rows.sum()):
        return f"No accuracy: holding rows out needs a class of {HELD_OUT_EVERY} rows or more."
    sizes = np.bincount(actual, n_rows, len(classes))
    summary = (
        f"Accuracy on {total:,} held-out rows: {n_rows[actual == predicted].sum() / total:.1%} "
        f"(always guessing {display(classes[sizes.argmax()])}: {sizes.max() / total:.1%})"
    )
    if total < _FEW_ROWS:
        summary += "\nWith so few rows, that is a rough guide."
    return f"{summary}\n\n{_confusion_matrix(classes, sizes, actual, predicted, n_rows)}"


def _confusion_matrix(
    classes: NDArray[Any],
    sizes: NDArray[Any],
    actual: NDArray[Any],
    predicted: NDArray[Any],
    n_rows: NDArray[Any],
) -> str:
    """The smallest of very many classes share a row and a column."""
    shown = np.sort(np.argsort(-sizes, kind="stable")[:_CLASSES_SHOWN])
    names = [display(label) for label in classes[shown]]
    if len(shown) < len(classes):
        names.append(f"({len(classes) - len(shown):,} more)")
    place = np.full(len(classes), len(shown))
    place[shown] = np.arange(len(shown))
    counts = np.zeros((len(names), len(names)), np.int64)
    np.add.at(counts, (place[actual], place[predicted]), n_rows)
    rows = [[name, *map("{:,}".format, row)] for name, row in zip(names, counts, strict=True)]
    return markdown_table(["actual \\ predicted", *names], rows)
