"""How well a kind of model does on rows that it was not fitted on.

The tallies of several parts of those rows add up to the tally of all.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import entr

from fasttree.cli.data import r2
from fasttree.cli.tables import markdown_table
from fasttree.data.labels import number_labels
from fasttree.model.conditions import display
from fasttree.probability.contingency import Contingency, add_tables

HELD_OUT_EVERY = 5
_CLASSES_SHOWN = 12
_FEW_ROWS = 100
_BATCH_CELLS = 2_000_000
_SCORE_STEPS = 2**20  # The AUC ties probabilities that are closer than a step.
_LEAST_PROBABILITY = np.finfo(float).eps  # as in scikit-learn's log loss
_CHANGED = "Did a file change while it was read?"


def held_out_rows(labels: NDArray[Any]) -> NDArray[np.bool_]:
    """A random fifth of each class, rounded down, so that every class is left to learn from."""
    shuffled = np.random.default_rng(0).permutation(len(labels))
    by_class = shuffled[np.argsort(labels[shuffled], kind="stable")]
    sizes = np.bincount(labels)
    place_in_class = np.arange(len(labels)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    held = np.zeros(len(labels), np.bool_)
    held[by_class] = place_in_class % HELD_OUT_EVERY == HELD_OUT_EVERY - 1
    return held


class ClassTally(NamedTuple):
    pairs: Contingency  # of actual * n_classes + predicted
    scores: Contingency  # with two classes, of the second's probability in steps * 2 + actual
    log_loss: float  # summed

    @classmethod
    def of(cls, model: Any, X: Any, y: Any) -> "ClassTally":
        """A batch at a time, since there may be thousands of classes."""
        n_classes, n_rows = model.n_classes_, 1 + _BATCH_CELLS // model.n_classes_
        labels, tallies = number_labels(y, len(y), model.classes_, _CHANGED).astype(np.int64), []
        for start in range(0, len(y), n_rows):
            rows, actual = X[start : start + n_rows], labels[start : start + n_rows]
            predicted = number_labels(model.predict(rows), len(rows), model.classes_, _CHANGED)
            shares = model.predict_proba(rows)
            steps = np.rint(shares[:, -1] * _SCORE_STEPS * (n_classes == 2)).astype(np.int64)
            own = np.maximum(shares[np.arange(len(rows)), actual], _LEAST_PROBABILITY)
            pairs, scores = actual * n_classes + predicted, 2 * steps + actual
            tallies.append(cls(_counted(pairs), _counted(scores), -np.log(own).sum()))
        return cls.sum(tallies)

    @classmethod
    def sum(cls, tallies: list["ClassTally"]) -> "ClassTally":
        pairs, scores, losses = zip(*tallies, strict=True)
        return cls(add_tables(list(pairs)), add_tables(list(scores)), sum(losses))

    def report(self, classes: NDArray[Any]) -> str:
        (actual, predicted), n_rows = np.divmod(self.pairs[0], len(classes)), self.pairs[1]
        total, sizes = n_rows.sum(), np.bincount(actual, n_rows, len(classes))
        lines = [
            f"Accuracy on {total:,} held-out rows: {n_rows[actual == predicted].sum() / total:.1%} "
            f"(always guessing {display(classes[sizes.argmax()])}: {sizes.max() / total:.1%})",
            f"Log loss: {abs(self.log_loss) / total:.4f} "
            f"(always guessing the classes' shares: {entr(sizes / total).sum():.4f})",
        ]
        if len(classes) == 2 and sizes.all():
            lines.append(f"AUC: {self._auc():.3f} (always guessing: 0.500)")
        matrix = _confusion_matrix(classes, sizes, actual, predicted, n_rows)
        return "\n".join([*lines, *_caveats(total), "", matrix])

    def _auc(self) -> float:
        """The chance that a row of the second class outscores one of the first; ties count half."""
        keys, n_rows = self.scores
        _, ranks = np.unique(keys // 2, return_inverse=True)
        first, second = (np.bincount(ranks, n_rows * (keys % 2 == k)) for k in (0, 1))
        return float(second @ (first.cumsum() - first / 2) / (first.sum() * second.sum()))


class NumberTally(NamedTuple):
    n_rows: int
    mean: float  # of the whole target, which is the guess to beat
    sums: np.ndarray  # [model or guess, power]: of the errors, their sizes and their squares

    @classmethod
    def of(cls, mean: float, model: Any, X: Any, y: Any) -> "NumberTally":
        y = np.asarray(y, np.float64)
        errors = np.array([y - model.predict(X), y - mean])
        return cls(len(y), mean, np.array([errors, abs(errors), errors**2]).sum(axis=2).T)

    @classmethod
    def sum(cls, tallies: list["NumberTally"]) -> "NumberTally":
        n_rows, means, sums = zip(*tallies, strict=True)
        return cls(sum(n_rows), means[0], np.sum(sums, axis=0))

    def report(self) -> str:
        biases, sizes, squares = (self.sums / self.n_rows).T
        variance = squares[1] - biases[1] ** 2
        rows = [
            ["RMSE", *map(_digits, np.sqrt(squares))],
            ["MAE", *map(_digits, sizes)],
            ["R2", *(f"{r2(each, variance):z.3f}" for each in squares)],
        ]
        guess = f"always guessing {_digits(self.mean)}"
        table = markdown_table([f"on {self.n_rows:,} held-out rows", "model", guess], rows)
        return "\n".join([table, *_caveats(self.n_rows)])


def no_score(regress: bool) -> str:
    if regress:
        return f"No score: holding rows out needs {HELD_OUT_EVERY} rows or more."
    return f"No accuracy: holding rows out needs a class of {HELD_OUT_EVERY} rows or more."


def _counted(keys: np.ndarray) -> Contingency:
    return Contingency(*np.unique(keys, return_counts=True))


def _caveats(n_rows: int) -> list[str]:
    return ["With so few rows, that is a rough guide."] if n_rows < _FEW_ROWS else []


def _digits(value: float) -> str:
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e15 else f"{value:.4g}"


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
