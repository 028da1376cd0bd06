"""Time every public operation, on many sizes and shapes of data, beside its nearest peer."""

import argparse
import json
import sys
import warnings
from fnmatch import fnmatch
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import NamedTuple

from numba.core import event

from bench import machine
from bench.everything.operations import OPERATIONS, Case, Operation, Side
from bench.everything.shapes import BASE, SHAPES
from fasttree.cli.arguments import at_least
from fasttree.cli.contenders import FASTTREE, PEERS
from fasttree.cli.measure import timed
from fasttree.cli.tables import figure, markdown_table, ratio

_REPEAT_SECONDS = 0.05  # a call is repeated for this long
_LONG_SECONDS = 0.5  # a longer one is not, unless it may have been loading kernels
_CLEAR_LEAD, _LEAST_PATIENCE, _STEP, _FEWEST_ROWS = 2, 0.25, 3, 1_000


class Timing(NamedTuple):
    operation: str
    shape: str
    rows: int
    ours: float
    peer: float | None = None
    peer_rows: int | None = None  # fewer than `rows` where the peer was stopped

    @property
    def lead(self):
        return float("inf") if self.peer is None else self.peer / self.ours


def seconds(side: Side, case: Case) -> float:
    """The best of some calls, each prepared anew."""
    call = side(case)
    with event.install_recorder("numba:compiler_lock") as compiling:
        best = timed(call)[1]
    if best > _LONG_SECONDS and not compiling.buffer and case.rows >= _FEWEST_ROWS:
        return best
    deadline = perf_counter() + _REPEAT_SECONDS
    while True:
        best = min(best, timed(side(case))[1])
        if perf_counter() > deadline:
            return best


def time_peer(operation: Operation, case: Case, ours: float) -> tuple[float, int]:
    """A slow peer gets ever more rows, until it has them all or has clearly lost."""
    sizes = [case.rows]
    while operation.has_slow_peer and sizes[-1] >= _STEP * _FEWEST_ROWS:
        sizes.append(sizes[-1] // _STEP)
    for rows in sizes[:0:-1]:
        spent = timed(operation.peer(case.with_rows(rows)))[1]
        if spent > max(_CLEAR_LEAD * ours, _LEAST_PATIENCE):
            return spent, rows
    return seconds(operation.peer, case), case.rows


def is_default(name: str, shape: str, rows: int) -> bool:
    """Operations vary on the first shape, and shapes under the main operations."""
    operation = OPERATIONS[name]
    if (name, shape) == ("grid-search", "iris"):
        return True
    return rows <= (operation.most_rows if shape == BASE else operation.most_varied_rows)


def plan(options: argparse.Namespace):
    """Each table, with the operations to time on it."""
    names = _matching(OPERATIONS, options.operations)
    for shape in _matching(SHAPES, options.shapes):
        sizes = SHAPES[shape].sizes
        for rows in options.rows if options.rows and len(sizes) > 1 else sizes:
            is_named = options.operations and options.shapes and options.rows
            if chosen := [name for name in names if is_named or is_default(name, shape, rows)]:
                yield shape, rows, chosen


def _matching(names, patterns):
    for pattern in patterns or ():
        if not any(fnmatch(name, pattern) for name in names):
            raise SystemExit(f"{pattern!r} is none of {', '.join(names)}")
    return [name for name in names if any(fnmatch(name, p) for p in patterns or ["*"])]


def measure(options: argparse.Namespace, folder: Path):
    path = options.peer_times or folder / "peer-times.json"
    known = json.loads(path.read_text()) if path.exists() else {}
    for shape, rows, names in plan(options):
        case = Case(shape, rows, folder)
        for name in names:
            operation, key = OPERATIONS[name], f"{name} {shape} {rows}"
            try:
                ours = seconds(operation.ours, case)
            except MemoryError as refusal:
                print(key, refusal, sep="\t", file=sys.stderr)
                continue
            if operation.peer and key not in known:
                known[key] = time_peer(operation, case, ours)
                path.write_text(json.dumps(known, indent=0))
            timing = Timing(name, shape, rows, ours, *known.get(key, ()))
            print(*_cells(timing), sep="\t", file=sys.stderr)
            yield timing


def _cells(timing: Timing) -> list[str]:
    peer = lead = ""
    if timing.peer is not None:
        over = "over " if timing.peer_rows < timing.rows else ""
        peer, lead = over + figure(1e3 * timing.peer), over + ratio(timing.lead)
    names = [timing.operation, timing.shape, f"{timing.rows:,}"]
    return [*names, figure(1e3 * timing.ours), peer, lead]


def table(timings: list[Timing]) -> str:
    """The worst ratios come first. Growth is in the time per row, since the size before."""
    lines, before = {}, {}
    for timing in timings:
        last = before.get(timing[:2])
        growth = ratio(timing.ours / timing.rows / (last.ours / last.rows)) if last else ""
        lines[timing], before[timing[:2]] = [*_cells(timing), growth], timing
    header = ["operation", "data", "rows", "fasttree, ms", "peer, ms", "ratio", "growth"]
    return markdown_table(header, [lines[t] for t in sorted(timings, key=lambda t: t.lead)])


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m bench.everything",
        description=__doc__,
        epilog="Each choice narrows the default run. With all three, every combination is timed; "
        f"but commands, views and information are written for the shape {BASE}.",
    )
    parser.add_argument("--operations", nargs="+", help=f"patterns for {', '.join(OPERATIONS)}")
    parser.add_argument("--shapes", nargs="+", help=f"patterns for {', '.join(SHAPES)}")
    parser.add_argument("--rows", nargs="+", type=at_least(100), help="in place of the usual sizes")
    parser.add_argument("--peer-times", type=Path, help="a JSON file that keeps them between runs")
    options = parser.parse_args()
    warnings.simplefilter("ignore", UserWarning)  # about tables too small for their classes
    with TemporaryDirectory() as folder:
        timings = list(measure(options, Path(folder)))
    peers = [peer for peer in PEERS if peer.module in ("sklearn", "lightgbm")]
    print(machine.describe([FASTTREE, *peers]), table(timings), sep="\n\n")


if __name__ == "__main__":
    main()
