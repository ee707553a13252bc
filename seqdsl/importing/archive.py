"""The parts of a `.keras` file: a zip of `config.json` and `model.weights.h5`."""

import io
import json
import zipfile
import zlib
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from seqdsl.errors import SeqdslError
from seqdsl.layers.base import Sizes

_MOST_BYTES = {"config.json": 2**24, "model.weights.h5": 2**32}


class Archive:
    def __init__(self, path: Path) -> None:
        self._damaged = SeqdslError(
            f"{path} is not a whole Keras 3 model",
            'load it in Keras 3 and save it again with model.save("model.keras")',
        )
        try:
            with zipfile.ZipFile(path) as archive:
                for name, most in _MOST_BYTES.items():
                    if archive.getinfo(name).file_size > most:
                        raise SeqdslError(f"{name} in {path} unpacks to over {most >> 20:,} MB")
                self.config: dict[str, Any] = json.loads(archive.read("config.json"))
                self._weights = h5py.File(io.BytesIO(archive.read("model.weights.h5")))
        except FileNotFoundError:
            raise
        except (zipfile.BadZipFile, zlib.error, KeyError, ValueError, OSError, RecursionError):
            raise self._damaged from None

    def close(self) -> None:
        self._weights.close()

    def damaged(self) -> SeqdslError:
        return self._damaged

    def weight(self, path: str, shape: Sizes) -> NDArray[Any]:
        """HDF5 can point into other files, in three ways. None of them is followed."""
        node = self._weights
        for name in path.split("/"):
            if not isinstance(node.get(name, getlink=True), h5py.HardLink):
                raise self._damaged
            node = node[name]
        if not isinstance(node, h5py.Dataset) or node.external or node.is_virtual:
            raise self._damaged
        if node.shape != shape or node.dtype.kind not in "fiu":
            raise self._damaged
        return np.asarray(node[()], np.float32)
