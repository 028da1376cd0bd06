"""Peers that only predict, with a forest of scikit-learn's. Each returns its `predict`."""

from pathlib import Path
from tempfile import TemporaryDirectory

_MAX_DEPTH = 8  # A C compiler takes many minutes over a deeper forest.


def can_run(job, split):
    is_shallow = 0 < (job.max_depth or 0) <= _MAX_DEPTH
    return is_shallow and bool(job.forest_trees) and split.n_classes not in (1, None)


def compiled(forest, X, threads):
    import tl2cgen
    import treelite

    model = treelite.sklearn.import_model(forest)
    with TemporaryDirectory() as folder:
        library = Path(folder, "forest.so")
        tl2cgen.export_lib(model, "gcc", library, {"parallel_comp": threads})
        predictor = tl2cgen.Predictor(library, nthread=threads)
    return lambda X: forest.classes_[predictor.predict(tl2cgen.DMatrix(X))[:, 0].argmax(axis=1)]


def as_onnx(forest, X, threads):
    import onnxruntime
    from skl2onnx import to_onnx

    model = to_onnx(forest, X[:1], options={"zipmap": False})
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    return lambda X: session.run(["label"], {"X": X})[0]


CONVERTERS = {"tl2cgen": compiled, "ONNX Runtime": as_onnx}
MODULES = {"tl2cgen": "tl2cgen", "ONNX Runtime": "onnxruntime"}
