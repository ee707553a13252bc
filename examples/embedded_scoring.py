"""Scoring inside another program, without torch: python examples/embedded_scoring.py runs/demo"""

import sys

from seqdsl import InputError, Predictor

penguins = Predictor(sys.argv[1])

bird = {
    "island": "Biscoe",
    "bill_length_mm": 47.5,
    "bill_depth_mm": "14.8",  # Numbers may come as text,
    "flipper_length_mm": 215,
    "body_mass_g": None,  # and values may be missing.
    "sex": "female",
}
print(penguins.predict_one(bird))

smaller = bird | {"island": "Torgersen", "bill_length_mm": 37, "bill_depth_mm": 19}
print(penguins.predict([bird, smaller])["prediction"], penguins.classes)

try:
    penguins.predict_one(bird | {"flipper_length_mm": "long"})
except InputError as error:
    print(f"refused {error.column}")
