"""What a benchmark ran on."""

import platform
import re
from importlib.metadata import packages_distributions, version
from pathlib import Path

from fasttree.cli.contenders import Job


def describe(contenders):
    """One line with the processor and the version of each library."""
    modules = ["numba", *(contender.module for contender in contenders)]
    return f"{platform_name()}, {', '.join(versions(modules))}."


def platform_name():
    return f"{_processor()}, {Job().threads} cores; Python {platform.python_version()}"


def versions(modules):
    distributions = packages_distributions()
    names = [distributions.get(module, [module])[0] for module in modules]
    return [f"{name} {version(name)}" for name in names]


def _processor():
    cpuinfo = Path("/proc/cpuinfo")
    model = cpuinfo.exists() and re.search(r"model name\s*: (.*)", cpuinfo.read_text())
    return model[1] if model else platform.processor() or platform.machine()
