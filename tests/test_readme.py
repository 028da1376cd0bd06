"""The pages' examples run, the chart is current, and links lead somewhere."""

import re

import pytest

from bench import report
from tests.helpers.pages import PAGES, with_output
from tests.helpers.processes import ROOT

NUMBER = re.compile(r"\d+\.?\d*")


@pytest.mark.parametrize("name", PAGES)
def test_examples_print_the_output_shown(name, tmp_path, monkeypatch):
    pytest.importorskip("matplotlib").use("agg")
    monkeypatch.chdir(tmp_path)
    shown = (ROOT / name).read_text(encoding="utf-8")
    printed, fix = with_output(shown), "run python -m tests.helpers.pages"
    assert NUMBER.sub("0", printed) == NUMBER.sub("0", shown), fix
    # A last digit may differ between processors.
    ours, theirs = (list(map(float, NUMBER.findall(page))) for page in (printed, shown))
    assert ours == pytest.approx(theirs, abs=0.011), fix


def test_the_headline_and_the_chart_show_the_tables():
    page = (ROOT / "docs/performance.md").read_text(encoding="utf-8")
    for path, text in report.summaries(page).items():
        assert (ROOT / path).read_text(encoding="utf-8") == text, "run python -m bench.report write"


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    assert [p.name for p in ROOT.glob("docs/*.md") if f"](docs/{p.name}) |" not in readme] == []


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *ROOT.glob("docs/*.md")], ids=lambda p: p.name
)
def test_links_lead_to_files_and_headings(page):
    def exists(path, anchor):
        target = page.parent / path if path else page
        return target.exists() and (not anchor or anchor in anchors(target))

    links = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8"))
    assert [link for link in links if not exists(*link)] == []


def anchors(page):
    headings = re.findall("^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}
