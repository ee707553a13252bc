"""Running contenders in turn, and writing their figures into the docs."""

import os
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryFile

ROOT = Path(__file__).parent.parent
DATA = Path(os.environ.get("SEQDSL_DATA", ROOT.parent / "shared" / "data"))
OURS = "seqdsl"

# These two hold some machines' numpy to an old kernel, which would slow the peers.
_ENVIRONMENT = {k: v for k, v in os.environ.items() if not k.startswith("OPENBLAS_")} | {
    "ORT_DISABLE_TELEMETRY": "1",
    "PYTHONPATH": os.pathsep.join(map(str, (ROOT, ROOT / "exporters"))),
}


def python(*arguments: object) -> str:
    """What a new process prints."""
    return with_usage(*arguments)[0]


def with_usage(*arguments: object) -> tuple[str, float, float]:
    """What a new process prints, its CPU seconds, and its peak megabytes, as Linux counts them."""
    command = [sys.executable, *map(str, arguments)]
    with TemporaryFile("w+") as printed, TemporaryFile("w+") as remarks:
        child = subprocess.Popen(command, env=_ENVIRONMENT, stdout=printed, stderr=remarks)
        _, child.returncode, usage = os.wait4(child.pid, 0)
        printed.seek(0), remarks.seek(0)
        if child.returncode:
            raise RuntimeError(f"{' '.join(command)} failed:\n{remarks.read()[-3000:]}")
        return printed.read(), usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6


def whole_process(*arguments: object) -> float:
    return timed(lambda: python(*arguments))


def timed(job: Callable[[], object]) -> float:
    started = time.perf_counter()
    job()
    return time.perf_counter() - started


def race(contenders: Mapping[str, Callable[[], float]], rounds: int) -> dict[str, float]:
    """Median seconds over interleaved rounds. A peer far behind the best one runs only once."""
    times = {name: [measure()] for name, measure in contenders.items()}
    best = min((each[0] for name, each in times.items() if is_peer(name)), default=0.0)
    for _ in range(rounds - 1):
        for name, measure in contenders.items():
            if not is_peer(name) or times[name][0] < 1.5 * best:
                times[name].append(measure())
    medians = {name: statistics.median(each) for name, each in times.items()}
    print(medians, file=sys.stderr)
    return medians


def is_peer(name: str) -> bool:
    return not name.startswith((OURS, "ceiling"))


def lead(seconds: Mapping[str, float]) -> str:
    """How many times faster than the fastest peer."""
    best = min(value for name, value in seconds.items() if is_peer(name))
    return f"**{best / seconds[OURS]:.1f}×**"  # noqa: RUF001


def spell(seconds: float) -> str:
    return f"{seconds * 1e6:.1f} µs" if seconds < 1e-3 else f"{seconds:.{2 + (seconds < 0.2)}f} s"


def publish(page: str, name: str, headers: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Print a table, and put it between the page's two markers of this name."""
    lines = [headers, ["---"] * len(headers), *rows]
    table = "".join(f"| {' | '.join(line)} |\n" for line in lines)
    print(table)
    path, marker = ROOT / "docs" / page, f"<!-- {name} -->\n"
    between = re.compile(f"(?s)(?<={marker}).*?(?={marker})")
    path.write_text(between.sub(lambda _: table, path.read_text("utf-8"), count=1), "utf-8")
