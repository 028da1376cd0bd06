"""Run the benchmarks, and write docs/performance.md, and the README's table and chart.

    python -m bench.report [--minutes N]        every section in order of worth, and then the pages
    python -m bench.report SECTION [options]    measure one section
    python -m bench.report write [--partial]    write the pages from the figures that were kept

Figures are kept as they come, in .benchmarks/report/COMMIT/, where COMMIT is the last one that
changed the library. What is kept is not measured again; delete a section's file for that. A run
with --rows, with options for a section's script, or on uncommitted changes is only printed.
"""

import argparse
import json
import re
import signal
import subprocess
import sys
from functools import cache
from pathlib import Path
from time import monotonic

from bench import chart, machine, trials
from bench.report_tables import headline, race_text, read_ratios
from fasttree.cli.arguments import at_least
from fasttree.cli.race import REPEATS

ROOT = Path(__file__).parents[1]
LIBRARY = ["fasttree", "kernels"]
RACES = {
    "classify": trials.TreeRace(False, ["tree10", "tree", "forest8", "forest"]),
    "regress": trials.TreeRace(True, ["tree10", "tree", "forest", "absolute10"]),
    "matched": trials.BoostingRace("matched"),
    "default": trials.BoostingRace("default"),
}
# The script in bench/ with its arguments, and the modules of its peers.
SCRIPTS = {
    "shap": ("explanations", "shap xgboost lightgbm"),
    "request": ("serving", "pandas"),
    "first-use": ("limits cold-start warm-start", "sklearn"),
    "dask": ("dask_fit --repeats 2", "dask xgboost"),
    "scale": ("limits threads-tree threads-forest scale memory", ""),
    "one-row": ("limits one-row-tree one-row-forest", "sklearn sklearnex ydf"),
    "networks": ("networks --repeats 2", "pgmpy pybnesian pyagrum"),
    "saving": ("saving", "sklearn"),
    "csv": ("cli_fit --rows 300000", "pandas sklearn"),
    "optimal": ("optimal", "pycontree"),
    "optimal-limit": ("optimal limit --time-limit 2", ""),
    "pruning": ("pruning time", ""),
    "information": ("limits information", "sklearn"),
    "joint": ("joint --rows 2000000", "pandas"),
    "neighbors": ("neighbors", "sklearn"),
    "c45": ("c45 --rows 10000 --repeats 1 --limit 20", ""),
    "dask-memory": ("dask_memory --megabytes 2000 --max-depth 3", "dask"),
}
SCRIPT_SECONDS = 300  # after which one is taken to hang
_QUICK_FOR_CATBOOST = "adult bike-sharing california covertype-binary-286k diamonds protein"
_FIRST_SCRIPTS = ["shap", "request", "first-use", "dask"]
PLAN = [
    "classify --without YDF --limit 40",
    "regress --without YDF --limit 40",
    # The measure of the loss, and the likeliest to be fastest, may take their time.
    "matched --peers lightgbm lightgbm-quantised hessboost",
    *_FIRST_SCRIPTS,
    "default --without catboost fashion-mnist kddcup99",
    f"default --limit 60 --sets {_QUICK_FOR_CATBOOST}",
    "matched --limit 10 --without fashion-mnist",
    "classify --peers YDF --limit 3",
    "regress --peers YDF --limit 3",
    *(section for section in SCRIPTS if section not in _FIRST_SCRIPTS),
    # The page is whole by now. What follows gives slow peers more time, and may be cut short.
    "matched --limit 10",
    "classify --peers YDF --limit 120",
    "regress --peers YDF --limit 120",
    "default --limit 120 --without fashion-mnist kddcup99",
    "classify --limit 120",
    "regress --limit 120",
    "matched --limit 120",
]


def measure_race(section, options):
    race = RACES[section]
    args = _race_arguments(section, options)
    is_kept = not args.rows and _is_committed()
    figures = (is_kept and _kept(section)) or {"versions": [], "results": {}}
    versions = machine.versions(["numba", *(race.peers()[name] for name in args.peers)])
    figures["versions"] = sorted({*figures["versions"], *versions})
    for _ in trials.run(race, args, figures["results"]):
        if is_kept:
            _keep(section, figures)
    return figures


def _race_arguments(section, options):
    race, parser = RACES[section], argparse.ArgumentParser(f"python -m bench.report {section}")
    choices = {"sets": race.set_names(), "jobs": race.jobs, "peers": list(race.peers())}
    for kind, names in choices.items():
        parser.add_argument(f"--{kind}", nargs="*", choices=names, default=names)
    parser.add_argument("--without", nargs="+", default=[], help="sets, jobs or peers to leave out")
    parser.add_argument(
        "--limit", type=at_least(1), default=trials.MOST_SECONDS, help="seconds for a peer's fit"
    )
    parser.add_argument("--repeats", type=at_least(1), default=REPEATS)
    parser.add_argument("--rows", type=at_least(1), help="fit at most this many, for a quick look")
    args = parser.parse_args(options)
    for kind in choices:
        setattr(args, kind, [name for name in getattr(args, kind) if name not in args.without])
    return args


