"""Helpers that Keras programs use."""

from seqdsl.utils import np_utils
from seqdsl.utils.np_utils import to_categorical
from seqdsl.utils.seeds import set_random_seed

__all__ = ["np_utils", "set_random_seed", "to_categorical"]
