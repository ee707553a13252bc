"""Inputs of one row that stay bound to a session.

`run` converts each input anew, which takes as long as an operator does. With dozens of columns,
that is a third of a record's time.
"""

from collections.abc import Callable, Collection
from typing import Any

from numpy.typing import NDArray

from seqdsl.runtime.reader import Feeds
from seqdsl.runtime.sessions import bind_in_place, open_session, unchecked

_FEWEST_INPUTS = 12  # Fetching bound outputs takes as long as converting these many inputs.
_MOST_TEXTS = 512  # Each takes 50 µs to prepare.


class Texts:
    """onnxruntime makes no text tensor from numpy, but it binds one that a model gave out."""

    def __init__(self, texts: Collection[str]) -> None:
        names = [str(n) for n in range(len(texts))]
        # The field numbers are onnx.proto's: a scorer has no onnx package to write this.
        one_string, ir_8, opset_17 = b"\x08\x01\x10\x08", b"\x08\x08", _field(8, b"\x10\x11")
        constants_and_outputs = [
            _field(5, one_string, _field(6, text.encode()), _field(8, name.encode()))
            + _field(12, _field(1, name.encode()))
            for name, text in zip(names, texts, strict=True)
        ]
        self._owner = open_session(ir_8 + opset_17 + _field(7, *constants_and_outputs), threads=1)
        tensors = map(unchecked, self._owner.run_with_ort_values(names, {}))
        self.tensors = dict(zip(texts, tensors, strict=True))


def texts_worth_binding(session: Any, texts: Collection[str]) -> Texts | None:
    # A card would keep the copy of the numbers that it got when they were bound.
    on_cpu = len(session.get_providers()) == 1
    pays = len(session.get_inputs()) >= _FEWEST_INPUTS and len(texts) <= _MOST_TEXTS
    return Texts(texts) if on_cpu and pays else None


class BoundRow:
    """It reads `numbers` in their own memory, and is told each label."""

    def __init__(self, session: Any, numbers: Feeds, texts: Texts) -> None:
        binding = session.io_binding()
        for name, buffer in numbers.items():
            bind_in_place(binding.bind_input, name, buffer)
        for output in session.get_outputs():
            binding.bind_output(output.name)
        self._session, self._binding, self._texts = unchecked(session), unchecked(binding), texts
        self._outputs, self._kept_alive = range(len(session.get_outputs())), [*numbers.values()]

    def setter(self, name: str) -> Callable[[str], None]:
        bind, tensors = self._binding.bind_ortvalue_input, self._texts.tensors
        return lambda label: bind(name, tensors[label])

    def run(self) -> list[NDArray[Any]]:
        self._session.run_with_iobinding(self._binding, None)
        outputs = self._binding.get_outputs()  # Not copy_outputs_to_cpu, which crashes on text.
        return [outputs[n].numpy() for n in self._outputs]


def _field(number: int, *parts: bytes) -> bytes:
    data = b"".join(parts)
    size = [len(data) >> shift & 127 | 128 for shift in (0, 7, 14, 21)]
    return bytes([number << 3 | 2, *size, 0]) + data
