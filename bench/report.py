"""Run the benchmarks, and write docs/performance.md, and the README's table and chart.

    python -m bench.report                      every section, and then the pages
    python -m bench.report SECTION [options]    measure one section, and keep its figures
    python -m bench.report write                write the pages from the figures that were kept

A race keeps each row until that job and set are run again, so sets can be given different peers in
separate runs. The other sections pass their options on to their scripts. A section without kept
figures stays on the page as it is. A run with --rows is only printed.
"""

import argparse
import json
import re
import subprocess
import sys
from pathlib import Path

from bench import chart, machine, trials
from bench.report_tables import headline, race_text, read_ratios
from fasttree.cli.arguments import at_least
from fasttree.cli.race import REPEATS

ROOT = Path(__file__).parents[1]
FIGURES = ROOT / ".benchmarks" / "report"
RACES = {
    "classify": trials.TreeRace(False, ["tree10", "tree", "forest", "forest8"]),
    "regress": trials.TreeRace(True, ["tree10", "tree", "forest", "absolute10"]),
    "matched": trials.BoostingRace("matched"),
    "default": trials.BoostingRace("default"),
}
# The script in bench/ with its arguments, and the modules of its peers.
SCRIPTS = {
    "shap": ("explanations", "shap xgboost"),
    "networks": ("networks", "pgmpy pybnesian pyagrum"),
    "request": ("serving", "pandas"),
    "first-use": ("limits cold-start warm-start", "sklearn"),
    "dask": ("dask_fit", "dask xgboost"),
    "dask-memory": ("dask_memory", "dask"),
    "one-row": ("limits one-row-tree one-row-forest", "sklearn sklearnex ydf"),
    "scale": ("limits threads-tree threads-forest scale memory", ""),
    "information": ("limits information", "sklearn"),
    "c45": ("c45 --repeats 1 --limit 45", ""),
    "optimal": ("optimal", "pycontree"),
    "optimal-limit": ("optimal limit --time-limit 2", ""),
    "pruning": ("pruning time", ""),
    "neighbors": ("neighbors", "sklearn"),
    "joint": ("joint", "pandas"),
    "saving": ("saving", "sklearn"),
    "csv": ("cli_fit", "pandas sklearn"),
}


def measure_race(section, options):
    race = RACES[section]
    args = _race_arguments(section, options)
    modules = [race.peers()[name] for name in args.peers]
    stamp = _stamp(modules) | {"repeats": args.repeats}
    rows = {} if args.rows else _kept(section) or {}
    for job, name, results in trials.run(race, args):
        rows.setdefault(job, {})[name] = {"stamp": stamp, "results": results}
        if not args.rows:  # Kept as it goes, so that an interrupted run loses little.
            _keep(section, rows)
    return rows


def _race_arguments(section, options):
    race, parser = RACES[section], argparse.ArgumentParser(f"python -m bench.report {section}")
    choices = {"--sets": race.set_names(), "--jobs": race.jobs, "--peers": list(race.peers())}
    for option, names in choices.items():
        parser.add_argument(option, nargs="+", choices=names, default=names, help="default: all")
    parser.add_argument("--limit", type=at_least(1), default=300, help="seconds for a peer's fit")
    parser.add_argument("--repeats", type=at_least(1), default=REPEATS)
    parser.add_argument("--rows", type=at_least(1), help="fit at most this many, for a quick look")
    return parser.parse_args(options)


def measure_script(section, options):
    script, modules = SCRIPTS[section]
    stamp = _stamp(modules.split())
    output = _output(sys.executable, "-m", *f"bench.{script}".split(), *options)
    tables = "\n".join(re.findall(r"(?:^\|.*\n)+", output + "\n", re.MULTILINE))
    if not tables:
        raise SystemExit(output)
    figures = {"stamp": stamp, "options": options, "tables": tables.strip()}
    if not any(option.startswith("--rows") for option in options):
        _keep(section, figures)
    return figures


def section_text(section, figures):
    if section in RACES:
        stamps = [row["stamp"] for rows in figures.values() for row in rows.values()]
        by_job = {
            job: {k: row["results"] for k, row in own.items()} for job, own in figures.items()
        }
        repeats = " or ".join(sorted({str(stamp["repeats"]) for stamp in stamps}))
        note = _note([section], stamps) + f" Times are the best of {repeats}."
        return f"{note}\n\n{race_text(section, by_job)}"
    return f"{_note([section, *figures['options']], [figures['stamp']])}\n\n{figures['tables']}"


def _note(arguments, stamps):
    commits, machines = (
        " and ".join(sorted({stamp[key] for stamp in stamps})) for key in ("commit", "machine")
    )
    versions = sorted({version for stamp in stamps for version in stamp["versions"]})
    command = " ".join(["python -m bench.report", *arguments])
    return f"`{command}`, at commit {commits}. {machines}, {', '.join(versions)}."


def _stamp(modules):
    commit = _output("git", "rev-parse", "--short", "HEAD")
    if _output("git", "status", "--porcelain", "fasttree", "kernels"):
        commit += " with changes"
    versions = machine.versions(["numba", *modules])
    return {"commit": commit, "machine": machine.platform_name(), "versions": versions}


def _output(*command):
    return subprocess.check_output(command, cwd=ROOT, text=True).strip()


def _kept(section):
    path = FIGURES / f"{section}.json"
    return json.loads(path.read_text()) if path.exists() else None


def _keep(section, figures):
    FIGURES.mkdir(parents=True, exist_ok=True)
    (FIGURES / f"{section}.json").write_text(json.dumps(figures, indent=1))


def between_markers(page, name, text):
    opening, closing = f"<!-- {name} -->\n", f"<!-- /{name} -->"
    start, end = page.index(opening) + len(opening), page.index(closing)
    return f"{page[:start]}\n{text}\n\n{page[end:]}"


def summaries(page):
    """The README and its chart, as they follow from the page."""
    ratios, readme = read_ratios(page), (ROOT / "README.md").read_text(encoding="utf-8")
    return {
        "README.md": between_markers(readme, "headline", headline(ratios)),
        "docs/race.svg": chart.draw(ratios),
    }


def write():
    page = (ROOT / "docs/performance.md").read_text(encoding="utf-8")
    for section in (*RACES, *SCRIPTS):
        if figures := _kept(section):
            page = between_markers(page, section, section_text(section, figures))
    for path, text in {"docs/performance.md": page, **summaries(page)}.items():
        (ROOT / path).write_text(text, encoding="utf-8")


def main():
    parser = argparse.ArgumentParser(
        "python -m bench.report", description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("section", nargs="?", choices=[*RACES, *SCRIPTS, "write"])
    parser.add_argument("options", nargs=argparse.REMAINDER, help="see SECTION --help")
    args = parser.parse_args()
    for section in (*RACES, *SCRIPTS):
        if args.section in (section, None):
            measure = measure_race if section in RACES else measure_script
            if figures := measure(section, args.options):
                print(section_text(section, figures), end="\n\n", flush=True)
    if args.section in ("write", None):
        write()


if __name__ == "__main__":
    main()