def measure_script(section, options):
    is_kept = not options and _is_committed()
    if is_kept and (figures := _kept(section)):
        return figures
    script, modules = SCRIPTS[section]
    output = _output(sys.executable, "-m", *f"bench.{script}".split(), *options)
    tables = "\n".join(re.findall(r"(?:^\|.*\n)+", output + "\n", re.MULTILINE))
    if not tables:
        raise SystemExit(output)
    figures = {"versions": machine.versions(["numba", *modules.split()]), "tables": tables.strip()}
    if is_kept:
        _keep(section, figures)
    return figures


def section_text(section, figures):
    if not figures:
        return "Not measured at this commit."
    return race_text(section, figures["results"]) if section in RACES else figures["tables"]


def measure_all(minutes):
    """Each step has a process of its own, so that a failure loses no more than the rest of it."""
    if not _is_committed():
        raise SystemExit("Commit your changes to the library first: the page names one commit.")
    start, failed = monotonic(), []
    for step in PLAN:
        began = monotonic()
        seconds = 60 * minutes - (began - start)
        if seconds <= 0:
            break
        print(f"== {step}", flush=True)
        outcome = _run_step(step, min(seconds, SCRIPT_SECONDS) if step in SCRIPTS else seconds)
        elapsed = f"{monotonic() - began:.0f} s, {(monotonic() - start) / 60:.1f} min in all"
        print(f"== {step}: {outcome} after {elapsed}", flush=True)
        failed += [step] * (outcome == "failed")
    write()
    if failed:
        raise SystemExit(f"These steps failed: {'; '.join(failed)}")


def _run_step(step, seconds):
    command = [sys.executable, "-m", "bench.report", *step.split()]
    with subprocess.Popen(command, cwd=ROOT, process_group=0) as process:
        try:
            return "failed" if process.wait(seconds) else "done"
        except subprocess.TimeoutExpired:
            return "stopped"
        finally:
            trials.end_group(process.pid, signal.SIGTERM)


def _output(*command):
    return subprocess.check_output(command, cwd=ROOT, text=True).strip()


@cache
def _commit():
    return _output("git", "log", "-1", "--format=%h", "--", *LIBRARY)


def _is_committed():
    return not _output("git", "status", "--porcelain", *LIBRARY)


def _path(section):
    return ROOT / ".benchmarks" / "report" / _commit() / f"{section}.json"


def _kept(section):
    return json.loads(_path(section).read_text()) if _path(section).exists() else None


def _keep(section, figures):
    draft = _path(section).with_suffix(".draft")
    draft.parent.mkdir(parents=True, exist_ok=True)
    draft.write_text(json.dumps(figures, indent=1))
    draft.replace(_path(section))


def between_markers(page, name, text):
    opening, closing = f"<!-- {name} -->\n", f"<!-- /{name} -->"
    start, end = page.index(opening) + len(opening), page.index(closing)
    return f"{page[:start]}\n{text}\n\n{page[end:]}"


def with_figures(page, by_section):
    """Every table is replaced, so that none is left from another commit."""
    names = {name for figures in by_section.values() if figures for name in figures["versions"]}
    versions = ", ".join(sorted(names, key=str.lower))
    stamp = f"All figures are of commit {_commit()}. {machine.platform_name()}, {versions}."
    for section, figures in by_section.items():
        page = between_markers(page, section, section_text(section, figures))
    return between_markers(page, "machine", stamp)


def summaries(page):
    """The README and its chart, as they follow from the page."""
    ratios, readme = read_ratios(page), (ROOT / "README.md").read_text(encoding="utf-8")
    return {
        "README.md": between_markers(readme, "headline", headline(ratios)),
        "docs/race.svg": chart.draw(ratios),
    }


def write(may_be_partial=False):
    """With no figures of this commit, only the README and the chart are brought up to date."""
    page = (ROOT / "docs/performance.md").read_text(encoding="utf-8")
    by_section = {section: _kept(section) for section in (*RACES, *SCRIPTS)}
    if any(by_section.values()):
        missing = [section for section, figures in by_section.items() if not figures]
        if missing and not may_be_partial:
            raise SystemExit(
                f"Commit {_commit()} has no figures for {', '.join(missing)}. Measure them, or "
                "leave them blank with: python -m bench.report write --partial"
            )
        page = with_figures(page, by_section)
    for path, text in {"docs/performance.md": page, **summaries(page)}.items():
        (ROOT / path).write_text(text, encoding="utf-8")


def main():
    parser = argparse.ArgumentParser(
        "python -m bench.report", description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--minutes", type=float, default=600, help="then stop, and write the pages")
    parser.add_argument("section", nargs="?", choices=[*RACES, *SCRIPTS, "write"])
    parser.add_argument("options", nargs=argparse.REMAINDER, help="see SECTION --help")
    args = parser.parse_args()
    # As an exception, so that the processes started here are ended too.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    if args.section is None:
        measure_all(args.minutes)
    elif args.section == "write":
        write("--partial" in args.options)
    else:
        measure = measure_race if args.section in RACES else measure_script
        print(section_text(args.section, measure(args.section, args.options)), end="\n\n")


if __name__ == "__main__":
    main()
