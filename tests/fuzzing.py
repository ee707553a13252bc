"""What must hold for any input at all. The property tests and the fuzzers both call these."""

from contextlib import suppress

from seqdsl.data import Table
from seqdsl.errors import SeqdslError
from seqdsl.features.dataset import load_table
from seqdsl.features.draft import Order
from seqdsl.spec.diagnostics import SpecError
from seqdsl.spec.loading import read_spec
from seqdsl.spec.printing import write_spec
from seqdsl.tables.headers import Hints
from seqdsl.tables.reading import read_batches
from seqdsl.vocabulary.publishing import unprefixed

PIECES = [
    *"()[]{},=.'\"\n#*-/:\\\t\0 ",
    *(
        "model",
        "data",
        "x",
        "None",
        "True",
        "0",
        "-1",
        "1e999",
        "0.5",
        "()",
        "[]",
        "{}",
        "**",
        '""',
    ),
    *(
        "model.add(",
        "model.fit(",
        "model.compile(",
        "input_dim=",
        "name=",
        "loss=",
        "(x)",
        "\n    ",
    ),
    *(f"{name}(" for name in unprefixed()),
]


def check_spec_text(text):
    try:
        model = read_spec(text).finish()
    except SpecError as error:
        assert error.diagnostics
        assert "<spec>:" in str(error)
        assert all(character.isprintable() or character == "\n" for character in str(error))
    else:
        assert read_spec(write_spec(str(model), model.plan)).finish() == model


def check_table_file(path):
    """Any bytes give even columns, which can be fitted or are refused, or else a message."""
    with suppress(SeqdslError):
        for records in read_batches(path, Hints(["a", "y"])):
            assert all(len(cells) == len(records) for cells in records.columns)
            assert records.names is None or len(records.names) <= len(records.columns)
        dataset = load_table(Table(str(path), target=-1), Order(["classes"], seed=0))
        for text in (*dataset.schema.layout, *dataset.notes):
            text.encode()
