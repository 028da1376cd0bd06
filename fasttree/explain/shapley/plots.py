"""Pictures of SHAP values: of all columns, of one row, and of one column."""

from typing import Any, NamedTuple

import numpy as np
from scipy.stats import rankdata

from fasttree.data.column import ColumnType
from fasttree.explain.colours import FAINT_INK, INK, LINE, class_colour
from fasttree.explain.outline import shortened
from fasttree.explain.shapley.explained_rows import ExplainedRows
from fasttree.model.conditions import display
from fasttree.runtime.plotting import BESIDE, LITERAL, literal_legend, require_pyplot

_LOWER, _HIGHER, _UNORDERED = class_colour(0), class_colour(1), "#b4b8bf"
_MOST_DOTS, _MOST_LEVELS, _MOST_OUTPUTS, _LONGEST_LABEL = 3000, 25, 10, 44
_DOTS: dict[str, Any] = {"s": 9, "linewidths": 0, "alpha": 0.75, "rasterized": True}


class Effects(NamedTuple):
    """The [row, column] SHAP values of one output."""

    values: np.ndarray
    base: float
    name: str
    rows: ExplainedRows

    @property
    def axis_label(self) -> str:
        return f"effect on {shortened(self.name, _LONGEST_LABEL)}"

    def column_name(self, j: int) -> str:
        return shortened(display(self.rows.schema.name(j)), _LONGEST_LABEL)

    def dots(self) -> np.ndarray:
        """The rows that are drawn, in an order in which no kind of them hides the others."""
        n_rows = len(self.values)
        return np.random.default_rng(0).choice(n_rows, min(n_rows, _MOST_DOTS), replace=False)


def plot_columns(effects: Effects, most: int, ax: Any) -> Any:
    """A swarm of the rows for each column, coloured by the rank of the row's own value."""
    columns, dots = _largest(abs(effects.values).mean(axis=0), most), effects.dots()
    ax = _with_lines(ax, list(map(effects.column_name, columns)), effects.axis_label)
    from matplotlib.colors import LinearSegmentedColormap

    colours = LinearSegmentedColormap.from_list("ranks", [_LOWER, "#aa5599", _HIGHER])
    style = {"cmap": colours.with_extremes(bad=_UNORDERED), "vmin": 0, "vmax": 1, **_DOTS}
    span = np.ptp(effects.values[np.ix_(dots, columns)])
    for line, j in enumerate(columns):
        values, ranks = effects.values[dots, j], np.full(len(dots), np.nan)
        if effects.rows.is_ordered(j):
            ranks = _ranks(effects.rows.numbers(j)[dots])
        heights = line + _swarm(values, span)
        drawn = ax.scatter(values, heights, c=ranks, plotnonfinite=True, **style)
    ax.axvline(0, color=LINE, linewidth=0.8, zorder=0)
    bar = ax.figure.colorbar(drawn, ax=ax, aspect=40, ticks=[0, 1])
    bar.set_ticklabels(["low", "high"])
    bar.set_label("value (grey: a level, or missing)", color=FAINT_INK, size="small")
    bar.outline.set_visible(False)
    return ax


def plot_outputs(outputs: list[Effects], most: int, ax: Any) -> Any:
    """A bar for each column, with a part for each output."""
    sizes = np.array([abs(effects.values).mean(axis=0) for effects in outputs])
    columns = _largest(sizes.sum(axis=0), most)
    ax = _with_lines(ax, list(map(outputs[0].column_name, columns)), "mean size of the effect")
    named = sorted(_largest(sizes.sum(axis=1), _MOST_OUTPUTS))
    lines, ends, bars = np.arange(len(columns)), np.zeros(len(columns)), []
    for k in named:
        bars.append(ax.barh(lines, sizes[k, columns], 0.7, ends, color=class_colour(k)))
        ends = ends + sizes[k, columns]
    names = [shortened(outputs[k].name, _LONGEST_LABEL) for k in named]
    if n_others := len(outputs) - len(named):
        bars.append(ax.barh(lines, sizes.sum(axis=0)[columns] - ends, 0.7, ends, color="#dcdee2"))
        names.append(f"{n_others} more")
    literal_legend(ax, bars, names, **BESIDE)
    return ax


def plot_row(effects: Effects, row: int, most: int, ax: Any) -> Any:
    """Steps from the base value, at the bottom, to the row's output, the largest at the top."""
    values, base = effects.values[row], effects.base
    columns = _largest(abs(values), most)
    labels, steps = [effects.rows.describe(j, row) for j in columns], values[columns]
    if len(others := np.delete(values, columns)):
        labels.append(f"{len(others):,} other column{'s' * (len(others) > 1)}")
        steps = np.append(steps, others.sum())
    ax = _with_lines(ax, labels, shortened(effects.name, _LONGEST_LABEL))
    ends, lines = base + np.cumsum(steps[::-1])[::-1], np.arange(len(steps))
    ax.use_sticky_edges = False
    bars = ax.barh(lines, steps, 0.7, ends - steps, color=np.where(steps > 0, _HIGHER, _LOWER))
    ax.bar_label(bars, [_number(step, "+") for step in steps], padding=3, size="small")
    ax.vlines(ends[1:], lines[1:] - 0.65, lines[1:] - 0.35, color=LINE, linewidth=0.8)
    ax.axvline(base, color=LINE, linewidth=0.8, linestyle=":", zorder=0)
    ax.margins(x=0.2)
    title = f"row {row}: {_number(ends[0])}, against {_number(base)} on average"
    ax.set_title(title, loc="left", size="medium")
    return ax


