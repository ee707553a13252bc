"""What must hold for any input at all. The property tests and the fuzzers both call these."""

from seqdsl.spec.diagnostics import SpecError
from seqdsl.spec.loading import read_spec
from seqdsl.spec.printing import write_spec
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
