"""predict --explain."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fasttree as ft
from fasttree.cli import predictions, reasons
from tests.helpers.boosters import booster
from tests.helpers.model_kinds import mixed_numbers, mixed_table

MODELS = {
    "forest": lambda X, y: ft.RandomForestClassifier(3, random_state=0).fit(X, y),
    "two scores": lambda X, y: booster("binary").fit(X, y == "mid"),
    "three scores": lambda X, y: booster("multiclass").fit(X, y),
    "numbers": lambda X, y: ft.DecisionTreeRegressor().fit(*mixed_numbers()),
}


@pytest.mark.parametrize("kind", MODELS)
def test_reasons_are_the_largest_effects_on_the_prediction(cli, kind, monkeypatch):
    monkeypatch.setattr(predictions, "BATCH_CELLS", 600)
    monkeypatch.setattr(reasons, "_MOST_ROWS", 64)
    X, y = mixed_table()
    model = MODELS[kind](X, y)
    model.save("m")
    X.to_parquet("t.parquet")
    cli("predict m t.parquet --explain 2 -o out.parquet")
    written, values = pd.read_parquet("out.parquet"), model.shap_values(X).values
    if kind == "two scores":
        values = np.where(model.predict(X)[:, np.newaxis], values, -values)
    elif kind != "numbers":
        values = values[np.arange(len(X)), :, np.searchsorted(model.classes_, model.predict(X))]
    for rank in (1, 2):
        columns = np.argsort(-abs(values), axis=1)[:, rank - 1]
        assert_array_equal(written[f"reason {rank}"], X.columns[columns])
        assert_allclose(written[f"effect {rank}"], values[np.arange(len(X)), columns])
        is_ward = written[f"reason {rank}"] == "ward"
        wards = written[f"value {rank}"][is_ward].astype("string")
        assert wards.equals(X["ward"][is_ward].astype("string"))


def test_cells_are_text_and_columns_without_effect_stay_empty(cli):
    X = pd.DataFrame({"=cmd": ["=1+1", "b"], "same": 2.5})
    ft.DecisionTreeClassifier().fit(X, ["no", "yes"]).save("m")
    Path("t.csv").write_text("=cmd,same\n=1+1,3\nb,\n")
    assert cli("predict m t.csv --explain 5").out.splitlines() == [
        '"prediction","reason 1","value 1","effect 1","reason 2","value 2","effect 2"',
        '"no","\'=cmd","\'=1+1",0.5,,,',
        '"yes","\'=cmd","b",0.5,,,',
    ]


def test_a_folder_gives_the_reasons_of_a_file(cli, fitted):
    pytest.importorskip("distributed")
    Path("parts").mkdir()
    fitted[:90].to_parquet("parts/1.parquet")
    fitted[90:].to_parquet("parts/2.parquet")
    expected = cli("predict loans.model loans.csv --explain 2").out
    assert cli("predict loans.model parts --explain 2").out == expected
    written = pd.read_csv(io.StringIO(expected), dtype=str)
    is_income = written["reason 1"] == "income"
    assert set(written["value 1"][is_income]) <= {"10.5", "20.5", "70.5", "80.5"}
    assert is_income.any()


def test_other_models_are_refused(refusal, loans):
    ft.RuleListClassifier().fit(loans[["income"]], loans["repaid"]).save("m")
    assert "not a RuleListClassifier" in refusal("predict m loans.csv --explain 1 -o out.csv")
    assert not Path("out.csv").exists()
