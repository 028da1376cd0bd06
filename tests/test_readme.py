"""The README's and the guide's examples run, the chart is current, and links lead somewhere."""

import re

import pytest

from bench import report
from tests.helpers.processes import ROOT


def block(language):
    text = (ROOT / "README.md").read_text(encoding="utf-8")
    (found,) = re.findall(f"```{language}\n(.*?)```", text, re.DOTALL)
    return found


def test_the_example_prints_the_output_shown(capsys):
    exec(block("python"), {})
    assert capsys.readouterr().out == block("text")


def test_the_regression_page_prints_the_output_shown(capsys):
    page = (ROOT / "docs/regression.md").read_text(encoding="utf-8")
    code, text = (
        "".join(re.findall(f"```{x}\n(.*?)```", page, re.DOTALL)) for x in ("python", "text")
    )
    exec(code, {})
    assert capsys.readouterr().out == text


def test_the_guide_runs(tmp_path, monkeypatch):
    guide, names = (ROOT / "docs/guide.md").read_text(encoding="utf-8"), {}
    monkeypatch.chdir(tmp_path)
    exec("".join(re.findall("```python\n(.*?)```", guide, re.DOTALL)), names)
    assert names["tree"].score(names["X_test"], names["y_test"]) > 0.9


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
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
