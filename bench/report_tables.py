"""A race's figures as Markdown, and the ratios read back from the page for the README."""

import re
from collections import defaultdict
from statistics import geometric_mean

from bench.converters import CONVERTERS
from fasttree.cli.tables import figure, markdown_table, ratio

MEAN = "geometric mean"
TITLES = {
    "classify": {
        "tree10": "Tree of depth 10",
        "tree": "Tree of full depth",
        "forest": "Forest of 50",
        "forest8": "Forest of 50, depth 8",
    },
    "regress": {
        "tree10": "Regression tree of depth 10",
        "tree": "Regression tree of full depth",
        "forest": "Regression forest of 50",
        "absolute10": "Absolute-error tree of depth 10",
    },
    "matched": {"matched": "Boosting at matched settings"},
    "default": {"default": "Boosting by default, against CatBoost"},
}
_NAMES = {"lightgbm": "LightGBM", "xgboost": "XGBoost", "catboost": "CatBoost"}
_NAMES["lightgbm-quantised"] = "LightGBM quantised"
_SCALES = {"fit": 1, "predict": 1000}


def race_text(section, by_job):
    """`by_job` is {job: {set: {library: figures}}}."""
    parts = []
    for job, title in TITLES[section].items():
        if by_set := by_job.get(job):
            by_set = {
                name: {_NAMES.get(library, library): own for library, own in results.items()}
                for name, results in sorted(by_set.items())
            }
            parts += [f"### {title}", _table(section, by_set), _field(by_set)]
    return "\n\n".join(parts)


def _table(section, by_set):
    rows = {name: _cells(section, results) for name, results in by_set.items()}
    header = list(next(iter(rows.values())))
    means = [_mean([row[heading] for row in rows.values()], heading) for heading in header]
    body = [
        [name, *(_text(cell, heading) for heading, cell in row.items())]
        for name, row in rows.items()
    ]
    return markdown_table(["set", *header], [*body, [MEAN, *means]])


class _AtLeast(float):
    """A ratio to a peer that was stopped."""


def _cells(section, results):
    ours = results["fasttree"]
    rivals = {
        name: own
        for name, own in results.items()
        if (name == "CatBoost" if section == "default" else name != "fasttree")
    }
    cells = _stage("fit", "s", ours, rivals) | _stage("predict", "ms", ours, rivals)
    if section in ("classify", "regress"):
        metric = "accuracy" if section == "classify" else "R²"
        scores = [own["score"] for own in rivals.values() if "score" in own]
        cells["scikit-learn's fit, s"] = _fit_time(results.get("scikit-learn", {}))
        cells[metric] = f"{ours['score']:.3f}"
        cells["best peer's"] = f"{max(scores):.3f}" if scores else ""
        return cells
    cells["loss"] = f"{ours['score']:.4g}"
    for name in ["LightGBM"] if section == "matched" else ["CatBoost", "LightGBM", "XGBoost"]:
        theirs = results.get(name, {})
        cells[f"loss / {name}'s"] = ours["score"] / theirs["score"] if "score" in theirs else ""
        if section == "default" and name != "CatBoost":
            cells[f"{name}'s fit, s"] = _fit_time(theirs)
    return cells


def _stage(stage, unit, ours, rivals):
    times = {name: own[stage] for name, own in rivals.items() if stage in own}
    stopped = [name for name, own in rivals.items() if "over" in own and name not in CONVERTERS]
    peer = times_faster = ""
    if times:
        fastest = min(times, key=times.get)
        peer = f"{figure(_SCALES[stage] * times[fastest])} {fastest}"
        times_faster = times[fastest] / ours[stage]
    elif stopped and stage == "fit":
        limit = rivals[stopped[0]]["over"]
        peer, times_faster = f"over {limit}", _AtLeast(limit / ours[stage])
    return {
        f"{stage}, {unit}": figure(_SCALES[stage] * ours[stage]),
        f"peer, {unit}": peer,
        f"{stage} ratio": times_faster,
    }


def _fit_time(own):
    return f"over {own['over']}" if "over" in own else figure(own["fit"]) if "fit" in own else ""


def _text(cell, heading):
    if isinstance(cell, str):
        return cell
    if heading.startswith("loss"):
        return f"{cell:.3f}"
    return "over " * isinstance(cell, _AtLeast) + ratio(cell)


def _mean(cells, heading):
    ratios = [cell for cell in cells if not isinstance(cell, str)]
    kind = _AtLeast if any(isinstance(cell, _AtLeast) for cell in ratios) else float
    return _text(kind(geometric_mean(ratios)), heading) if ratios else ""


def _field(by_set):
    """Which peers were raced on which sets, and which were stopped."""
    entered, stopped, failed = (defaultdict(list) for _ in range(3))
    for name, results in by_set.items():
        for peer in sorted(results.keys() - {"fasttree"}):
            entered[peer].append(name)
            if "over" in results[peer]:
                stopped[peer].append(f"{name} ({results[peer]['over']} s)")
            elif "failed" in results[peer]:
                failed[peer].append(name)
    by_place = defaultdict(list)
    for peer, names in entered.items():
        others = [name for name in by_set if name not in names]
        place = f"all but {', '.join(others)}" if len(others) < len(names) else ", ".join(names)
        by_place[place if others else "every set"].append(peer)
    raced = "; ".join(f"{', '.join(peers)} on {place}" for place, peers in by_place.items())
    return f"Raced: {raced}." + "".join(
        f" {peer} {fate} on {', '.join(names)}."
        for fate, by_peer in {"was stopped": stopped, "failed": failed}.items()
        for peer, names in by_peer.items()
    )


def read_ratios(page):
    """{model: {stage: its cells, with the geometric mean last}}, from docs/performance.md."""
    titles = {title for own in TITLES.values() for title in own.values()}
    found = {}
    for title, table in re.findall(r"^#+ (.*)\n(?:(?![#|]).*\n)*((?:\|.*\n)+)", page, re.MULTILINE):
        header, _, *rows = (
            [cell.strip() for cell in line.strip("|").split("|")] for line in table.splitlines()
        )
        columns = {
            heading: [cell for cell in cells if cell]
            for heading, *cells in zip(header, *rows, strict=True)
        }
        if title in titles:
            found[title] = {stage: columns[f"{stage} ratio"] for stage in _SCALES}
            if theirs := columns.get("LightGBM's fit, s"):
                own = [
                    number(a) / number(b) for a, b in zip(theirs, columns["fit, s"], strict=True)
                ]
                cells = list(map(ratio, [*own, geometric_mean(own)]))
                found[title.replace("CatBoost", "LightGBM")] = {"fit": cells, "predict": []}
        elif title == "SHAP values":
            for peer, name in [("shap", "the shap package"), ("XGBoost", "XGBoost")]:
                found[f"SHAP values, against {name}"] = {"fit": [], "predict": columns[peer]}
    return found


def number(cell):
    return float(cell.removeprefix("over ").removesuffix("x"))


def headline(ratios):
    def cells(own):
        return [own[-1], min(own[:-1], key=number)] if own else ["", ""]

    rows = [[name, *cells(own["fit"]), *cells(own["predict"])] for name, own in ratios.items()]
    return markdown_table(["model", "fit", "worst set", "predict", "worst set"], rows)
