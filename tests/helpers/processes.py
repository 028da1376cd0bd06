"""Running a script in a Python of its own."""

import contextlib
import os
import subprocess
import sys
from pathlib import Path

import pytest

COMPILE_TIMEOUT = 300
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs fork and POSIX signals")


@contextlib.contextmanager
def python(*arguments, **options):
    """Start an interpreter, and make sure that it does not outlive the test."""
    command = [sys.executable, *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def output(process, timeout=COMPILE_TIMEOUT):
    text, _ = process.communicate(timeout=timeout)
    assert process.returncode == 0
    return text.strip()


ROOT = Path(__file__).parents[2]
