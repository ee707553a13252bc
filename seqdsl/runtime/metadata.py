"""What an exported file says about itself."""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

from seqdsl import __version__
from seqdsl.errors import SeqdslError
from seqdsl.runtime.schema import Schema

KEY = "seqdsl"
FORMAT = 1


class Metadata(NamedTuple):
    schema: Schema
    spec: str
    metrics: dict[str, dict[str, Any]]
    version: str = __version__

    def to_json(self) -> dict[str, Any]:
        about = {"format": FORMAT, "version": self.version}
        return about | self.schema.to_json() | {"metrics": self.metrics, "spec": self.spec}


def write_metadata(schema: Schema, spec: str, metrics: dict[str, dict[str, Any]]) -> dict[str, str]:
    """The `metadata_props` of an exported file."""
    return {KEY: json.dumps(Metadata(schema, spec, metrics).to_json(), separators=(",", ":"))}


def read_metadata(properties: Mapping[str, str], origin: str = "the model") -> Metadata:
    if KEY not in properties:
        message = f"{origin} is an ONNX file that seqdsl did not write"
        raise SeqdslError(message, "give the model.onnx of a run of `seqdsl train`")
    try:
        data = json.loads(properties[KEY])
        if data["format"] > FORMAT:
            message = f"{origin} has format {data['format']}; this seqdsl reads up to {FORMAT}"
            raise SeqdslError(message, "upgrade seqdsl")
        return Metadata(Schema.from_json(data), data["spec"], data["metrics"], data["version"])
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise SeqdslError(f"the metadata of {origin} is damaged", "export it again") from error
