"""A method answers from one model, even if another thread refits while it runs."""

import itertools
import sys

import numpy as np
import pytest
from scipy import sparse
from sklearn.base import clone

import fasttree as ft

X = np.arange(24.0).reshape(12, 2)
FITS = [(X, np.arange(12) // 6), (X[2:], np.array(list("abcabbcacb")))]


def saved(model, path):
    model.save(path)
    loaded = ft.load(path)
    return loaded.predict(X), getattr(loaded, "n_samples_fit_", 0)


CALLS = {
    "predict": lambda model, _: model.predict(X),
    "predict_proba": lambda model, _: model.predict_proba(X),
    "apply": lambda model, _: model.apply(X),
    "decision_path": lambda model, _: model.decision_path(X),
    "explain": lambda model, _: repr(model.explain(X)),
    "to_text": lambda model, _: model.to_text(),
    "prune": lambda model, _: model.prune("cost_complexity", ccp_alpha=0.01).to_text(),
    "to_sklearn": lambda model, _: model.to_sklearn(X).predict(X),
    "kneighbors_graph": lambda model, _: model.kneighbors_graph(X),
    "save": saved,
}
LEARNERS = [
    ft.DecisionTreeClassifier(),
    ft.RandomForestClassifier(2, bootstrap=False, random_state=0),
    ft.RuleListClassifier(),
    ft.JointClassifier(),
    ft.KNeighborsClassifier(1),
]


def plain(answer):
    if isinstance(answer, tuple):
        return list(map(plain, answer))
    return np.asarray(answer.toarray() if sparse.issparse(answer) else answer).tolist()


def refit_at(step, model, call):
    """Refit as `call` enters one of the estimator's methods for the `step`th time."""
    entered = itertools.count()

    def on_event(frame, event, _):
        if event == "call" and frame.f_locals.get("self") is model and next(entered) == step:
            model.fit(*FITS[1])

    sys.setprofile(on_event)
    try:
        return plain(call(model)), next(entered)
    finally:
        sys.setprofile(None)


@pytest.mark.parametrize(
    ("learner", "method"),
    [(one, name) for one in LEARNERS for name in CALLS if callable(getattr(one, name, None))],
    ids=lambda value: value if isinstance(value, str) else type(value).__name__,
)
def test_a_refit_in_the_middle_of_a_method(learner, method, tmp_path):
    def call(model):
        return CALLS[method](model, tmp_path / "model")

    either = [plain(call(clone(learner).fit(*data))) for data in FITS]
    _, n_steps = refit_at(-1, clone(learner).fit(*FITS[0]), call)
    for step in range(n_steps):
        assert refit_at(step, clone(learner).fit(*FITS[0]), call)[0] in either
