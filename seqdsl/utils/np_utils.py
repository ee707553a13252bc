"""Array helpers, at the place where older Keras programs look for them."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from seqdsl.errors import InputError


def to_categorical(x: ArrayLike, num_classes: int | None = None) -> NDArray[Any]:
    """Class numbers as one-hot rows."""
    labels = np.asarray(x, np.float64)
    if labels.ndim > 1 and labels.shape[-1] == 1:
        labels = labels[..., 0]
    count = num_classes or int(np.nanmax(labels, initial=0)) + 1
    rows = labels[..., None] == np.arange(count)
    if (stray := ~rows.any(-1)).any():
        message = f"{labels[stray][0]:g} is not a class number from 0 to {count - 1}"
        raise InputError(message, "number the classes from 0")
    return np.asarray(rows, np.float32)
