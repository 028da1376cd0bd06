"""Saving a kept model with a fault in it."""

from dataclasses import replace

import pytest

import fasttree as ft
from tests.saving.keep import KEPT


def kept(kind):
    return min(KEPT.glob(f"{kind}-format*.fasttree"))


def assert_refused(kind, path, match, **changes):
    estimator = ft.load(kept(kind))
    estimator._model = replace(estimator._model, **changes)
    estimator.save(path)
    with pytest.raises(ft.ModelFileError, match=match):
        ft.load(path)
