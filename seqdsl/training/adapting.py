"""Gives `Normalization` layers their statistics."""

from typing import Any

import numpy as np
import torch

from seqdsl import layers
from seqdsl.errors import raise_problems
from seqdsl.layers.graph import Graph
from seqdsl.nn.network import Network
from seqdsl.nn.normalization import Normalization
from seqdsl.nn.pipeline import Pipeline
from seqdsl.spec.shapes import infer_shapes
from seqdsl.training.arrays import read_inputs
from seqdsl.training.examples import Supply
from seqdsl.training.inference import answering, chunks


def adapt_alone(layer: layers.Normalization, data: Any) -> None:
    entry, output = layers.Input(), layer.output
    graph = Graph([entry], [layer(entry)])
    layer.output = output
    _, (rows,) = read_inputs(graph, data, None)
    shapes = infer_shapes(graph, [rows.shape[1:]])
    raise_problems(shapes.problems)
    Network(graph, shapes, np.random.default_rng(0))
    layer.module.adapt(torch.split(torch.from_numpy(rows), max(1, 2**20 // rows[0].size)))


def adapt_remaining(pipeline: Pipeline, examples: Supply) -> None:
    """Each layer that was never adapted takes the statistics of what training rows give it."""
    encoder, network = pipeline.encoder, pipeline.network
    for module, sources in network.calls:
        if isinstance(module, Normalization) and not module.is_adapted:
            with answering(pipeline):
                module.adapt(
                    network.run(encoder(encoder.prepare(chunk.inputs))).values[sources[0]]
                    for chunk in chunks(pipeline, examples)
                )
