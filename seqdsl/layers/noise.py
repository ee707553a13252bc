"""Layers that disturb training and do nothing afterwards."""

from seqdsl.layers.base import Transparent
from seqdsl.vocabulary.values import NonNegative, Share


class Dropout(Transparent):
    """Zeroes values at random during training, and scales the rest up to keep their sum."""

    rate: Share
    """The share of values that are zeroed."""


class GaussianNoise(Transparent):
    """Adds normally distributed noise during training."""

    stddev: NonNegative
    """The noise's standard deviation."""


class RowMixing(Transparent):
    """Moves each row part of the way to another of its batch during training. Its target stays."""

    stddev: NonNegative
    """The part is the size of a normal number with this standard deviation."""
