"""The README's chart: a row for each model, with a dot for each data set."""

import math
from html import escape

from bench.report_tables import number

# Mid tones, since the page behind them may be white or black.
INK, WIN, LOSS = "#768390", "#2f81f7", "#e5484d"
LEFT, TOP, PANEL, GAP, ROW = 270, 62, 260, 50, 24  # pixels


def draw(ratios):
    """`ratios` is what `read_ratios` gives."""
    heights = {name: TOP + ROW * i for i, name in enumerate(ratios)}
    width, height = LEFT + 2 * (PANEL + GAP), TOP + ROW * len(ratios) + 16
    legend = (
        "Times faster than the fastest peer, or the one named. A dot is a data set, and the bar"
    )
    parts = [_text(4, 14, f"{legend} their geometric mean. Left of 1x is a loss.", "start")]
    parts += [_text(LEFT - 12, y + 4, name, "end") for name, y in heights.items()]
    for i, stage in enumerate(("fit", "predict")):
        rows = {heights[name]: list(map(number, own[stage])) for name, own in ratios.items()}
        parts += _panel(LEFT + i * (PANEL + GAP), stage, rows)
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="12" fill="{INK}">'
    )
    return "\n".join([opening, *parts, "</svg>\n"])


def _panel(left, title, rows):
    values = [ratio for own in rows.values() for ratio in own]
    # In powers of two, and always with room for a loss.
    low, high = math.floor(math.log2(min([0.5, *values]))), math.ceil(math.log2(max([2, *values])))
    top, bottom = TOP - 14, max(rows) + 14

    def place(ratio):
        return round(left + PANEL * (math.log2(ratio) - low) / (high - low), 1)

    yield _text(left + PANEL / 2, top - 8, title, "middle", True)
    yield f'<path d="M{left} {top}H{place(1)}V{bottom}H{left}z" fill="{LOSS}" opacity=".12"/>'
    for power in range(low, high + 1):
        yield _line(f"M{place(2**power)} {top}V{bottom}", 0.25 if power else 1)
        if high - low < 8 or power % 2 == 0:
            yield _text(place(2**power), bottom + 15, f"{2**power:g}x", "middle")
    for y, own in rows.items():
        yield _line(f"M{left} {y}h{PANEL}", 0.15)
        for ratio in own[:-1]:
            paint = f'fill="{LOSS if ratio < 1 else WIN}" opacity=".6"'
            yield f'<circle cx="{place(ratio)}" cy="{y}" r="4" {paint}/>'
        if own:
            yield f'<path d="M{place(own[-1])} {y - 9}v18" stroke="#d97706" stroke-width="3"/>'


def _line(path, opacity):
    return f'<path d="{path}" stroke="{INK}" opacity="{opacity}"/>'


def _text(x, y, words, anchor, is_bold=False):
    weight = ' font-weight="bold"' if is_bold else ""
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}"{weight}>{escape(words)}</text>'
