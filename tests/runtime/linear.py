"""Linear models with fixed weights, so that scoring is tested without training."""

import numpy as np

from seqdsl.data import Table
from seqdsl.features.dataset import load_table
from seqdsl.features.draft import Order
from seqdsl.features.graph import write_preprocessing
from seqdsl.runtime.metadata import write_metadata
from seqdsl_onnx.graph import Graph, Port, apply, integers
from seqdsl_onnx.serialize import serialize


def fitted(source, target, task="classes", **arguments):
    source = source if hasattr(source, "columns") else str(source)
    tasks = [task] * (len(target) if isinstance(target, list) else 1)
    return load_table(Table(source, target=target, **arguments), Order(tasks, seed=0))


def linear_model(schema):
    """The bytes of a file whose answers depend on every input."""
    ports, tensors = write_preprocessing(schema)
    random = np.random.default_rng(0)
    outputs = []
    for target in schema.targets:
        total = _weighted_sum(schema, tensors, len(target.classes) or 1, random)
        prediction, probabilities = schema.output_names(target)
        if target.classes:
            classes = np.array(
                target.classes, object if isinstance(target.classes[0], str) else None
            )
            chosen = apply("Gather", classes, apply("ArgMax", total, axis=1, keepdims=0))
            shape = (None, len(classes))
            outputs.append(Port(prediction, chosen, classes.dtype, (None,)))
            outputs.append(Port(probabilities, apply("Softmax", total), np.float32, shape))
        else:
            number = apply("Cast", apply("Reshape", total, integers(-1)), to=11)
            outputs.append(Port(prediction, number, np.float64, (None,)))
    return serialize(Graph(ports, outputs), write_metadata(schema, "# the spec", {}))


def _weighted_sum(schema, tensors, units, random):
    def weights(rows):
        return random.normal(size=(rows, units)).astype(np.float32)

    widths = [int(np.prod(array.shape)) for array in schema.arrays]
    widths += [schema.number_width] if schema.numbers else []
    terms = [
        apply("MatMul", apply("Reshape", tensor, integers(-1, width)), weights(width))
        for tensor, width in zip(tensors, widths, strict=False)
    ]
    for column, slots in zip(schema.categories, tensors[len(widths) :], strict=True):
        terms.append(apply("Gather", weights(len(column.shares) + 1), slots))
    return apply("Sum", *terms)