def plot_column(effects: Effects, j: int, ax: Any) -> Any:
    """Each row's effect against its value."""
    if effects.rows.has_levels(j):
        return _plot_levels(effects, j, ax)
    ax, dots, spec = _plain_axes(ax, 4.2), effects.dots(), effects.rows.schema.spec(j)
    numbers, values = effects.rows.numbers(j)[dots], effects.values[dots, j]
    is_known, name = np.isfinite(numbers), effects.column_name(j)
    known = numbers[is_known]
    if spec.type in (ColumnType.DATE, ColumnType.DATETIME):
        known = known.astype(np.int64).view(f"M8[{spec.unit}]")
        ax.tick_params(axis="x", labelrotation=30)
    elif spec.unit is not None:
        name += f" ({spec.unit})"
    ax.scatter(known, values[is_known], color=_LOWER, **_DOTS)
    if not is_known.all():  # at the left edge, where no value is
        label = "missing" if np.isnan(numbers[~is_known]).all() else "missing or infinite"
        edge = {"transform": ax.get_yaxis_transform(), "color": _HIGHER, "label": label}
        ax.plot(np.full((~is_known).sum(), 0.015), values[~is_known], "_", **edge)
        ax.legend()
    ax.axhline(0, color=LINE, linewidth=0.8, zorder=0)
    ax.set_xlabel(name, **LITERAL)
    ax.set_ylabel(effects.axis_label, **LITERAL)
    return ax


def _plot_levels(effects: Effects, j: int, ax: Any) -> Any:
    """A swarm for each of the commonest levels, in their order or else by their mean effects."""
    dots = effects.dots()
    values, shown = effects.values[dots, j], effects.rows.texts(j, dots)
    texts = ["(missing)" if text is None else display(text) for text in shown]
    names, firsts, levels, counts = np.unique(np.array(texts, object), True, True, True)
    means, kept = np.bincount(levels, values) / counts, _largest(counts, _MOST_LEVELS)
    order = effects.rows.numbers(j)[dots[firsts]] if effects.rows.is_ordered(j) else -means
    kept = kept[np.argsort(order[kept], kind="stable")]
    groups, labels = [levels == level for level in kept], names[kept].tolist()
    if n_others := len(names) - len(kept):
        groups.append(~np.isin(levels, kept))
        labels.append(f"({n_others:,} more)")
    ax = _with_lines(ax, labels, effects.axis_label)
    for line, own in enumerate(values[group] for group in groups):
        ax.scatter(own, line + _swarm(own, np.ptp(values)), color=_LOWER, **_DOTS)
        ax.vlines(own.mean(), line - 0.4, line + 0.4, color=INK, linewidth=1.2)
    ax.axvline(0, color=LINE, linewidth=0.8, zorder=0)
    ax.set_title(effects.column_name(j), loc="left", size="medium", **LITERAL)
    return ax


def _plain_axes(ax: Any, height: float) -> Any:
    if ax is None:
        ax = require_pyplot().subplots(figsize=(7.5, height), layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def _with_lines(ax: Any, labels: list[str], x_label: str) -> Any:
    """Axes with a line for each label, from the top."""
    ax = _plain_axes(ax, max(1.1 + 0.32 * len(labels), 3))
    labels = [shortened(label, _LONGEST_LABEL) for label in labels]
    ax.set_yticks(range(len(labels)), labels, **LITERAL)
    ax.set_ylim(len(labels) - 0.4, -0.6)
    ax.tick_params(axis="y", length=0)
    ax.spines["left"].set_visible(False)
    ax.set_xlabel(x_label, **LITERAL)
    return ax


def _largest(sizes: np.ndarray, most: int) -> np.ndarray:
    return np.argsort(-sizes, kind="stable")[:most]


def _ranks(numbers: np.ndarray) -> np.ndarray:
    """From 0 to 1, with NaN kept."""
    ranks = rankdata(numbers, nan_policy="omit")
    low, high = np.nanmin(ranks, initial=len(ranks)), np.nanmax(ranks, initial=1)
    return (ranks - low) / (high - low) if high > low else ranks * 0 + 0.5


def _swarm(values: np.ndarray, span: float) -> np.ndarray:
    """Offsets from a line, which are wider where the values crowd."""
    bins = ((values - values.min()) / (span or 1) * 100).astype(np.intp)
    counts = np.bincount(bins)
    widths = 0.4 * np.sqrt((counts[bins] - 1) / max(counts.max(), 20))
    return widths * np.random.default_rng(0).uniform(-1, 1, len(values))


def _number(value: float, sign: str = "") -> str:
    return f"{value:{sign},.0f}" if 1e3 <= abs(value) < 1e15 else f"{value:{sign}.3g}"
