"""The benchmarks' report shows losses and stopped peers, and has a place for every section."""

from bench import chart, report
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
    assert "oneDAL was stopped after 20 s on b." in page
    ratios = read_ratios(page)
    assert ratios == {
        "Tree of full depth": {"fit": ["0.2x", "over 20x", "over 2x"], "predict": ["3.1x", "3.1x"]}
    }
    cells = [cell.strip() for cell in headline(ratios).splitlines()[-1].split("|")]
    assert cells[2:4] == ["over 2x", "0.2x"]
    assert f'r="4" fill="{chart.LOSS}"' in chart.draw(ratios)


def test_the_page_has_a_place_for_every_section():
    page = (ROOT / "docs/performance.md").read_text(encoding="utf-8")
    for section in (*report.RACES, *report.SCRIPTS):
        written = report.between_markers(page, section, "new figures")
        assert f"<!-- {section} -->\n\nnew figures\n\n<!-- /{section} -->" in written
