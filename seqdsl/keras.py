"""Makes `seqdsl.keras.layers` and the like stand in for `tensorflow.keras.layers`."""

import sys
from importlib import import_module

from seqdsl.vocabulary.publishing import MODULES

for _path in (*MODULES, "utils", "utils.np_utils", "datasets", "datasets.mnist"):
    sys.modules[f"{__name__}.{_path}"] = import_module(f"seqdsl.{_path}")
sys.modules[__name__] = import_module("seqdsl")
