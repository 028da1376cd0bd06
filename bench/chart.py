"""Draw docs/race.svg from the race's tables in docs/performance.md."""

import math
import re
from collections import defaultdict
from html import escape
from pathlib import Path

DOCS = Path(__file__).parents[1] / "docs"
TITLES = {"tree10": "tree of depth 10", "tree": "tree of full depth", "forest": "forest of 50"}
MEAN = "geometric mean"

# Mid tones, since the page behind them may be white or black.
INK, LOSS = "#768390", "#e5484d"
COLOURS = {"fit": "#2f81f7", "predict": "#d97706"}
LEFT, TOP, PANEL, GAP, ROW = 160, 58, 180, 38, 19  # pixels


def read_ratios(page):
    """{job: {set: {stage: ratio}}}."""
    ratios = defaultdict(lambda: defaultdict(dict))
    for job, stage, table in re.findall(r"### (\w+): seconds to (\w+).*\n\n((?:\|.*\n)+)", page):
        for line in table.splitlines()[2:]:
            name, *_, ratio = (cell.strip() for cell in line.strip("|").split("|"))
            ratios[job][name][stage] = float(ratio.removesuffix("x").replace(",", ""))
    return ratios


def draw(ratios):
    names = [*sorted({name for sets in ratios.values() for name in sets} - {MEAN}), MEAN]
    heights = {name: TOP + ROW * i + 6 * (name == MEAN) for i, name in enumerate(names)}
    values = [r for sets in ratios.values() for stages in sets.values() for r in stages.values()]
    # In powers of two, and always with room for a loss.
    span = math.floor(math.log2(min(0.5, *values))), math.ceil(math.log2(max(2, *values)))
    width, height = LEFT + len(ratios) * (PANEL + GAP), heights[MEAN] + 36
    parts = [_text(4, 14, "Times faster than the fastest peer. Left of 1x is a loss.", "start")]
    for stage, x in zip(COLOURS, (width - 140, width - 90), strict=True):
        parts += [_mark(stage, x, 10), _text(x + 10, 14, stage, "start")]
    parts += [_text(LEFT - 12, y + 4, name, "end", name == MEAN) for name, y in heights.items()]
    for i, (job, sets) in enumerate(ratios.items()):
        parts += _panel(LEFT + i * (PANEL + GAP), TITLES.get(job, job), sets, heights, span)
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="12" fill="{INK}">'
    )
    return "\n".join([opening, *parts, "</svg>\n"])


def _panel(left, title, sets, heights, span):
    low, high = span
    top, bottom = TOP - 12, heights[MEAN] + 12

    def place(ratio):
        return round(left + PANEL * (math.log2(ratio) - low) / (high - low), 1)

    yield _text(left + PANEL / 2, top - 8, title, "middle", True)
    yield f'<path d="M{left} {top}H{place(1)}V{bottom}H{left}z" fill="{LOSS}" opacity=".12"/>'
    for tick in (2**power for power in range(low, high + 1)):
        yield _line(f"M{place(tick)} {top}V{bottom}", 1 if tick == 1 else 0.25)
        yield _text(place(tick), bottom + 15, f"{tick:g}x", "middle")
    for name, stages in sets.items():
        yield _line(f"M{left} {heights[name]}h{PANEL}", 0.15)
        yield from (_mark(stage, place(ratio), heights[name]) for stage, ratio in stages.items())


def _mark(stage, x, y):
    """The shapes differ too, and a ring leaves a dot under it in sight."""
    if stage == "fit":
        return f'<circle cx="{x}" cy="{y}" r="4" fill="{COLOURS[stage]}"/>'
    paint = f'fill="none" stroke="{COLOURS[stage]}" stroke-width="2"'
    return f'<circle cx="{x}" cy="{y}" r="4" {paint}/>'


def _line(path, opacity):
    return f'<path d="{path}" stroke="{INK}" opacity="{opacity}"/>'


def _text(x, y, words, anchor, is_bold=False):
    weight = ' font-weight="bold"' if is_bold else ""
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}"{weight}>{escape(words)}</text>'


def current_chart():
    return draw(read_ratios((DOCS / "performance.md").read_text(encoding="utf-8")))


if __name__ == "__main__":
    (DOCS / "race.svg").write_text(current_chart(), encoding="utf-8")
