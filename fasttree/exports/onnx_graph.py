"""Collecting an ONNX graph's nodes, constants and inputs under names that cannot clash."""

import json
from collections.abc import Iterable
from typing import Any

import numpy as np
from onnx import ModelProto, helper, numpy_helper

_ML = "ai.onnx.ml"
_ML_OPERATORS = ("LabelEncoder", "TreeEnsemble")
_OPSETS = [helper.make_opsetid("", 21), helper.make_opsetid(_ML, 5)]


def _described(name: str, dtype: Any, shape: list[Any]) -> Any:
    kind = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    return helper.make_tensor_value_info(name, kind, shape)


class Graph:
    """A value is known by its name. `reserved` are those that inputs may have."""

    def __init__(self, reserved: Iterable[str]) -> None:
        self._taken = set(reserved)
        self._nodes: list[Any] = []
        self._constants: list[Any] = []
        self._inputs: list[Any] = []
        self._outputs: list[Any] = []

    def _new_name(self, name: str | None = None) -> str:
        name = name or f"ft{len(self._taken)}"
        while name in self._taken:
            name += "_"
        self._taken.add(name)
        return name

    def input(self, name: str, dtype: Any, *widths: int) -> str:
        self._inputs.append(_described(name, dtype, ["rows", *widths]))
        return name

    def constant(self, value: Any) -> str:
        self._constants.append(numpy_helper.from_array(np.asarray(value), self._new_name()))
        return self._constants[-1].name

    def apply(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        """Add a node. An input that is not a name is a constant; an array attribute is a tensor."""
        names = [value if isinstance(value, str) else self.constant(value) for value in inputs]
        attributes = {
            key: numpy_helper.from_array(value) if isinstance(value, np.ndarray) else value
            for key, value in attributes.items()
        }
        domain, result = _ML if operator in _ML_OPERATORS else None, self._new_name()
        self._nodes.append(helper.make_node(operator, names, [result], domain=domain, **attributes))
        return result

    def output(self, name: str, value: str, dtype: Any, *widths: int) -> None:
        name = self._new_name(name)
        self._nodes.append(helper.make_node("Identity", [value], [name]))
        self._outputs.append(_described(name, dtype, ["rows", *widths]))

    def model(self, metadata: dict[str, Any]) -> ModelProto:
        """Each value of `metadata` is written as JSON."""
        parts = self._inputs, self._outputs, self._constants
        graph = helper.make_graph(self._nodes, "fasttree", *parts)
        model = helper.make_model_gen_version(
            graph, opset_imports=_OPSETS, producer_name="fasttree"
        )
        helper.set_model_props(model, {key: json.dumps(value) for key, value in metadata.items()})
        return model
