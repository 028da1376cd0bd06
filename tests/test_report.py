"""The benchmarks' report shows losses and stopped peers, and has a place for every section."""

from argparse import Namespace
from types import SimpleNamespace

from bench import chart, report, trials
from bench.report_tables import headline, race_text, read_ratios
from tests.helpers.processes import ROOT


def times(fit, predict):
    return {"fit": fit, "predict": predict, "score": 0.5}


def test_losses_and_stopped_peers_reach_the_readme():
    by_set = {
        "a": {"fasttree": times(5, 1), "oneDAL": times(1, 9), "scikit-learn": times(7, 3.14)},
        "b": {"fasttree": times(1, 1), "oneDAL": {"over": 20}},
    }
    page = race_text("classify", {"tree": by_set})
    assert "Raced: oneDAL on every set; scikit-learn on a." in page
    assert "oneDAL was stopped on b (20 s)." in page
    ratios = read_ratios(page)
    assert ratios == {
        "Tree of full depth": {"fit": ["0.2x", "over 20x", "over 2x"], "predict": ["3.1x", "3.1x"]}
    }
    cells = [cell.strip() for cell in headline(ratios).splitlines()[-1].split("|")]
    assert cells[2:4] == ["over 2x", "0.2x"]
    assert f'r="4" fill="{chart.LOSS}"' in chart.draw(ratios)


def test_the_page_keeps_no_table_of_another_commit(monkeypatch):
    monkeypatch.setattr(report, "_commit", lambda: "abc1234")
    by_section = dict.fromkeys([*report.RACES, *report.SCRIPTS])
    by_section["saving"] = {"versions": ["numba 1.0"], "tables": "| new |"}
    old = (ROOT / "docs/performance.md").read_text(encoding="utf-8")
    page = report.with_figures(old, by_section)
    assert [line for line in page.splitlines() if line.startswith("|")] == ["| new |"]
    assert "commit abc1234" in page


def test_the_plan_reaches_every_section():
    assert {step.split()[0] for step in report.PLAN} == {*report.RACES, *report.SCRIPTS}


def test_a_race_measures_only_what_it_lacks(monkeypatch):
    measured = []

    def measure(runner, repeats, to_beat, limit):
        measured.append((*runner, limit))
        return {"over": limit}

    def fields(name, jobs, rows):
        return [(job, {peer: (job, peer) for peer in ("quick", "slow")}) for job in jobs]

    def run(limit):
        args = Namespace(
            sets=["a"], jobs=list(kept), peers=peers, rows=None, repeats=1, limit=limit
        )
        list(trials.run(SimpleNamespace(peers=lambda: peers, fields=fields), args, kept))

    monkeypatch.setattr(trials, "_measure_apart", measure)
    peers = {"quick": "math", "slow": "math"}
    kept = {"tree10": {"a": {"quick": times(1, 1)}}, "tree": {"a": {"quick": times(7.5, 1)}}}
    run(5)  # The slow peer gets as long as the quick one took.
    assert measured == [("tree10", "slow", 5), ("tree", "slow", 8)]
    run(5)
    run(20)  # It passes that on the smaller job, so the larger is not tried.
    assert measured[2:] == [("tree10", "slow", 20)]
    assert kept["tree"]["a"]["slow"] == {"over": 20}
