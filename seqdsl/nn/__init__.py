"""The arithmetic of each word, in torch. Importing this registers every layer's module."""

from seqdsl.nn import activation, blocks, convolution, core, merging, noise, normalization  # noqa: F401
