"""The one place that imports onnxruntime."""

import os

from seqdsl.extras import require

require("running a model", "cpu")
# Only a setting made before onnxruntime starts stops its first telemetry event.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import onnxruntime  # noqa: E402

__all__ = ["onnxruntime"]
