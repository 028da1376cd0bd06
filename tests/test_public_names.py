"""Every public name has a docstring that covers its parameters, and a place in the reference."""

import inspect
import re
from functools import cached_property
from pathlib import Path

import pytest

import fasttree
from fasttree import probability
from fasttree.explain.explanations import Explanation, Step
from fasttree.explain.report import Report
from fasttree.explain.shapley.result import ShapValues
from fasttree.learners.overfitting import Accuracies, OverfittingCurve
from fasttree.model.conditions import Condition
from fasttree.model.tree import Tree
from fasttree.prediction.rules import NumberRule, Rule, RuleList
from fasttree.probability.information import ClassCounts

EXPORTED = {
    name: getattr(module, name) for module in (fasttree, probability) for name in module.__all__
}
# Users get these as results, and never call their constructors.
RESULTS = (
    *(Accuracies, ClassCounts, Condition, Explanation, OverfittingCurve),
    *(NumberRule, Report, Rule, RuleList, ShapValues, Step, Tree),
)
PUBLIC = EXPORTED | {kind.__name__: kind for kind in RESULTS}
NOT_CALLED = {*RESULTS, probability.BayesNetwork, probability.JointDistribution}
REFERENCE = (Path(__file__).parents[1] / "docs/reference.md").read_text(encoding="utf-8")


def members(kind):
    """The functions behind the public methods and properties that fasttree gives a class."""
    found = {}
    for name in dir(kind) if inspect.isclass(kind) else ():
        member = getattr(kind, name, None)
        if isinstance(member, property | cached_property):
            member = member.fget if isinstance(member, property) else member.func
        module = getattr(member, "__module__", None) or ""
        is_ours = inspect.isroutine(member) and module.startswith("fasttree")
        if is_ours and name[0] != "_" and name != "get_params":
            found[name] = member
    return found


def parameters(function):
    if function in NOT_CALLED or function is fasttree.ModelFileError:
        return set()
    return set(inspect.signature(function).parameters) - {"self"}


def quoted(text):
    return set(re.findall(r"\w+", " ".join(re.findall(r"`([^`]+)`", text))))


def described(function, siblings, seen=()):
    """The names that a docstring quotes or heads an entry with, and those where it points."""
    text = inspect.getdoc(function) or ""
    headings = re.findall(r"^(\w+(?:, \w+)*)(?: : .*)?$", text, re.MULTILINE)
    names = quoted(text) | {*", ".join(headings).split(", "), *re.findall(r"\b[Xy]\b", text)}
    for name in quoted(text) - set(seen):
        if target := siblings.get(name) or PUBLIC.get(name):
            names |= described(target, siblings, (*seen, name))
    return names


@pytest.mark.parametrize("name", PUBLIC)
def test_docstrings_cover_the_parameters(name):
    thing, gaps = PUBLIC[name], {}
    assert thing.__doc__
    for label, function in {name: thing, **members(thing)}.items():
        if lacking := parameters(function) - described(function, members(thing)):
            gaps[label] = lacking
        elif not function.__doc__ and label not in described(thing, {}):
            gaps[label] = "no docstring"
    assert gaps == {}


@pytest.mark.parametrize("name", EXPORTED)
def test_the_reference_has_every_name_method_and_parameter(name):
    wanted = {name, *members(EXPORTED[name]), *parameters(EXPORTED[name])}
    for method in members(EXPORTED[name]).values():
        wanted |= parameters(method)
    assert wanted - quoted(REFERENCE) == set()


def test_the_reference_has_every_kind_of_result():
    assert {kind.__name__ for kind in RESULTS} - quoted(REFERENCE) == set()
