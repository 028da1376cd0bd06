"""Whatever is done to a file of any kind, it is refused or gives a model that works.

Checksums catch accidents, so these edits keep them right, as a faulty writer would.
`make test-bounds` also shows that no kernel then reads out of bounds.
"""

import contextlib
import json
import math
import os
import tracemalloc
import warnings
import zipfile

import numpy as np
import pytest
from scipy import sparse
from sklearn.base import is_regressor

import fasttree as ft
from tests.conftest import pick
from tests.saving.keep import KEPT, table_for

FILES = {path.name.partition("-")[0]: path for path in sorted(KEPT.glob("*.fasttree"))}
ODD_VALUES = [None, True, False, 0, 1, -1, 2, 7, 65_535, 2**31, 2**63, 10**30, 0.5, 1e308, "", "x"]
ODD_VALUES += [[], [0], {"float": ["nan"]}, {"float": ["inf"]}, {"tuple": []}, {"dict": []}]
ODD_DTYPES = ["|u1", "|b1", "<u2", "<u4", "<i8", "<f4", "<f8", "<U1", "<M8[s]"]
ROUNDS = int(os.environ.get("FASTTREE_DAMAGE_ROUNDS", 150))


@pytest.fixture(params=[*FILES, "sparse_neighbors"])
def original(request, tmp_path):
    if request.param in FILES:
        return FILES[request.param]
    model = ft.KNeighborsClassifier()
    X, y = table_for(model, 40)
    model.fit(sparse.csr_array(X.to_numpy(float)), y).save(tmp_path / "original")
    return tmp_path / "original"


def places(value):
    """Every (list, position) in a document."""
    for part in value.values() if isinstance(value, dict) else [value]:
        for position, item in enumerate(part if isinstance(part, list) else ()):
            yield part, position
            yield from places(item)


def edit_document(rng, members):
    document = json.loads(members["model.json"])
    everywhere = list(places(document))
    (holder, position), (other, other_position) = pick(rng, everywhere), pick(rng, everywhere)
    value, choice = holder[position], rng.integers(5)
    if choice == 0:
        del holder[position]
    elif choice == 1:
        holder[position] = json.loads(json.dumps(other[other_position]))
    elif choice < 4 and type(value) is int:
        holder[position] = value + pick(rng, [-8, -1, 1, 8])
    elif choice < 4 and value in ODD_DTYPES:
        holder[position] = pick(rng, ODD_DTYPES)
    else:
        holder[position] = pick(rng, ODD_VALUES)
    members["model.json"] = json.dumps(document)


def edit_arrays(rng, members):
    data, size = members["arrays.bin"], pick(rng, [1, 1, 2, 8])
    place = rng.integers(len(data) - size)
    patch = pick(rng, [rng.bytes(size), *(bytes([byte]) * size for byte in (0, 1, 2, 255))])
    members["arrays.bin"] = data[:place] + patch + data[place + size :]


def outputs(model, X):
    return model.predict(X) if is_regressor(model) else model.predict_proba(X)


def use(model, X):
    """Only an edited parameter or column can still be refused, when the model is given rows."""
    try:
        found = outputs(model, X)
    except ValueError as error:
        if not str(error).startswith(("X ", "Column ", "The '", *model.get_params())):
            raise
        return
    if is_regressor(model):
        assert not np.isnan(found).any()
    else:
        assert found.shape == (len(X), len(model.classes_))
        assert ((found >= 0) & (found <= 1 + 1e-9)).all()
    assert len(model.predict(X)) == len(X)
    for name in ("to_text", "to_rules", "to_dict"):
        str(getattr(model, name, str)())


@pytest.mark.parametrize("edit", [edit_document, edit_arrays])
def test_an_edited_file_is_refused_or_works(original, edit, tmp_path):
    X, path, n_loaded = table_for(ft.load(original), 30, 1)[0], tmp_path / "model", 0
    with zipfile.ZipFile(original) as archive:
        intact = {name: archive.read(name) for name in archive.namelist()}
    for seed in range(ROUNDS):
        edit(np.random.default_rng(seed), members := dict(intact))
        with zipfile.ZipFile(path, "w") as archive:
            for name, data in members.items():
                archive.writestr(name, data)
        print(seed)  # shown with a failure
        with contextlib.suppress(ft.ModelFileError), warnings.catch_warnings(action="ignore"):
            use(ft.load(path), X)
            n_loaded += 1
    assert 0 < n_loaded < ROUNDS


def test_an_accident_is_noticed_or_harmless_and_allocates_little(original, tmp_path):
    data, model, path = original.read_bytes(), ft.load(original), tmp_path / "model"
    X, rng = table_for(model, 30, 1)[0], np.random.default_rng(0)
    with warnings.catch_warnings(action="ignore"):
        expected, peak = outputs(model, X), 0
        for _ in range(ROUNDS):
            # Half of them in the ZIP's directory, which has the sizes and no checksum.
            place = rng.integers(pick(rng, [0, len(data) - 200]), len(data))
            patch, lost = pick(rng, [b"", b"\x7f", b"\xff" * 4]), pick(rng, [None, 1, math.inf])
            stop = min(place + (len(patch) if lost is None else lost), len(data))
            path.write_bytes(data[:place] + patch + data[stop:])
            tracemalloc.start()
            try:
                loaded = ft.load(path)
            except ft.ModelFileError:
                continue
            finally:
                peak = max(peak, tracemalloc.get_traced_memory()[1])
                tracemalloc.stop()
            assert np.array_equal(outputs(loaded, X), expected)
    assert peak < 10**7
