"""The handwritten digits of LeCun, Cortes and Burges."""

from os import PathLike
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from seqdsl.data import Arrays

ADDRESS = "https://storage.googleapis.com/tensorflow/tf-keras-datasets/mnist.npz"
SHA256 = "731c5ac602752760c8e48fbffcf8c3b850d9dc2a2aedcf2cc48468fc17b673d1"

Pair = tuple[NDArray[Any], NDArray[Any]]


def load_data(path: str | PathLike[str] = "mnist.npz") -> tuple[Pair, Pair]:
    """`(x_train, y_train), (x_test, y_test)`, from `path` if it exists, else downloaded once."""
    from seqdsl.training.arrays import read_archive

    splits = read_archive(Arrays(path) if Path(path).exists() else Arrays(ADDRESS, sha256=SHA256))
    return splits["train"], splits["test"]
