"""The one place that imports onnxruntime."""

import os
from collections.abc import Callable
from typing import Any

from numpy.typing import NDArray

from seqdsl.errors import SeqdslError
from seqdsl.extras import require

require("running a model", "cpu")
# Only a setting made before onnxruntime starts stops its first telemetry event.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import onnxruntime  # noqa: E402

__all__ = ["available_cores", "bind_in_place", "onnxruntime", "open_session", "unchecked"]

_CUDA = "CUDAExecutionProvider"
_INNER = ("_sess", "_iobinding", "_ortvalue")
_ERRORS_ONLY, _FATAL_ONLY = 3, 4


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def open_session(model: bytes, *, threads: int | None = None, device: str = "cpu") -> Any:
    """An `InferenceSession` on the device that was asked for, never silently on another."""
    if device not in ("cpu", "cuda"):
        raise SeqdslError(f"there is no device {device!r}", 'use "cpu" or "cuda"')
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads or available_cores()
    # An error is raised as well as logged, but only the log says why CUDA did not load.
    options.log_severity_level = _ERRORS_ONLY if device == "cuda" else _FATAL_ONLY
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    # Nothing lies below the null device, so a model cannot point at a file to be read.
    options.add_session_config_entry(
        "session.model_external_initializers_file_folder_path", os.devnull
    )
    if device == "cuda":
        return _open_on_cuda(model, options)
    return _open(model, options, [])


def unchecked(wrapper: Any) -> Any:
    """What a session, binding or value wraps. Their checks cost as much as a small network."""
    return next(getattr(wrapper, name) for name in _INNER if hasattr(wrapper, name))


def bind_in_place(bind: Callable[..., None], name: str, array: NDArray[Any]) -> None:
    """Give a binding's input or output the array's own memory, which the caller keeps alive."""
    assert array.flags.c_contiguous
    bind(name, "cpu", 0, array.dtype, array.shape, array.ctypes.data)


def _open(model: bytes, options: Any, providers: list[Any]) -> Any:
    providers = [*providers, "CPUExecutionProvider"]
    return onnxruntime.InferenceSession(model, options, providers, enable_fallback=False)


def _open_on_cuda(model: bytes, options: Any) -> Any:
    if _CUDA not in onnxruntime.get_available_providers():
        help = 'run: pip uninstall onnxruntime && pip install ".[gpu]"'
        raise SeqdslError("this onnxruntime was built without CUDA", help)
    help = 'it needs an NVIDIA driver, a card, CUDA and cuDNN; or use device="cpu"'
    if hasattr(onnxruntime, "preload_dlls"):  # Finds the CUDA libraries that pip installed.
        onnxruntime.preload_dlls()
    try:
        session = _open(model, options, [(_CUDA, {"use_tf32": 0})])
    except RuntimeError as error:
        raise SeqdslError(f"CUDA did not start: {error}", help) from error
    if _CUDA not in session.get_providers():
        raise SeqdslError("CUDA's libraries did not load; onnxruntime's log names which", help)
    return session
