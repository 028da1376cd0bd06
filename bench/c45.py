"""Race C45Classifier's fit against Weka's J48, and print the results as Markdown.

Needs Weka and a Java compiler: `apt-get install weka default-jdk-headless`.
"""

import argparse
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import geometric_mean
from tempfile import TemporaryDirectory
from typing import NamedTuple

import pandas as pd

from bench import machine, sets
from fasttree import C45Classifier
from fasttree.cli.arguments import at_least
from fasttree.cli.contenders import FASTTREE
from fasttree.cli.measure import best_seconds
from fasttree.cli.race import REPEATS
from fasttree.cli.tables import figure, markdown_table, ratio

DRIVER = Path(__file__).with_name("TimeJ48.java")
# J48 recurses, and copies its rows at each level.
JAVA_OPTIONS = ["-XX:MaxRAMPercentage=75", "-Xss512m"]
WARM_UP_ROWS = 2000
HEADER = ["set", "fasttree", "J48", "nodes", "J48's nodes", "ratio"]


class Fit(NamedTuple):
    seconds: float
    nodes: int
    accuracy: float


def fit_fasttree(split, repeats):
    model = C45Classifier().fit(split.X, split.y)  # also compiles
    seconds = best_seconds(repeats, C45Classifier().fit, split.X, split.y)
    return Fit(seconds, model.tree_.node_count, split.score(model.predict(split.X_test)))


def fit_j48(split, repeats, limit, jar):
    """J48's fastest fit, or None if its first is stopped after `limit` seconds."""
    with TemporaryDirectory() as folder:
        files = _write_arff(split, Path(folder))
        command = ["java", *JAVA_OPTIONS, "-cp", jar, DRIVER, *files, WARM_UP_ROWS, repeats]
        with subprocess.Popen(map(str, command), stdout=subprocess.PIPE, text=True) as java:
            return min(_fits(java, repeats, limit), default=None)


def _fits(java, repeats, limit):
    def next_line():
        if not (line := java.stdout.readline()):
            raise SystemExit("J48 failed; Java's message is above")
        return line

    with ThreadPoolExecutor(1) as reader:
        try:
            next_line()  # The files are read and the JVM is warm.
            for _ in range(repeats):
                seconds = reader.submit(next_line).result(limit)
                nodes, accuracy = next_line().split()
                yield Fit(float(seconds), int(nodes), float(accuracy))
        except TimeoutError:
            return
        finally:
            java.kill()


def _write_arff(split, folder):
    """Write the rows to fit and to test. Levels and classes are those of the rows to fit."""
    train, test = pd.DataFrame(split.X).copy(), pd.DataFrame(split.X_test).copy()
    kinds = []
    for name, dtype in train.dtypes.items():
        if dtype == "category":
            levels = train[name].cat.remove_unused_categories().cat.categories
            for frame in (train, test):
                codes = frame[name].cat.set_categories(levels).cat.codes
                frame[name] = codes.astype("Int32").mask(codes < 0)
        kinds.append(_nominal(range(len(levels))) if dtype == "category" else "numeric")
    # A class that only the test rows have is written as missing, and so counts as an error.
    classes = sorted(set(split.y))
    attributes = [f"@attribute x{j} {kind}" for j, kind in enumerate([*kinds, _nominal(classes)])]
    paths = folder / "train.arff", folder / "test.arff"
    for path, frame, y in zip(paths, (train, test), (split.y, split.y_test), strict=True):
        path.write_text("\n".join(["@relation rows", *attributes, "@data", ""]))
        frame = frame.assign(target=pd.Categorical(y).set_categories(classes))
        frame.to_csv(path, mode="a", header=False, index=False, na_rep="?")
    return paths


def _nominal(numbers):
    return "{" + ",".join(map(str, numbers)) + "}"


def _table(results, limit):
    def cell(fit):
        return f"{figure(fit.seconds)} ({fit.accuracy:.3f})"

    rows, ratios = [], []
    for name, (ours, j48) in results.items():
        ratios.append((j48.seconds if j48 else limit) / ours.seconds)
        if j48:
            cells = [cell(j48), f"{ours.nodes:,}", f"{j48.nodes:,}", ratio(ratios[-1])]
        else:
            cells = [f"over {limit}", f"{ours.nodes:,}", "", f"over {ratio(ratios[-1])}"]
        rows.append([name, cell(ours), *cells])
    over = "" if all(j48 for _, j48 in results.values()) else "over "
    rows.append(["geometric mean", "", "", "", "", over + ratio(geometric_mean(ratios))])
    return markdown_table(HEADER, rows)


def main():
    args = _arguments()
    if not (shutil.which("java") and args.jar.exists()):
        sys.exit(f"needs java and {args.jar}: apt-get install weka default-jdk-headless")
    results = {}
    for name in args.sets:
        split = sets.load(name, args.rows)
        ours = fit_fasttree(split, args.repeats)
        results[name] = ours, fit_j48(split, args.repeats, args.limit, args.jar)
        print(name, *results[name], file=sys.stderr)  # An interrupted run keeps its figures.
    cut = f" Sets are cut to at most {args.rows:,} rows to fit." if args.rows else ""
    print(
        machine.describe([FASTTREE]),
        f"J48 is that of {args.jar.resolve().name}, and uses one thread. Both have their default "
        f"settings and are warmed first; times are the best of {args.repeats}. J48's leaves out "
        f"starting Java and reading the data; fasttree's includes conversion and binning.{cut}",
        "A ratio is J48's time over fasttree's: under 1x is a loss.",
        "### C4.5: seconds to fit (test accuracy)",
        _table(results, args.limit),
        sep="\n\n",
    )


def _arguments():
    parser = argparse.ArgumentParser(prog="python -m bench.c45", description=__doc__)
    names = sets.set_names()
    files = [name for name in names if name not in sets.GENERATED]
    parser.add_argument(
        "--sets", nargs="+", choices=names, default=files or ["dense-200k"], help="default: files"
    )
    parser.add_argument("--repeats", type=at_least(1), default=REPEATS)
    parser.add_argument("--rows", type=at_least(1), help="fit at most this many, for a quick look")
    parser.add_argument(
        "--limit", type=at_least(1), metavar="SECONDS", help="stop a fit of J48 that takes longer"
    )
    parser.add_argument("--jar", type=Path, default=Path("/usr/share/java/weka.jar"))
    return parser.parse_args()


if __name__ == "__main__":
    main()
