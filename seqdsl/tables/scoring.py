"""Scoring and evaluating files, a batch at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from seqdsl.errors import InputError
from seqdsl.runtime.predictor import Predictor
from seqdsl.runtime.reader import Tally
from seqdsl.runtime.records import Records
from seqdsl.runtime.schema import DecimalMark
from seqdsl.runtime.scores import score
from seqdsl.runtime.truths import labelled, read_truths
from seqdsl.tables.aligning import read_shards
from seqdsl.tables.array_files import array_truths, is_array_file, read_array_file, split_targets
from seqdsl.tables.headers import Hints
from seqdsl.tables.overlap import ahead
from seqdsl.tables.shards import find_shards


@dataclass
class FileScorer:
    predictor: Predictor
    path: Path
    decimal: DecimalMark | None = None
    day_first: bool | None = None
    _tally: Tally = field(default_factory=Tally)
    _notes: list[str] = field(default_factory=list)

    def notes(self) -> list[str]:
        """What to say about the rows that were read."""
        return [*self._notes, *self._tally.notes()]

    def predict(
        self, keep: Sequence[str] = (), names: Sequence[str] = (), bare: bool = False
    ) -> Iterator[Any]:
        """Arrow tables with one row for each of the file's."""
        from seqdsl.tables.answers import answer_table

        schema = self.predictor.schema
        if names and len(names) != len(schema.targets):
            message = f"--as is given {len(names)} times for {len(schema.targets)} targets"
            raise InputError(message, "give it once for each target")
        if is_array_file(self.path):
            if keep:
                raise InputError("an array has no columns to keep", "leave out --keep")
            inputs, _ = read_array_file(self.path, schema, self._notes)
            yield answer_table(schema, self.predictor.predict(inputs), {}, names, bare)
            return
        for records in self._batches(keep):
            inputs = split_targets(records, schema)[0] if schema.arrays else records
            kept = records.select(keep)
            yield answer_table(
                schema, self.predictor.predict(inputs, self._tally), kept, names, bare
            )

    def evaluate(self, renames: Sequence[tuple[str, str]] = ()) -> dict[str, Any]:
        parts = list(self._labelled_answers(tuple(renames)))
        truths = [np.concatenate(each) for each in zip(*(part[0] for part in parts), strict=True)]
        answers = {name: np.concatenate([part[1][name] for part in parts]) for name in parts[0][1]}
        known = labelled(truths)
        if not known.any():
            raise InputError(f"{self.path.name} has no row with a target", "give labelled rows")
        if unlabelled := np.count_nonzero(~known):
            self._notes.append(f"left out {unlabelled:,} rows without a target")
        answers = {name: answer[known] for name, answer in answers.items()}
        return score(self.predictor.schema, [truth[known] for truth in truths], answers)

    def _labelled_answers(self, renames: tuple[tuple[str, str], ...]) -> Iterator[tuple[Any, Any]]:
        schema = self.predictor.schema
        targets = [replace(target, renames=target.renames + renames) for target in schema.targets]
        batches: Any
        if is_array_file(self.path):
            batches = [read_array_file(self.path, schema, self._notes)]
        elif schema.arrays:
            batches = (split_targets(records, schema) for records in self._batches())
        else:
            for records in self._batches():
                for target in targets:
                    if records.position(target.name) is None:
                        help = "evaluate needs the true answers; predict does not"
                        raise records.error(f"there is no column {target.name!r}", help)
                yield read_truths(records, targets), self.predictor.predict(records, self._tally)
            return
        for inputs, outputs in batches:
            answers = self.predictor.predict(inputs)
            rows = len(next(iter(answers.values())))
            yield array_truths(outputs, targets, rows, self.path.name), answers

    def _batches(self, more_names: Sequence[str] = ()) -> Iterator[Records]:
        schema = self.predictor.schema
        known = (*schema.features, *(target.name for target in schema.targets), *more_names)
        hints = Hints(known, self.decimal, self._notes.append)
        orders: dict[str | None, bool] = {} if self.day_first is None else {None: self.day_first}
        said = False
        for _, batch in ahead(read_shards(find_shards(self.path, hints.note), hints)):
            records = replace(batch, date_orders=orders)
            if records.names is None and not said:
                if not records.columns:
                    raise InputError(f"{records.origin} is empty", "give at least a header")
                order = "has no header, so its columns are taken in training's order"
                self._notes.append(f"{records.origin} {order}")
                said = True
            yield records if schema.arrays else records.named_for(schema)
