"""The tables of one job in the race."""

from statistics import geometric_mean

from fasttree.cli.contenders import FASTTREE, PEERS, PREDICTION_PEERS
from fasttree.cli.tables import figure, markdown_table, ratio

RACED_PEERS = [*PEERS, *PREDICTION_PEERS]


def job_section(job, by_set, metric):
    """`by_set` maps a set's name to its results, fasttree's first."""
    converters = {peer.name for peer in RACED_PEERS if peer.only_predicts}
    fits = {
        name: [result for result in results if result.library not in converters]
        for name, results in by_set.items()
    }
    return "\n\n".join(
        f"### {job}: seconds to {stage} (test {metric})\n\n{_table(raced, f'{stage}_seconds')}"
        for stage, raced in [("fit", fits), ("predict", by_set)]
        if all(len(results) > 1 for results in raced.values())
    )


def _table(by_set, stage):
    ran = {result.library for results in by_set.values() for result in results}
    libraries = [contender.name for contender in (FASTTREE, *RACED_PEERS) if contender.name in ran]
    rows, ratios = [], []
    for name, (ours, *peers) in by_set.items():
        seconds = {result.library: getattr(result, stage) for result in (ours, *peers)}
        fastest = min((peer.library for peer in peers), key=seconds.get)
        ratios.append(seconds[fastest] / seconds[ours.library])
        cells = {
            result.library: f"{figure(seconds[result.library])} ({result.score:.3f})"
            for result in (ours, *peers)
        }
        times = [cells.get(library, "") for library in libraries]
        rows.append([name, *times, fastest, ratio(ratios[-1])])
    rows.append(["geometric mean", *[""] * len(libraries), "", ratio(geometric_mean(ratios))])
    return markdown_table(["set", *libraries, "fastest peer", "ratio"], rows)
