"""Race fasttree against its peers, and print the results as Markdown."""

import argparse
import json
import sys
from dataclasses import asdict
from pathlib import Path

from bench import machine, sets
from bench.race_tables import RACED_PEERS, job_section
from fasttree.cli.arguments import at_least
from fasttree.cli.contenders import FASTTREE, JOBS
from fasttree.cli.race import REPEATS, method, race

TASK_JOBS = {
    "classify": ["tree10", "tree", "forest", "forest8"],
    "regress": ["tree10", "tree", "forest", "absolute10"],
}


def main():
    args = _arguments()
    peers = [peer for peer in RACED_PEERS if peer.name in args.peers]
    if absent := [peer.name for peer in peers if not peer.installed]:
        sys.exit(f"not installed: {', '.join(absent)}; run `make bench`, or choose --peers")
    notes = {"machine": machine.describe([FASTTREE, *peers]), "method": method(args.repeats)}
    if args.rows:
        notes["rows"] = f"Sets are cut to at most {args.rows:,} rows to fit."
    results = {job: {} for job in args.jobs}
    for name, job, outcome in _races(args, peers):
        results[job][name] = outcome
        if args.json:  # Written as it goes, so that an interrupted run keeps its figures.
            args.json.write_text(
                json.dumps({**notes, "results": results}, indent=2, default=asdict)
            )
    metric = "R2" if args.task == "regress" else "accuracy"
    sections = [job_section(job, by_set, metric) for job, by_set in results.items() if by_set]
    legend = "A ratio is the fastest peer's time over fasttree's: under 1x is a loss."
    print(*notes.values(), legend, *sections, sep="\n\n")


def _races(args, peers):
    for name in args.sets:
        split = sets.load(name, args.rows, args.task == "regress")
        for job in args.jobs:
            if sets.runs_job(name, job) and any(peer.can_run(JOBS[job], split) for peer in peers):
                print(f"{name}: {job}", file=sys.stderr)
                yield name, job, race(JOBS[job], split, peers, args.repeats)


def _arguments():
    first = argparse.ArgumentParser(add_help=False)  # The task decides what else may be chosen.
    first.add_argument("--task", choices=TASK_JOBS, default="classify")
    task = first.parse_known_args()[0].task
    parser = argparse.ArgumentParser("python -m bench.race", description=__doc__, parents=[first])
    choices = {
        "--sets": sets.set_names(task == "regress"),
        "--jobs": TASK_JOBS[task],
        "--peers": [
            peer.name for peer in RACED_PEERS if task == "classify" or not peer.only_predicts
        ],
    }
    for option, names in choices.items():
        parser.add_argument(option, nargs="+", choices=names, default=names, help="default: all")
    parser.add_argument("--repeats", type=at_least(1), default=REPEATS)
    parser.add_argument("--rows", type=at_least(1), help="fit at most this many, for a quick look")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write every figure here")
    return parser.parse_args()


if __name__ == "__main__":
    main()
