"""The README's example prints what the README says, and its links lead somewhere."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def block(language):
    text = (ROOT / "README.md").read_text(encoding="utf-8")
    (found,) = re.findall(f"```{language}\n(.*?)```", text, re.DOTALL)
    return found


def test_the_example_prints_the_output_shown(capsys):
    exec(block("python"), {})
    assert capsys.readouterr().out == block("text")


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *ROOT.glob("docs/*.md")], ids=lambda p: p.name
)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
