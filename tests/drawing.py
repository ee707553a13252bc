"""Draws valid words and models from their declarations, so that a new word needs no new test."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import MISSING
from types import NoneType, UnionType
from typing import Annotated, Literal, Union, get_args, get_origin

import numpy as np

from seqdsl import Activation, Dense, Flatten, Input, Model, initializers
from seqdsl.activations import Function
from seqdsl.errors import DeclarationError
from seqdsl.layers.base import Layer
from seqdsl.layers.graph import Graph
from seqdsl.spec.shapes import infer_shapes
from seqdsl.vocabulary.values import Shape
from seqdsl.vocabulary.word import Word

ROW_SHAPES = [(6,), (4, 3), (6, 2), (5, 6, 2), (4, 4, 1)]
# These say where a layer stands, not what it does.
PLACING = ("input_shape", "name", "trainable")


def names(words):
    return [word.__name__ for word in words]


def draw_value(hint, rng):
    origin, arguments = get_origin(hint), get_args(hint)
    if origin is Annotated:
        return draw_value(arguments[0], rng)
    if origin in (Union, UnionType):
        return draw_value(rng.choice([*arguments, arguments[0]]), rng)
    if origin is Literal:
        return rng.choice(arguments)
    if origin is Sequence:
        return [draw_value(arguments[0], rng) for _ in range(rng.randint(1, 3))]
    if origin is Mapping:
        return {draw_value(arguments[0], rng): draw_value(arguments[1], rng)}
    if issubclass(hint, Shape):
        return [rng.randint(1, 3) for _ in range(hint.length or 1)]
    if issubclass(hint, Word):
        # Inside a block: neither another block, nor a layer that needs whole numbers.
        words = [word for word in hint.kinds() if not {"layers", "input_dim"} & set(word.fields)]
        return draw_word(rng.choice(words), rng)
    plain = {
        NoneType: [None],
        bool: [True, False],
        int: [-1, 1, 2, 3, 4, 6],
        float: [0.05, 0.25, 0.5, 0.75],
        str: ["a", "it's", 'say "b"', "é\n"],
        Function: list(Function),
    }
    return rng.choice(plain[hint])


def draw_word(word, rng, skip=PLACING, **fixed):
    for _ in range(1000):
        chosen = {
            name: draw_value(field.type, rng)
            for name, field in word.fields.items()
            if name not in (*skip, *fixed) and (field.default is MISSING or rng.random() < 0.4)
        }
        try:
            return word(**chosen, **fixed)
        except DeclarationError:
            continue
    raise AssertionError(f"no valid {word.__name__} was drawn")


def attach(layer, x, rng):
    """The layer called on `x` or, if it merges, on `x` and a sibling."""
    return layer([x, Activation(rng.choice(["tanh", "sigmoid"]))(x)] if layer.merges else x)


def fits(entry, output):
    try:
        graph = Graph([entry], [output])
        shapes = infer_shapes(graph)
    except DeclarationError:
        return False
    return not shapes.problems and all(is_sound(call, shapes) for call in graph.calls)


def is_sound(call, shapes):
    """Leaves out what Keras refuses only when it builds the layer, or only on its torch backend."""
    layer = call.layer
    if shapes.tensors[call.sources[0]] != shapes.received[layer][0]:
        return False
    for weight in shapes.weights[layer].values():
        if (
            isinstance(weight.initializer, initializers.Orthogonal)
            and len(weight.shape) - weight.stacked < 2
        ):
            return False
    if hasattr(layer, "inside"):
        graph, inside = layer.inside(shapes.received[layer][0])
        return all(is_sound(each, inside) for each in graph.calls)
    inner = getattr(layer, "activation", None)
    return getattr(inner, "axis", -1) == -1 or len(shapes.received[layer][0]) >= inner.axis


def draw_around(kind, seed):
    """A model with one layer of this kind between two that learn, and rows for it."""
    rng = random.Random(seed)
    for _ in range(5000):
        entry, layer = Input(rng.choice(ROW_SHAPES)), draw_word(kind, rng)
        takes_indices = hasattr(layer, "input_dim")
        x = entry if takes_indices else Dense(entry.shape[-1], activation="tanh")(entry)
        output = Dense(2)(Flatten()(attach(layer, x, rng)))
        if fits(entry, output):
            draws = np.random.default_rng(seed)
            shape = (100, *entry.shape)
            rows = (
                draws.integers(layer.input_dim, size=shape)
                if takes_indices
                else draws.normal(size=shape)
            )
            return Model(entry, output), layer, rows.astype("float32")
    raise AssertionError(f"no valid place for {kind.__name__} was drawn")


def draw_model(rng, among=None):
    """A graph of any layers, some of them shared, with one or two outputs."""
    entry = Input(rng.choice(ROW_SHAPES))
    tensors, used = [entry, Dense(3)(entry)], []
    kinds = [kind for kind in Layer.kinds() if "input_dim" not in kind.fields]
    kinds = [kind for kind in kinds if among is None or kind.__name__ in among]
    while len(tensors) < 7:
        layer = (
            rng.choice(used) if used and rng.random() < 0.15 else draw_word(rng.choice(kinds), rng)
        )
        if "exponential" in repr(layer):
            continue
        x = layer([tensors[-1], rng.choice(tensors)] if layer.merges else tensors[-1])
        if fits(entry, x):
            tensors.append(x)
            used.append(layer)
    ends = [tensors[-1], rng.choice(tensors[1:])][: rng.randint(1, 2)]
    return Model(entry, [Dense(2)(Flatten()(end)) for end in ends])


def stir(model, seed=0):
    """Move every weight off its tidy first value, keeping signs, so that each one matters."""
    draws = np.random.default_rng(seed)
    weights = model.get_weights()
    model.set_weights(
        [w + np.abs(draws.normal(size=w.shape)) * 0.1 * bool(w.ndim) for w in weights]
    )


def close(actual, desired, tolerance=1e-5):
    if not isinstance(desired, list):
        actual, desired = [actual], [desired]
    assert len(actual) == len(desired)
    for a, d in zip(actual, desired, strict=True):
        assert np.isfinite(d).all()
        np.testing.assert_allclose(a, d, rtol=tolerance, atol=tolerance)
