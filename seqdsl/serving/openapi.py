"""The OpenAPI description of one model's service. The form is drawn from it too."""

from collections.abc import Iterator, Sequence
from typing import Any

from seqdsl.runtime.dates import write_moment
from seqdsl.runtime.predictor import Predictor
from seqdsl.runtime.schema import NumberColumn, Schema

Json = dict[str, Any]

_NUMBER = {"type": "number"}
_ANSWERED_TYPES = {"string": "string", "bool": "boolean", "int64": "integer"}
_MOST_EXAMPLE_LABELS = 1000
_REFUSALS = {
    "400": "The body is not JSON.",
    "415": "The content type is not application/json.",
    "422": "A record cannot be read.",
}
_ERROR = {
    "type": "object",
    "required": ["error"],
    "properties": {
        "error": {"type": "string"},
        "help": {"type": ["string", "null"]},
        "column": {"type": ["string", "null"]},
        "row": {"type": ["integer", "null"], "description": "Counted from 1."},
    },
}


def describe(predictor: Predictor, has_token: bool) -> Json:
    refusals = _REFUSALS | ({"401": "The token is missing or wrong."} if has_token else {})
    predict = {
        "operationId": "predict",
        "summary": "Answer one record, or each of a list in order.",
        "requestBody": {"required": True, "content": _one_or_list("Record")},
        "responses": {
            "200": {"description": "The answers.", "content": _one_or_list("Answer")},
            "413": {"description": "The body is too large."},
            **{
                status: {"description": text, "content": _as_json(_named("Error"))}
                for status, text in refusals.items()
            },
        },
    }
    return {
        "openapi": "3.1.0",
        "info": {
            "title": f"Predict {', '.join(target.name for target in predictor.schema.targets)}",
            "version": predictor.metadata.version,
        },
        "security": [{"token": []}] if has_token else [],
        "paths": {
            "/predict": {"post": predict},
            "/health": {"get": _reading("health", "The model is loaded.") | {"security": []}},
            "/metrics": {"get": _reading("metrics", "Prometheus metrics.")},
        },
        "components": {
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
            "schemas": {
                "Record": _object(dict(_fields(predictor.schema))),
                "Answer": _object(dict(_outputs(predictor))),
                "Error": _ERROR,
            },
        },
    }


def _fields(schema: Schema) -> Iterator[tuple[str, Json]]:
    columns = {column.name: _number(column) for column in schema.numbers}
    for column in schema.categories:  # No enum, as a label that training never saw is answered.
        labels = column.labels[:_MOST_EXAMPLE_LABELS]
        columns[column.name] = {"type": ["string", "null"], "examples": labels}
    yield from ((name, columns.pop(name)) for name in schema.layout if name in columns)
    yield from columns.items()
    for array in schema.arrays:
        if array.columns and len(schema.arrays) == 1:
            yield from ((name, _NUMBER) for name in array.columns)
        else:
            yield array.name, _nested(_NUMBER, array.shape)


def _number(column: NumberColumn) -> Json:
    spell = write_moment if column.date else "{:.10g}".format
    return {
        "type": ["string" if column.date else "number", "null"],
        "description": f"In training, {spell(column.low)} to {spell(column.high)}.",
        "examples": [write_moment(column.fill) if column.date else float(spell(column.fill))],
    }


def _outputs(predictor: Predictor) -> Iterator[tuple[str, Json]]:
    schema = predictor.schema
    classes = {schema.output_names(target)[1]: target.classes for target in schema.targets}
    for port in predictor.ports()["outputs"]:
        value = {"type": _ANSWERED_TYPES.get(port["type"], ["number", "null"])}
        if classes.get(port["name"]):
            yield port["name"], {"type": "object", "additionalProperties": value}
        else:
            yield port["name"], _nested(value, port["shape"][1:])


def _nested(item: Json, shape: Sequence[int]) -> Json:
    for length in reversed(shape):
        item = {"type": "array", "items": item, "minItems": length, "maxItems": length}
    return item


def _object(properties: Json) -> Json:
    return {"type": "object", "required": list(properties), "properties": properties}


def _named(name: str) -> Json:
    return {"$ref": f"#/components/schemas/{name}"}


def _as_json(schema: Json) -> Json:
    return {"application/json": {"schema": schema}}


def _one_or_list(name: str) -> Json:
    return _as_json({"oneOf": [_named(name), {"type": "array", "items": _named(name)}]})


def _reading(name: str, description: str) -> Json:
    return {"operationId": name, "responses": {"200": {"description": description}}}
