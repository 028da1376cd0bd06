"""The decision surface of a model of two columns."""

from typing import Any, NamedTuple

import narwhals as nw
import numpy as np
from sklearn.base import is_regressor

from fasttree.data import Schema, Table, encode_labels, read_training_table, require_paired
from fasttree.data.column import ColumnType
from fasttree.data.key_spaces import key_spaces, key_values
from fasttree.data.targets import read_targets
from fasttree.explain.colours import class_colour, class_tint
from fasttree.explain.outline import class_name, shortened
from fasttree.runtime import parameters
from fasttree.runtime.plotting import BESIDE, LITERAL, literal_legend, new_axes, require_pyplot
from fasttree_kernels.data.columns import MISSING

_MAX_POINTS = 5000
_MAX_LEVEL_TICKS, _TIME_TICKS, _LONGEST_TICK = 20, 5, 36


class _Axis(NamedTuple):
    points: np.ndarray  # each row's place; NaN where it cannot be drawn
    grid: np.ndarray  # the places at which the model is asked
    examples: np.ndarray | None  # a row that has each of those values, unless they are numbers
    ticks: dict[float, str]


def plot_regions(
    model: Any, X: Any, y: Any = None, *, ax: Any = None, resolution: int = 300
) -> Any:
    """Colour the plane by the class or number that a model predicts, and draw the rows on it.

    Parameters
    ----------
    model : a fitted classifier or regressor of two columns
        From any library; only its `predict` is needed.
    X : array or table of two columns
        Numbers, times or categories. They set the axes' ranges. Rows with a missing or infinite
        value are not drawn, and of more than 5,000 rows, a sample is.
    y : labels, numbers or None
        They colour the rows.
    ax : matplotlib Axes or None
        None makes a new figure.
    resolution : int
        The most values at which the model is asked along each axis.

    Returns
    -------
    The Axes.
    """
    require_pyplot()
    parameters.count("resolution", resolution, least=2)
    require_paired(X, y=y)
    schema, table = read_training_table(X)
    if schema.n_columns != 2:
        raise ValueError(f"plot_regions needs X and a model of 2 columns, not {schema.n_columns}.")
    axes = [_axis(schema, table, j, resolution, _has_levels(model, schema, j)) for j in range(2)]
    predicted = model.predict(_grid_like(X, axes))
    answers = [(predicted, len(predicted)), (y, table.n_rows)]
    if hasattr(model, "__sklearn_tags__") and is_regressor(model):
        ax = _draw_numbers(ax, axes, *(_one_output(*pair) for pair in answers))
    else:
        ax = _draw_classes(ax, axes, *_numbered(model, answers))
    for j, side in enumerate((ax.xaxis, ax.yaxis)):
        side.set_label_text(schema.name(j), **LITERAL)
        if ticks := axes[j].ticks:
            slant = {} if j else {"rotation": 30, "ha": "right", "rotation_mode": "anchor"}
            side.set_ticks(list(ticks), list(ticks.values()), **slant, **LITERAL)
    return ax


def _has_levels(model: Any, schema: Schema, j: int) -> bool:
    """Whether a column has no values between those in X. A model may take numbers as levels."""
    if (is_categorical := getattr(model, "is_categorical_", None)) is not None:
        names = list(getattr(model, "feature_names_in_", ()))
        place = names.index(schema.name(j)) if schema.name(j) in names else j
        if len(is_categorical) == 2 and is_categorical[place]:
            return True
    return schema.levels(j) is not None or schema.type(j) is ColumnType.BOOLEAN


def _axis(schema: Schema, table: Table, j: int, resolution: int, has_levels: bool) -> _Axis:
    keys = table.column_keys(j, np.arange(table.n_rows))
    values = key_values(keys, key_spaces(table.columns)[j])
    known = np.flatnonzero((keys != MISSING) & np.isfinite(values))
    if not len(known):
        raise ValueError(f"Column {schema.name(j)!r} has no finite value to draw.")
    points = np.full(table.n_rows, np.nan)
    points[known] = values[known]
    if schema.type(j) is ColumnType.NUMBER and not has_levels:
        low, high = points[known].min(), points[known].max()
        margin = (high / 20 - low / 20) or max(abs(low) / 20, 0.5)
        return _Axis(points, np.linspace(low - margin, high + margin, resolution), None, {})
    distinct, firsts, ranks = np.unique(values[known], return_index=True, return_inverse=True)
    places = np.arange(len(distinct)) if has_levels else distinct.astype(np.float64)
    jitter = np.random.default_rng(j).uniform(-0.3, 0.3, len(known)) if has_levels else 0
    points[known] = places[ranks] + jitter
    ticks = {
        float(places[i]): shortened(schema.format_threshold(j, distinct[i].item()), _LONGEST_TICK)
        for i in _spread_out(places, _MAX_LEVEL_TICKS if has_levels else _TIME_TICKS)
    }
    asked = _spread_out(places, resolution)
    return _Axis(points, places[asked], known[firsts[asked]], ticks)


def _spread_out(places: np.ndarray, most: int) -> np.ndarray:
    """The positions of some of the ascending places, about evenly apart."""
    if len(places) <= most:
        return np.arange(len(places))
    return np.unique(np.searchsorted(places, np.linspace(places[0], places[-1], most)))


