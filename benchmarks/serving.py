"""Loads `seqdsl serve` and the usual service on loopback: python -m benchmarks.serving [--short]"""

import argparse
import asyncio
import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import cycle
from pathlib import Path
from time import perf_counter
from typing import Any, NamedTuple

import pandas as pd
import uvloop

from benchmarks.harness import DATA, OURS, ROOT, lead, publish, python, race

PAGE, PEER = "serving.md", "FastAPI, pandas and scikit-learn"
UNUSED = ["RowNumber", "CustomerId", "Surname", "Exited"]
CONNECTIONS, PATIENCE_SECONDS = 16, 5
_LENGTH = re.compile(rb"(?i)content-length: (\d+)")


class Exchange(NamedTuple):
    request: bytes
    status: int


@dataclass
class Counts:
    answered: int = 0
    refused: int = 0
    errors: int = 0
    """Another status than the right one, a broken connection, or no response in time."""


def post(body: Any, status: int = 200, content_type: str = "application/json") -> Exchange:
    content = body if isinstance(body, bytes) else json.dumps(body).encode()
    head = f"POST /predict HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Type: {content_type}\r\n"
    return Exchange(f"{head}Content-Length: {len(content)}\r\n\r\n".encode() + content, status)


def mixed(records: list[dict[str, Any]]) -> list[Exchange]:
    """Half are good, with gaps, unseen labels and lists among them."""
    exchanges = [post(records), post(b" " * (2**20 + 1), 413)]
    for record in records:
        exchanges += [
            post(record),
            post(record | {"Age": "old"}, 422),
            post(record | {"Age": float("nan"), "Geography": "Atlantis"}),
            post(json.dumps(record).encode()[:-5], 400),
            post([record] * 3),
            post([record, {"Age": 40}], 422),
            post(record | {"Balance": "1200.5"}),
            post(record, 415, "text/plain"),
        ]
    return exchanges


async def _converse(port: int, exchanges: Iterator[Exchange], until: float, counts: Counts) -> None:
    while perf_counter() < until:
        try:
            reader, writer = await asyncio.open_connection("127.0.0.1", port)
            try:
                while perf_counter() < until:
                    request, status = next(exchanges)
                    writer.write(request)
                    async with asyncio.timeout(PATIENCE_SECONDS):
                        head = await reader.readuntil(b"\r\n\r\n")
                        await reader.readexactly(int(_LENGTH.findall(head)[0]))
                    if int(head.split(maxsplit=2)[1]) != status:
                        counts.errors += 1
                    elif status == 200:
                        counts.answered += 1
                    else:
                        counts.refused += 1
            finally:
                writer.close()
        except (OSError, EOFError):
            counts.errors += 1


def load(port: int, exchanges: Sequence[Exchange], seconds: float) -> Counts:
    """Each connection sends its next request when the last one is answered."""
    counts, endless, until = Counts(), cycle(exchanges), perf_counter() + seconds

    async def together() -> None:
        await asyncio.gather(*(_converse(port, endless, until, counts) for _ in range(CONNECTIONS)))

    uvloop.run(together())
    return counts


def seconds_a_request(port: int, exchanges: Sequence[Exchange], seconds: float) -> float:
    started = perf_counter()
    counts = load(port, exchanges, seconds)
    if counts.errors:
        raise RuntimeError(f"good requests failed: {counts}")
    return (perf_counter() - started) / counts.answered


@contextmanager
def server(*arguments: object) -> Iterator[int]:
    """The port of a new process, which names its address in its first line."""
    command, environment = [sys.executable, *map(str, arguments)], os.environ | {"SEQDSL_TOKEN": ""}
    with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True) as process:
        assert process.stderr
        try:
            if not (line := process.stderr.readline()).startswith("Serving at"):
                raise RuntimeError(line + process.stderr.read())
            yield int(line.rpartition(":")[2])
        finally:
            process.terminate()


def main(folder: Path, short: bool) -> None:
    rounds, round_seconds, mixed_seconds = (1, 1, 3) if short else (5, 3, 60)
    table = DATA / "Churn_Modelling.csv"
    python("-m", "seqdsl", "train", ROOT / "specs/churn.seq", "--data", table, "--out", folder)
    records = pd.read_csv(table, nrows=200).drop(columns=UNUSED).to_dict("records")
    good = list(map(post, records))
    with (
        server("-c", "from seqdsl.cli.serve import serve; serve()", folder, "--port", 0) as ours,
        server("-m", "benchmarks.serving_peer", table) as peer,
    ):
        ports = {OURS: ours, PEER: peer}
        for port in ports.values():  # To warm up.
            load(port, good, 0.5)
        measure = partial(seconds_a_request, exchanges=good, seconds=round_seconds)
        seconds = race({name: partial(measure, port) for name, port in ports.items()}, rounds)
        counts = load(ours, mixed(records), mixed_seconds)
    tables = {
        "speed": (
            ["Work", *seconds, "Lead"],
            [
                "requests a second",
                *(f"{1 / each:,.0f}" for each in seconds.values()),
                lead(seconds),
            ],
        ),
        "mixed": (
            ["Seconds", "Answered", "Rightly refused", "Errors"],
            [f"{each:,}" for each in (mixed_seconds, *vars(counts).values())],
        ),
    }
    for name, (headers, row) in tables.items():
        if short:
            print(dict(zip(headers, row, strict=True)))
        else:
            publish(PAGE, name, headers, [row])
    if counts.errors:
        sys.exit(f"{counts.errors} requests of the mixed load failed")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--short", action="store_true", help="take seconds, and leave the docs")
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), parser.parse_args().short)
