"""The cost of each way in: `pytest bench/test_interfaces.py`."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

from fasttree.cli.contenders import FASTTREE, JOBS
from fasttree.cli.data import dense_split
from fasttree.cli.race import REPEATS, warm_up

MODELS = {"tree": JOBS["tree10"], "forest": replace(JOBS["forest"], max_depth=10)}
SIZES = {"small": 1_000, "large": 500_000}


def _columns(X):
    return {f"x{position}": column for position, column in enumerate(np.ascontiguousarray(X.T))}


def _mostly_zero(X):
    return np.where(np.abs(X) > 2, X, 0)


INTERFACES = {
    "float32": np.asarray,
    "float64": lambda X: X.astype(np.float64),
    "fortran": np.asfortranarray,
    "pandas": lambda X: pd.DataFrame(_columns(X)),
    "polars": lambda X: pl.DataFrame(_columns(X)),
    "arrow": lambda X: pa.table(_columns(X)),
    "csr": lambda X: sparse.csr_array(_mostly_zero(X)),
    "csc": lambda X: sparse.csc_array(_mostly_zero(X)),
}


@pytest.fixture(scope="module", params=SIZES)
def arrays(request):
    return dense_split(SIZES[request.param])


@pytest.fixture(params=MODELS)
def model(request):
    return request.param


@pytest.fixture(params=INTERFACES)
def split(request, arrays, model):
    converted = arrays.converted(INTERFACES[request.param])
    warm_up(FASTTREE, MODELS[model], converted)
    return converted


def test_fit(benchmark, split, model):
    benchmark.group = f"{model}: fit, {len(split.y):,} rows"
    benchmark(FASTTREE.fit, MODELS[model], split.X, split.y)


def test_predict(benchmark, split, model):
    benchmark.group = f"{model}: predict, {len(split.y_test):,} rows"
    benchmark(FASTTREE.fit(MODELS[model], split.X, split.y).predict, split.X_test)


@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_command_line(benchmark, arrays, model, kind, tmp_path):
    path = tmp_path / f"dense.{kind}"
    getattr(pl.DataFrame({**_columns(arrays.X), "y": arrays.y}), f"write_{kind}")(path)
    options = ["--target", "y", "--model", model, "--max-depth", str(MODELS[model].max_depth)]
    command = [sys.executable, "-m", "fasttree", "time", path, *options]
    benchmark.group = f"{model}: whole process, {len(arrays.y):,} rows"
    benchmark.pedantic(subprocess.check_output, (command,), rounds=REPEATS, warmup_rounds=1)
