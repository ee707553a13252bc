"""A real `seqdsl serve` on loopback, and a client for it."""

import json
import os
import subprocess
import sys
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from typing import NamedTuple

PENGUIN = {
    "island": "Biscoe",
    "bill_length_mm": 47.5,
    "bill_depth_mm": 14.8,
    "flipper_length_mm": 215,
    "body_mass_g": 5100,
    "sex": None,
}
# As in the light install, where they are absent.
_WITHOUT_HEAVY_PACKAGES = """
import sys
sys.modules.update(dict.fromkeys(["torch", "onnx", "pandas", "pyarrow"]))
from seqdsl.cli.serve import serve
serve()
"""


class Reply(NamedTuple):
    status: int
    text: str

    def json(self):
        def refuse(constant):
            raise AssertionError(f"{constant} is not JSON")

        return json.loads(self.text, parse_constant=refuse)


class Service(NamedTuple):
    url: str

    def connect(self):
        return closing(HTTPConnection(self.url.removeprefix("http://"), timeout=30))

    def ask(self, path, body=None, headers=None):
        headers = {"Content-Type": "application/json"} | (headers or {})
        with self.connect() as connection:
            connection.request("GET" if body is None else "POST", path, body, headers)
            response = connection.getresponse()
            return Reply(response.status, response.read().decode())

    def predict(self, records, headers=None):
        return self.ask("/predict", json.dumps(records), headers)


@contextmanager
def serving(model, *options, token=""):
    """On leaving, the server must have logged nothing, which rules out tracebacks."""
    command = [sys.executable, "-c", _WITHOUT_HEAVY_PACKAGES, str(model), "--port", "0", *options]
    environment = os.environ | {"SEQDSL_TOKEN": token}
    with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True) as process:
        try:
            line = process.stderr.readline()
            assert line.startswith("Serving at http://127.0.0.1:"), line + process.stderr.read()
            yield Service(line.split()[-1])
        finally:
            process.terminate()
        assert process.stderr.read() == ""


def as_json(answer):
    return json.loads(json.dumps(answer))
