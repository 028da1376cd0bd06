"""Records, and frames of one row, are read as the same rows of a longer frame are."""

import datetime as dt
from collections import defaultdict
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

import fasttree
from tests.helpers.frames import FRAMES, TABLE
from tests.helpers.record_reader import fit, predict

RECORD = {"n": 1.5, "city": "a", "day": dt.datetime(2024, 1, 1)}


@pytest.mark.parametrize("dropped", [[], ["big", "decimal"]])
@pytest.mark.parametrize("chosen", ["from_dtype", ["text", "bytes", "coded", "date", "int"]])
def test_every_type_alone_and_together(dropped, chosen):
    table = TABLE.drop_columns(dropped)
    schema, columns = fit(table, chosen)
    records = table.to_pylist()
    assert predict(schema, records) == columns
    assert predict(schema, records * 20) == [keys * 20 for keys in columns]
    for i, record in enumerate(records):
        frames = [FRAMES[name][i : i + 1] for name in FRAMES if name.startswith("pandas")]
        for X in [dict(reversed(record.items()), extra=[])], *frames:
            assert predict(schema, X) == [[keys[i]] for keys in columns]


def outcome(schema, X):
    try:
        return [keys[0] for keys in predict(schema, X)]
    except (TypeError, ValueError) as error:
        return str(error)


@pytest.mark.parametrize("key", RECORD)
@pytest.mark.parametrize(
    "value",
    [
        *(None, np.nan, pd.NA, pd.NaT, 1, True, 2**60 + 1, 10**400, -np.inf, 1j, Decimal("0.1")),
        *("a", "new", "1.5", b"a", [1], np.float32(0.1), np.timedelta64(1, "ns"), dt.time(1)),
        *(dt.date(9999, 1, 1), pd.Timestamp(1), pd.Timestamp(0, tz="UTC"), pd.Period("2024")),
    ],
    ids=lambda value: repr(value)[:20],
)
def test_the_shortcut_agrees_with_the_columns(key, value):
    schema, record = fit([RECORD])[0], {**RECORD, key: value}
    frame = pd.DataFrame([record] * 2, dtype=object)
    expected = outcome(schema, frame)
    for X in [record], [record] * 40, frame[:1]:
        assert outcome(schema, X) == expected


def test_an_absent_key_is_an_error():
    schema, lacking = fit([RECORD])[0], {"n": 1, "day": None}
    for X in [lacking], [defaultdict(str, lacking)], [RECORD, lacking], [lacking, RECORD]:
        with pytest.raises(ValueError, match=r"lacks .*'city'"):
            schema.read(X, np.array([0]))
    with pytest.raises(ValueError, match="Row 1 of X lacks the key 'city'"):
        fit([RECORD, lacking])
    with pytest.raises(ValueError, match="Row 1 of X is not a dict"):
        predict(schema, [RECORD, [1, "a", None]])


def test_a_code_out_of_range_in_one_row():
    X = pd.DataFrame({"a": pd.Categorical.from_codes([-2], ["a", "b"], validate=False)})
    with pytest.raises(ValueError, match="out of range"):
        predict(fit([{"a": "a"}])[0], X)


@pytest.mark.parametrize(
    "estimator",
    [
        fasttree.DecisionTreeClassifier(),
        fasttree.DecisionTreeClassifier(max_depth=0),
        fasttree.DecisionTreeClassifier(missing="fractional"),
        fasttree.RandomForestClassifier(9, random_state=0),
        fasttree.RuleListClassifier(),
        fasttree.JointClassifier(),
    ],
)
def test_estimators_take_records(estimator):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "n": rng.choice([-1.5, 0, 2, np.nan], 200),
            "city": pd.Categorical(rng.choice([*map(str, range(40)), None], 200)),
            "day": pd.to_datetime(rng.integers(5, size=200), unit="D"),
        }
    )
    model, records = estimator.fit(X, rng.integers(3, size=200)), X.to_dict("records")
    expected = model.predict_proba(X)
    assert np.array_equal(model.predict_proba(records), expected)
    assert np.array_equal(model.predict_proba(records[:30]), expected[:30])
    for i in range(20):
        assert np.array_equal(model.predict_proba([records[i]])[0], expected[i])
        assert np.array_equal(model.predict_proba(X[i : i + 1])[0], expected[i])
