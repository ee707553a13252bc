"""Answers for raw records, from an exported file."""

import os
import re
from bisect import bisect_left
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from seqdsl.errors import InputError, SeqdslError
from seqdsl.runtime.chunks import GPU_ROWS, run_in_chunks
from seqdsl.runtime.metadata import Metadata, read_metadata
from seqdsl.runtime.one_record import record_buffers
from seqdsl.runtime.reader import Feeds, RecordReader, Tally
from seqdsl.runtime.schema import Label
from seqdsl.runtime.sessions import available_cores, open_session, unchecked
from seqdsl.runtime.soundness import describes

MODEL_FILE = "model.onnx"
_OUT_OF_BOUNDS = re.compile(r"out of data bounds.*,(\d+)\]")


class Predictor:
    """Scores raw records. One Predictor can be shared by threads, pickled and forked.

    `model` is an `.onnx` file, a run folder or the file's bytes. With `strict`, unseen labels and
    far-out numbers are errors. `threads` caps the cores that a large batch uses.
    """

    def __init__(
        self,
        model: str | os.PathLike[str] | bytes,
        *,
        device: str = "cpu",
        threads: int | None = None,
        strict: bool = False,
    ) -> None:
        if threads is not None and threads < 1:
            raise SeqdslError(f"threads cannot be {threads}", "give 1 or more, or None for all")
        self._model, origin = _load(model)
        self._device, self._threads, self._strict = device, threads, strict
        try:
            # A session without a thread pool of its own is safe to inherit through fork.
            self._session = open_session(self._model, threads=1, device=device)
        except SeqdslError:
            raise
        except Exception as error:  # onnxruntime's errors share no narrower base.
            message = f"{origin} is not a whole ONNX file that this onnxruntime can load"
            raise SeqdslError(message, "copy or export it again") from error
        self.metadata = self._read_metadata(origin)
        self.schema = self.metadata.schema
        self._reader = RecordReader(self.schema, strict)
        is_plain = not (strict or self.schema.arrays)
        self._buffers = record_buffers(self._reader, self._session) if is_plain else None
        self._outputs = [output.name for output in self._session.get_outputs()]
        classes = {self.schema.output_names(t)[1]: t.classes for t in self.schema.targets}
        self._output_classes = [(name, classes.get(name)) for name in self._outputs]
        self._only_classes = classes.get("probabilities")
        self._run = unchecked(self._session).run

    def __reduce__(self) -> tuple[Any, ...]:
        again = partial(Predictor, device=self._device, threads=self._threads, strict=self._strict)
        return again, (self._model,)

    def __repr__(self) -> str:
        inputs = ", ".join(self.schema.features or (array.name for array in self.schema.arrays))
        return f"<Predictor of {', '.join(t.name for t in self.schema.targets)} from {inputs}>"

    @property
    def classes(self) -> list[Label]:
        """The labels of the columns of `probabilities`. Several targets each have their own."""
        if len(self.schema.targets) > 1:
            raise AttributeError("the model has several targets; see schema.targets[i].classes")
        return list(self.schema.targets[0].classes)

    def ports(self) -> dict[str, list[dict[str, Any]]]:
        """The graph's raw `inputs` and `outputs`, each with its name, type and shape."""
        sides = {"inputs": self._session.get_inputs(), "outputs": self._session.get_outputs()}
        types = {"tensor(double)": "float64", "tensor(float)": "float32"}
        return {
            side: [
                {"name": p.name, "type": types.get(p.type, p.type[7:-1]), "shape": p.shape}
                for p in ports
            ]
            for side, ports in sides.items()
        }

    def predict(self, records: Any, tally: Tally | None = None) -> dict[str, NDArray[Any]]:
        """An array for each output, from a DataFrame, an Arrow table, a dict of columns, a list of
        records or an array. A `tally` counts missing values, unseen labels and far-out numbers."""
        feeds = self._reader.read(records, tally)
        try:
            outputs = self._run_all(feeds)
        except Exception as error:
            self._blame_an_index(error, feeds)
            raise
        return dict(zip(self._outputs, outputs, strict=True))

    def predict_one(self, record: Any) -> dict[str, Any]:
        """Plain Python values for one record: a dict by column, or values in training's order."""
        run = self._buffers and self._buffers.fill(record)
        run = run or partial(self._run, self._outputs, self._read_one(record), None)
        try:
            outputs = run()
        except Exception as error:
            self._blame_an_index(error, self._read_one(record))
            raise
        if classes := self._only_classes:  # The usual model, without a loop's microsecond.
            shares = dict(zip(classes, outputs[1].tolist()[0]))  # noqa: B905 (slow)
            return {"prediction": outputs[0].item(), "probabilities": shares}
        answer = {}
        for (name, classes), output in zip(self._output_classes, outputs):  # noqa: B905 (slow)
            value = output.tolist()[0]
            answer[name] = dict(zip(classes, value)) if classes else value  # noqa: B905
        return answer

    def _read_metadata(self, origin: str) -> Metadata:
        with suppress(RecursionError, UnicodeError):
            metadata = read_metadata(self._session.get_modelmeta().custom_metadata_map, origin)
            if describes(metadata, self.ports()):
                return metadata
        raise SeqdslError(f"the metadata of {origin} does not fit its graph", "export it again")

    def _run_all(self, feeds: Feeds) -> list[NDArray[Any]]:
        if self._device == "cuda":
            return run_in_chunks(self._session, feeds, 1, GPU_ROWS)
        return run_in_chunks(self._session, feeds, self._threads or available_cores())

    def _blame_an_index(self, error: Exception, feeds: Feeds) -> None:
        """Only the graph knows which values an Embedding looks up, and it names no row."""
        if not (bounds := _OUT_OF_BOUNDS.search(str(error))):
            return

        def fails(rows: int) -> bool:
            try:
                self._run_all({name: feed[:rows] for name, feed in feeds.items()})
            except type(error):
                return True
            return False

        row = bisect_left(range(len(next(iter(feeds.values())))), True, lo=1, key=fails)
        message = f"row {row}: an index is outside an Embedding's 0 to {bounds[1]}"
        help = "give unknown items an index that training used for them"
        raise InputError(
            message, help, column=next(iter(feeds)) if len(feeds) == 1 else None, row=row
        )

    def _read_one(self, record: Any) -> Feeds:
        arrays = self.schema.arrays
        if hasattr(record, "columns"):
            raise InputError("predict_one takes one record, not a table", "use predict")
        batch: Any = [record]
        if isinstance(record, Mapping) and arrays and not record:
            raise InputError("the record is empty", "give its values")
        if isinstance(record, Mapping) and arrays and not self.schema.features:
            batch = {name: [value] for name, value in record.items()}
        elif len(arrays) > 1 and isinstance(record, list | tuple):
            batch = [[value] for value in record]
        return {name: np.ascontiguousarray(x) for name, x in self._reader.read(batch).items()}


def _load(model: str | os.PathLike[str] | bytes) -> tuple[bytes, str]:
    if isinstance(model, bytes | bytearray | memoryview):
        return bytes(model), "the model"
    if not isinstance(model, str | os.PathLike):
        help = "give an .onnx file, a run folder or the file's bytes"
        raise SeqdslError(f"a model cannot be read from a {type(model).__name__}", help)
    path = Path(model) / MODEL_FILE if Path(model).is_dir() else Path(model)
    if path.suffix == ".seq":
        raise SeqdslError(f"{path} is a spec, not a model", f"first run: seqdsl train {path}")
    if not path.is_file():
        raise SeqdslError(f"there is no model at {path}", "give an .onnx file or a run folder")
    return path.read_bytes(), str(path)
