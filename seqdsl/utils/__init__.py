"""Helpers that Keras programs use."""

from seqdsl.utils import np_utils as np_utils
from seqdsl.utils.np_utils import to_categorical as to_categorical
from seqdsl.utils.seeds import set_random_seed as set_random_seed
from seqdsl.vocabulary.publishing import publish

publish(globals(), "np_utils", "set_random_seed", "to_categorical")
