"""The file needs no seqdsl: python examples/bare_onnxruntime.py runs/demo/model.onnx"""

import json
import os
import sys

import numpy as np

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import onnxruntime

session = onnxruntime.InferenceSession(sys.argv[1])
about = json.loads(session.get_modelmeta().custom_metadata_map["seqdsl"])

prediction, probabilities = session.run(
    ["prediction", "probabilities"],
    {
        "island": np.array(["Biscoe"], dtype=object),
        "bill_length_mm": np.array([47.5]),
        "bill_depth_mm": np.array([14.8]),
        "flipper_length_mm": np.array([215.0]),
        "body_mass_g": np.array([np.nan]),
        "sex": np.array(["female"], dtype=object),
    },
)
print(
    prediction[0], dict(zip(about["targets"][0]["classes"], probabilities[0].tolist(), strict=True))
)
