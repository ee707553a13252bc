"""Turns a missing optional package into the command that installs it."""

from importlib.util import find_spec

from seqdsl.errors import SeqdslError

_PACKAGES = {
    "cpu": ("onnxruntime",),
    "tables": ("pyarrow",),
    "train": ("torch", "onnx", "safetensors", "pooch", "pyarrow"),
    "serve": ("starlette", "uvicorn", "orjson", "prometheus_client"),
    "sklearn": ("sklearn",),
    "spark": ("pyspark", "pyarrow"),
    "tune": ("optuna",),
    "tensorboard": ("tensorboard",),
}


class MissingExtraError(SeqdslError, ImportError):
    """The job needs packages that this installation left out."""


def require(job: str, *extras: str) -> None:
    """Raise unless the packages of these extras are installed. Imports none of them."""
    absent = {extra: [p for p in _PACKAGES[extra] if not find_spec(p)] for extra in extras}
    if needed := [extra for extra in extras if absent[extra]]:
        packages = ", ".join(package for extra in needed for package in absent[extra])
        raise MissingExtraError(
            f"{job} needs packages that are not installed: {packages}",
            f'add the extra; in the seqdsl folder, run: pip install ".[{",".join(needed)}]"',
        )