def _grid_like(X: Any, axes: list[_Axis]) -> Any:
    """Every pair of the axes' values, in X's kind of container and with its dtypes."""
    meshes = np.meshgrid(*(axis.grid if axis.examples is None else axis.examples for axis in axes))
    parts = [(mesh.ravel(), axis.examples is None) for mesh, axis in zip(meshes, axes, strict=True)]
    frame = nw.from_native(X, eager_only=True, pass_through=True)
    if not isinstance(frame, nw.DataFrame):
        if all(is_number for _, is_number in parts):
            return np.column_stack([part for part, _ in parts])
        array = X.toarray() if hasattr(X, "toarray") else X
        array = array if isinstance(array, np.ndarray) else np.array(array, object)
        values = [p if is_number else array[p, j] for j, (p, is_number) in enumerate(parts)]
        return np.column_stack(values)
    backend = nw.get_native_namespace(frame)
    columns = {
        name: nw.new_series(name, part, backend=backend)
        if is_number
        else nw.maybe_reset_index(frame.get_column(name)[part])
        for name, (part, is_number) in zip(frame.columns, parts, strict=True)
    }
    natives = {name: series.to_native() for name, series in columns.items()}
    return nw.from_dict(natives, backend=backend).to_native()


def _numbered(model: Any, labelled: list[tuple[Any, int]]) -> tuple[list[Any], list[np.ndarray]]:
    """The model's classes and then any others, and each (labels, rows) as positions among them."""
    own = np.asarray(getattr(model, "classes_", [])).tolist()
    number_of, numbered = {label: number for number, label in enumerate(own)}, []
    for labels, n_rows in labelled:
        if labels is None:
            numbered.append(np.zeros(0, np.intp))
            continue
        classes, codes = encode_labels(labels, n_rows)
        numbers = [number_of.setdefault(label, len(number_of)) for label in classes.tolist()]
        numbered.append(np.array(numbers)[codes])
    return list(number_of), numbered


def _edges(grid: np.ndarray) -> np.ndarray:
    """Of the cells around ascending places."""
    half_step = (grid[-1] - grid[0]) / (len(grid) - 1) / 2 if len(grid) > 1 else 0.5
    between = grid[:-1] / 2 + grid[1:] / 2
    return np.concatenate([[grid[0] - half_step], between, [grid[-1] + half_step]])


def _one_output(y: Any, n_rows: int) -> np.ndarray:
    values = np.zeros((1, 0)) if y is None else read_targets(y, n_rows).values
    if len(values) > 1:
        raise ValueError(f"plot_regions draws one output, not {len(values)}.")
    return values[0]


def _draw_classes(ax: Any, axes: list[_Axis], classes: list[Any], numbered: list[Any]) -> Any:
    from matplotlib.colors import ListedColormap, NoNorm
    from matplotlib.patches import Patch

    ax, (surface, labels) = new_axes() if ax is None else ax, numbered
    tints = ListedColormap(list(map(class_tint, range(len(classes)))))
    colours = ListedColormap(list(map(class_colour, range(len(classes)))))
    _draw_surface(ax, axes, surface, cmap=tints, norm=NoNorm())
    _draw_rows(ax, axes, labels, colours)
    shown = np.flatnonzero(np.bincount(np.append(surface, labels))).tolist()
    handles = [Patch(facecolor=class_colour(number)) for number in shown]
    names = [class_name(classes[number]) for number in shown]
    literal_legend(ax, handles, names, ncols=1 + len(shown) // 20, **BESIDE)
    return ax


def _draw_numbers(ax: Any, axes: list[_Axis], surface: np.ndarray, targets: np.ndarray) -> Any:
    """The rows are on the surface's scale, so that those that it misses stand out."""
    ax, both = new_axes() if ax is None else ax, np.append(surface, targets)
    mesh = _draw_surface(ax, axes, surface, cmap="viridis", vmin=both.min(), vmax=both.max())
    ax.figure.colorbar(mesh, ax=ax, label="prediction")
    _draw_rows(ax, axes, targets, mesh.to_rgba)
    return ax


def _draw_surface(ax: Any, axes: list[_Axis], surface: np.ndarray, **colouring: Any) -> Any:
    cells = surface.reshape(len(axes[1].grid), len(axes[0].grid))
    edges = [_edges(axis.grid) for axis in axes]
    return ax.pcolormesh(*edges, cells, rasterized=True, **colouring)


def _draw_rows(ax: Any, axes: list[_Axis], y: np.ndarray, colours_of: Any) -> None:
    """They are grey if `y` is empty."""
    rows = np.flatnonzero(~np.isnan(axes[0].points) & ~np.isnan(axes[1].points))
    rows = np.random.default_rng(0).permutation(rows)[:_MAX_POINTS]
    colours, size = colours_of(y[rows]) if len(y) else "grey", 22 if len(rows) < 500 else 8
    xs, ys = (axis.points[rows] for axis in axes)
    ax.scatter(xs, ys, size, colours, edgecolors="white", linewidths=0.3)
