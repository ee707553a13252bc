"""A graph as the bytes of an ONNX file."""

from collections.abc import Iterator, Mapping
from itertools import count
from typing import Any

import numpy as np
from onnx import GraphProto, ValueInfoProto, helper, numpy_helper

from seqdsl_onnx.graph import Graph, Port, Value, nodes_behind

# The newest versions that onnxruntime 1.17 and the npm runtimes all read.
IR_VERSION = 8
OPSETS = {"": 17, "ai.onnx.ml": 2}
BATCH_AXIS = "N"


def serialize(graph: Graph, metadata: Mapping[str, str] | None = None, producer: str = "") -> bytes:
    model = helper.make_model(
        GraphProto(),
        ir_version=IR_VERSION,
        opset_imports=[helper.make_opsetid(*opset) for opset in OPSETS.items()],
        producer_name=producer,
    )
    helper.set_model_props(model, dict(metadata or {}))
    taken = {port.name for port in (*graph.inputs, *graph.outputs)}
    _write(graph, model.graph, (name for n in count() if (name := f"v{n}") not in taken))
    return bytes(model.SerializeToString())


def _write(graph: Graph, proto: GraphProto, fresh_names: Iterator[str]) -> None:
    names = {port.value: port.name for port in graph.inputs}
    for port in graph.outputs:
        if port.value.node:
            names.setdefault(port.value, port.name)

    def name_of(value: Value | None) -> str:
        if value is None:
            return ""
        if value not in names:
            names[value] = next(fresh_names)
            if value.array is not None:
                proto.initializer.append(numpy_helper.from_array(value.array, names[value]))
        return names[value]

    def attribute_of(attribute: Any) -> Any:
        if isinstance(attribute, Graph):
            _write(attribute, body := GraphProto(), fresh_names)
            return body
        return (
            numpy_helper.from_array(attribute) if isinstance(attribute, np.ndarray) else attribute
        )

    proto.name = "graph"
    for node in nodes_behind(port.value for port in graph.outputs):
        proto.node.add(
            op_type=node.operator,
            domain=node.domain,
            input=map(name_of, node.inputs),
            output=map(name_of, node.outputs),
            attribute=[
                helper.make_attribute(k, attribute_of(v)) for k, v in node.attributes.items()
            ],
        )
    for port in graph.outputs:
        if (source := name_of(port.value)) != port.name:
            proto.node.add(op_type="Identity", input=[source], output=[port.name])
    proto.input.extend(map(_describe, graph.inputs))
    proto.output.extend(map(_describe, graph.outputs))


def _describe(port: Port) -> ValueInfoProto:
    shape = [BATCH_AXIS if size is None else size for size in port.shape]
    return helper.make_tensor_value_info(port.name, element_type(port.dtype), shape)


def element_type(dtype: Any) -> int:
    return int(helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))
