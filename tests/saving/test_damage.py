"""A damaged file gets a clear error, and never reaches a kernel."""

import contextlib
import pickle
import zipfile
from dataclasses import fields, replace

import numpy as np
import pytest

import fasttree as ft
from fasttree.data.column import ColumnType
from fasttree.data.spec import ColumnSpec
from fasttree.model.class_counts import LeafCounts
from fasttree.model.class_head import ClassHead
from fasttree.model.number_head import NumberHead
from fasttree.model.tree import Tree
from tests.helpers.damage import assert_refused, kept
from tests.helpers.model_kinds import KINDS, mixed_table
from tests.saving.keep import answers

ARRAYS = [field.name for field in fields(Tree) + fields(LeafCounts) if field.type is np.ndarray]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model"


def rewrite(kind, path, member, change, compression=zipfile.ZIP_STORED):
    """Copy a kept file with one member changed, and with checksums that match."""
    with zipfile.ZipFile(kept(kind)) as old, zipfile.ZipFile(path, "w", compression) as new:
        for name in old.namelist():
            new.writestr(name, change(old.read(name)) if name == member else old.read(name))


def test_other_files(path):
    with pytest.raises(FileNotFoundError):
        ft.load(path)
    for content in (b"", b"a,b\n1,2\n", pickle.dumps(ft.load(kept("tree")))):
        path.write_bytes(content)
        with pytest.raises(ft.ModelFileError, match="not a fasttree model"):
            ft.load(path)


def test_a_newer_format(path):
    rewrite("tree", path, "fasttree-format", lambda _: b"99\n")
    with pytest.raises(ft.ModelFileError, match=r"format 99.* Upgrade fasttree"):
        ft.load(path)


def test_compressed_members(path):
    rewrite("tree", path, None, None, zipfile.ZIP_DEFLATED)
    with pytest.raises(ft.ModelFileError, match="compressed"):
        ft.load(path)


def test_truncation(path):
    data = kept("tree").read_bytes()
    for size in range(0, len(data), 37):
        path.write_bytes(data[:size])
        with pytest.raises(ft.ModelFileError):
            ft.load(path)


def test_a_flipped_bit_is_noticed_or_harmless(path):
    data, expected = kept("tree").read_bytes(), answers(ft.load(kept("tree")))
    for place in range(0, len(data), 11):
        path.write_bytes(data[:place] + bytes([data[place] ^ 4]) + data[place + 1 :])
        with contextlib.suppress(ft.ModelFileError):
            assert answers(ft.load(path)) == expected


@pytest.mark.parametrize(
    ("old", "new", "match"),
    [
        (b'"DecisionTreeClassifier"', b'"Popen"', "knows no 'Popen'"),
        (b'"DecisionTreeClassifier"', b'"RandomForestClassifier"', "in place of a ForestModel"),
        (b'{"Schema"', b'{"eval"', "knows no 'eval'"),
        (b'"<f8"', b'"|O"', "dtype"),
        (b'"fit_seconds_"', b'"predict"', "reserved name"),
        (b'["n_columns",6]', b'["n_columns",5]', "a name each"),
        (b'{"dict"', b"[" * 100_000, "damaged"),
    ],
    ids=range(7),
)
def test_an_edited_document(old, new, match, path):
    rewrite("tree", path, "model.json", lambda text: text.replace(old, new, 1))
    with pytest.raises(ft.ModelFileError, match=match):
        ft.load(path)


@pytest.mark.parametrize("name", ARRAYS)
@pytest.mark.parametrize("kind", ["tree", "id3"])
def test_each_array_of_a_tree_is_checked(kind, name, path):
    tree = ft.load(kept(kind)).tree_
    owner = tree if hasattr(tree, name) else tree.payload
    good = getattr(owner, name)

    def holding(array):
        changed = replace(owner, **{name: array})
        return [changed if owner is tree else replace(tree, payload=changed)]

    for bad in (
        good[1:],
        np.append(good[1:].astype(np.int64), -1)
        if good.dtype != float
        else np.ones(len(good), int),
    ):
        assert_refused(kind, path, "damaged", trees=holding(bad))
    if good.dtype != float:
        huge = np.append(good[:-1].astype(np.int64), 2**62)
        assert_refused(kind, path, "out of range", trees=holding(huge))


