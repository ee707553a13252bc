from typing import Literal

Preset = Literal["fast", "default", "best"]


def write_recipe(found: object, source: str, preset: Preset) -> str:
    return ""
