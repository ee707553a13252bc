"""Data sets that Keras programs load."""

from seqdsl.datasets import mnist

__all__ = ["mnist"]
