"""Memory laid out in unusual or damaged ways is read right, or refused."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from scipy import sparse

import fasttree
from fasttree import DecisionTreeClassifier, entropy
from fasttree.data import encode_labels
from tests.helpers.record_reader import fit, predict


@pytest.mark.parametrize("missing_as", ["unknown", "ok"])
@pytest.mark.parametrize(
    "estimator",
    [
        DecisionTreeClassifier(),
        DecisionTreeClassifier(missing="fractional"),
        fasttree.RandomForestClassifier(9, bootstrap=False),
        fasttree.RuleListClassifier(),
    ],
)
def test_unsigned_zero_is_over_a_negative_threshold(estimator, missing_as):
    X = np.repeat([[-3], [-1], [0], [5], [np.nan]], 20, axis=0)
    model = estimator.fit(X, np.repeat(["unknown", "unknown", "ok", "ok", missing_as], 20))
    for n in 1, 5_000:
        rows = np.tile(np.array([[0], [2**64 - 1]], np.uint64), (n, 1))
        assert np.array_equal(model.predict_proba(rows), model.predict_proba(rows.astype(float)))
    assert model.predict(np.zeros((1, 1), np.uint64)) == ["ok"]


@pytest.mark.parametrize("n_rows", [4, 2_000])
def test_any_byte_is_true(n_rows):
    truths = np.arange(n_rows) % 4 > 0
    flags = (np.arange(n_rows) % 4 * 85).astype(np.uint8).view(bool)
    for X in flags[:, None], pd.DataFrame({"a": flags}), sparse.csr_array(flags[:, None]):
        assert fit(X)[1] == fit(X, [0])[1] == [truths.tolist()]
        assert DecisionTreeClassifier().fit(X, flags, flags + 1.0).score(X, flags) == 1
    for y in flags, pd.Series(flags), pd.array(flags), np.ma.MaskedArray(flags):
        assert encode_labels(y, n_rows)[1].tolist() == truths.tolist()


def text_with_offsets(n_rows, second):
    offsets = np.arange(n_rows + 1, dtype=np.int32)
    array = pa.StringArray.from_buffers(n_rows, pa.py_buffer(offsets), pa.py_buffer(b"a" * n_rows))
    offsets[1] = second
    return array


DAMAGED = [
    lambda: pd.Categorical.from_codes([0, 9], ["a", "b"], validate=False),
    lambda: pd.Categorical.from_codes([0, -2] * 50, ["a", "b"], validate=False),
    lambda: pa.DictionaryArray.from_arrays([0, -1], ["a"], safe=False),
    lambda: pa.DictionaryArray.from_arrays(pa.array([None, 2**40]), ["a"], safe=False),
    lambda: pa.DictionaryArray.from_arrays([0, 1], text_with_offsets(2, 2**30), safe=False),
    lambda: text_with_offsets(2, 2**30),
    lambda: text_with_offsets(100_000, -(2**30)),
]


@pytest.mark.parametrize("make", DAMAGED)
def test_indices_out_of_range(make):
    values = make()
    X = (pd.DataFrame if isinstance(values, pd.Categorical) else pa.table)({"a": values})
    schema, _ = fit(pa.table({"a": ["a"]}))
    for read in fit, lambda X: predict(schema, X), lambda X: encode_labels(X["a"], len(X)):
        with pytest.raises(ValueError, match="Rebuild it"):
            read(X)
    with pytest.raises(ValueError, match="Rebuild it"):
        entropy(values)


@pytest.mark.parametrize("bad", [-1, 2**30])
@pytest.mark.parametrize(
    ("layout", "part"),
    [(layout, part) for layout in ("csr", "csc", "bsr") for part in ("indices", "indptr")]
    + [("coo", "row"), ("coo", "col"), ("lil", "rows")],
)
def test_sparse_indices_out_of_range(layout, part, bad):
    X = sparse.csr_array(np.eye(3)).asformat(layout)
    model = DecisionTreeClassifier().fit(X, [0, 1, 0])
    getattr(X, part)[1] = [bad] if layout == "lil" else bad
    for call in model.predict, fit:
        with pytest.raises(ValueError, match="not a valid sparse matrix"):
            call(X)


@pytest.mark.parametrize(("dtype", "value"), [(bool, 1), (np.int8, 100), (float, 1)])
@pytest.mark.parametrize("layout", ["csr", "csc", "coo", "bsr", "dia", "dok", "lil"])
def test_duplicate_entries_count_as_in_the_dense_copy(dtype, value, layout):
    X = sparse.csr_array((np.full(3, value, dtype), [0, 0, 0], [0, 2, 3]), shape=(2, 1))
    model = DecisionTreeClassifier().fit([[-56], [1], [2], [100], [200]], range(5))
    assert model.predict(X.copy().asformat(layout)).tolist() == model.predict(X.toarray()).tolist()


def dictionaries(*chunks, ordered=False):
    return pa.chunked_array(
        pa.DictionaryArray.from_arrays(
            pa.array(range(len(own)), pa.int8()), pa.array(own, pa.string()), ordered=ordered
        )
        for own in chunks
    )


def test_dictionaries_too_many_for_their_index_type():
    names = [f"{i:03}" for i in range(200)]
    array = dictionaries(names[100:], [*names[:100], None])
    assert fit(pa.table({"a": array}))[1] == [[*range(100, 200), *range(100), None]]


def test_ordered_dictionaries_are_merged():
    array = dictionaries(["low", None, "high"], ["low", "mid", "high"], ordered=True)
    schema, columns = fit(pa.table({"a": array}))
    assert (schema.levels(0), columns) == (("low", "mid", "high"), [[0, None, 2, 0, 1, 2]])
    for other, keys in (["high", "low"], [2, 0]), (["low", "mid"], [0, 1]):
        X = pa.table({"a": dictionaries(["low", "high"], other, ordered=True)})
        assert predict(schema, X) == [[0, 2, *keys]]
        with pytest.raises(ValueError, match="one dictionary"):
            fit(X)


@pytest.mark.parametrize("values", [[3, 3, None, 1, 1], ["b", "b", "a", None, None], [True] * 5])
def test_run_ends(values):
    runs = pc.run_end_encode(pa.array(values))
    array = pa.chunked_array([runs[1:4], runs[:0], runs])
    assert fit(pa.table({"a": array})) == fit(pa.table({"a": values[1:4] + values}))