@pytest.mark.parametrize(
    ("kind", "name", "wrong"),
    [
        ("regression_tree", "weights", 0),
        ("regression_tree", "values", np.nan),
        ("regression_tree", "impurities", -1),
        ("monotonic", "limits", 2),
        ("monotonic", "limits", np.nan),
    ],
)
def test_each_array_by_node_is_checked(kind, name, wrong, path):
    tree = ft.load(kept(kind)).tree_
    changed = getattr(tree.payload, name).copy()
    changed[-1] = wrong
    for bad in (changed, changed[:-1], np.ones_like(changed, np.float32)):
        holder = replace(tree, payload=replace(tree.payload, **{name: bad}))
        assert_refused(kind, path, "damaged", trees=[holder])


def test_classes_and_numbers_do_not_mix(path):
    classes, numbers = (ft.load(kept(kind))._model for kind in ("tree", "regression_tree"))
    assert_refused("tree", path, "other classes", trees=numbers.trees)
    assert_refused(
        "regression_tree", path, "another estimator", trees=classes.trees, head=classes.head
    )
    assert_refused("regression_tree", path, "other outputs", head=NumberHead(2))
    assert_refused("regression_tree", path, "a name each", head=NumberHead(1, ("a", "b")))


def test_a_tree_with_a_cycle(path):
    tree = ft.load(kept("tree")).tree_
    cyclic = replace(tree, n_children=tree.n_children[::-1])
    assert_refused("tree", path, "do not form a tree", trees=[cyclic])


@pytest.mark.parametrize(
    ("spec", "match"),
    [
        (ColumnSpec(ColumnType.CATEGORY, ("east",)), "a level that its column lacks"),
        (ColumnSpec(ColumnType.CATEGORY), "levels is of type"),
        (ColumnSpec(ColumnType.NUMBER), "does not suit its column"),
    ],
)
def test_a_schema_that_does_not_suit_the_tree(spec, match, path):
    schema = ft.load(kept("tree"))._model.schema
    assert_refused("tree", path, match, schema=replace(schema, specs=schema.specs | {2: spec}))


def test_a_forest_that_does_not_add_up(path):
    assert_refused("forest", path, "tree_weights", tree_weights=np.ones(2))
    assert_refused("forest", path, "other classes", head=ClassHead(np.arange(2)))
    assert_refused(
        "forest", path, "cost_matrix", head=ClassHead(np.arange(3), None, np.ones((2, 2)))
    )


def test_rules_that_do_not_add_up(path):
    first, *_, last = ft.load(kept("rules")).rules_
    stray = replace(first, conditions=(replace(first.conditions[0], column=6),))
    assert_refused("rules", path, "not a default", rules=[first])
    assert_refused("rules", path, "column is out of range", rules=[stray, last])
    assert_refused("rules", path, "class is out of range", rules=[replace(last, class_number=3)])


@pytest.mark.parametrize("kind", KINDS)
def test_altered_arrays_are_refused_or_predict(kind, path):
    rng, (X, _), n_loaded = np.random.default_rng(0), mixed_table(30), 0

    def alter(data):
        data = bytearray(data)
        data[rng.integers(len(data))] = rng.choice([0, 1, 2, 3, 7, 255])
        return bytes(data)

    for _ in range(60):
        rewrite(kind, path, "arrays.bin", alter)
        with contextlib.suppress(ft.ModelFileError):
            assert ft.load(path).predict_proba(X).shape == (30, 3)
            n_loaded += 1
    assert n_loaded
