"""Run the pages' examples. `python -m tests.helpers.pages` renews their output and pictures."""

import re
import shutil
from contextlib import chdir, redirect_stdout
from io import StringIO
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.helpers.processes import ROOT

_TOPICS = (
    "guide trees regression boosting classic optimal rules networks neighbors probability saving"
)
PAGES = ["README.md", *(f"docs/{topic}.md" for topic in _TOPICS.split())]
_EXAMPLE = re.compile(r"(```python\n(.*?)```\n)(?:\n```text\n.*?```\n)?", re.DOTALL)


def with_output(page):
    """The page, with what each block of Python prints under it. The blocks run in order."""
    names = {}

    def run(example):
        with redirect_stdout(StringIO()) as printed:
            exec(example[2], names)
        return example[1] + (f"\n```text\n{printed.getvalue()}```\n" if printed.getvalue() else "")

    return _EXAMPLE.sub(run, page)


def main():
    for path in (ROOT / name for name in PAGES):
        with TemporaryDirectory() as folder, chdir(folder):
            path.write_text(with_output(path.read_text(encoding="utf-8")), encoding="utf-8")
            for picture in Path().glob("*.png"):
                shutil.copy(picture, ROOT / "docs")


if __name__ == "__main__":
    main()
