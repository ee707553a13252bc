"""First values of weights. They come from numpy, so a seed means the same on every device."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from seqdsl import initializers as words
from seqdsl.layers.base import Sizes

# What is left of a normal's deviation once it is cut at two deviations.
_TRUNCATED_DEVIATION = 0.87962566103423978


def first_values(word: words.Initializer, shape: Sizes, rng: np.random.Generator) -> NDArray[Any]:
    if isinstance(word, words.Random) and word.seed is not None:
        rng = np.random.default_rng(word.seed)
    match word:
        case words.Zeros():
            return np.zeros(shape)
        case words.Ones():
            return np.ones(shape)
        case words.Constant():
            return np.full(shape, word.value)
        case words.RandomUniform():
            return word.minval + (word.maxval - word.minval) * rng.random(shape, np.float32)
        case words.RandomNormal():
            return rng.normal(word.mean, word.stddev, shape)
        case words.TruncatedNormal():
            values = rng.standard_normal(shape)
            while (outside := np.abs(values) > 2).any():
                values[outside] = rng.standard_normal(np.count_nonzero(outside))
            return np.asarray(word.mean + word.stddev * values)
        case words.Orthogonal():
            matrix = _orthogonal(math.prod(shape[:-1]), shape[-1], rng)
            return np.reshape(word.gain * matrix, shape)
        case words.Preset():
            return first_values(word.scaling, shape, rng)
        case words.VarianceScaling():
            return first_values(_distribution(word, shape), shape, rng)
    raise NotImplementedError(word)


def _distribution(word: words.VarianceScaling, shape: Sizes) -> words.Initializer:
    inputs = math.prod(shape[:-1]) if len(shape) > 1 else shape[0]
    outputs = math.prod(shape[:-2]) * shape[-1]
    fan = {"fan_in": inputs, "fan_out": outputs, "fan_avg": (inputs + outputs) / 2}[word.mode]
    deviation = math.sqrt(word.scale / fan)
    if word.distribution == "uniform":
        return words.RandomUniform(-math.sqrt(3) * deviation, math.sqrt(3) * deviation)
    if word.distribution == "truncated_normal":
        return words.TruncatedNormal(0.0, deviation / _TRUNCATED_DEVIATION)
    return words.RandomNormal(0.0, deviation)


def _orthogonal(rows: int, columns: int, rng: np.random.Generator) -> NDArray[Any]:
    q, r = np.linalg.qr(rng.standard_normal((max(rows, columns), min(rows, columns))))
    q = q * np.sign(np.diag(r))
    return np.asarray(q if rows >= columns else q.T)
