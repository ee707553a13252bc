import pickle

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import seqdsl
from seqdsl.errors import SeqdslError
from seqdsl.spec.diagnostics import SpecError
from seqdsl.spec.loading import read_spec
from seqdsl.spec.printing import write_spec
from tests.fuzzing import PIECES, check_spec_text
from tests.processes import SPECS

SHIPPED = sorted(SPECS.glob("*.seq"))
PASTED = """
    x = keras.Input(shape=(4,), name="rows")
    shared = tf.keras.layers.Dense(2 * 2, activation=activations.relu,
                                   kernel_regularizer=regularizers.l2(1e-3))
    y = layers.concatenate([shared(x), shared(shared(x))])
    inner = models.Sequential([layers.Dropout(.5), Dense(1, activation='sigmoid')])
    model = keras.Model(inputs=x, outputs=inner(y))
    model.compile(loss=losses.binary_crossentropy, optimizer=keras.optimizers.SGD(lr=1 / 100),
                  metrics=['acc'])
    model.summary()
"""


def in_python(text, monkeypatch):
    monkeypatch.setattr(seqdsl.models.BaseModel, "fit", lambda *args, **kwargs: None)
    scope = {}
    exec("from seqdsl import *\n" + text, scope)
    return scope["model"]


@pytest.mark.parametrize("path", SHIPPED, ids=lambda path: path.name)
def test_a_spec_is_python_that_builds_an_equal_model(path, monkeypatch):
    model = seqdsl.load_spec(path)
    assert in_python(path.read_text(), monkeypatch) == model
    again = read_spec(write_spec(str(model), model.plan)).finish()
    assert (again, again.plan) == (model, model.plan)


def test_lines_pasted_from_a_keras_program_work(monkeypatch):
    model = read_spec(PASTED).finish()
    assert model == in_python(f"if True:{PASTED}", monkeypatch)
    assert model.count_params() == 4 * 4 + 4 + 8 + 1


def test_equal_models_print_alike():
    one = 'model = Sequential([Dense(units=1, activation=None)])\nmodel.compile("ADAM", "mse")'
    other = "m = Sequential()\nm.add(Dense(1))\nm.compile(Adam(0.001), MeanSquaredError())"
    assert str(read_spec(one).finish()) == str(read_spec(other).finish())
    assert read_spec(one).finish() != read_spec(other.replace("0.001", "0.01")).finish()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_spec_reads_alike_however_it_was_saved(encoding, tmp_path):
    text = '# Größe\r\nmodel = Sequential([\r\n\tDense(1, name="é"),\r\n])'
    (tmp_path / "a.seq").write_bytes(text.encode(encoding))
    assert seqdsl.load_spec(tmp_path / "a.seq").layers[0].name == "é"


def test_nothing_in_a_spec_is_run(tmp_path):
    with pytest.raises(SpecError):
        read_spec(f"model = __import__('pathlib').Path({str(tmp_path / 'x')!r}).touch()").finish()
    assert not (tmp_path / "x").exists()


@pytest.mark.parametrize(
    "text",
    [
        "x = " + "[" * 5000,
        "x = " + "-" * 100_000 + "1",
        "x = 1" + " + 1" * 50_000,
        "a = [1, 1]\n" + "a = [a, a]\n" * 100 + "model = Sequential([Reshape(a)])",
        "m = Sequential([Dense(1)])\n" + "m = Sequential([m, m])\n" * 100,
        "model = Sequential([Input(10**6), Dense(10**6)])",
        "model = Sequential()\n" + "model.add(Dense(1))\n" * 3000,
    ],
    ids=range(7),
)
def test_a_spec_past_a_limit_is_refused(text):
    with pytest.raises(SpecError):
        read_spec(text).finish()


def test_a_file_too_large_for_a_spec_is_refused(tmp_path):
    (tmp_path / "a.seq").write_text("#" * 2**21)
    with pytest.raises(SeqdslError, match="too large for a spec"):
        seqdsl.load_spec(tmp_path / "a.seq")


@settings(derandomize=True, max_examples=1500, deadline=None)
@given(
    st.sampled_from([path.read_text() for path in SHIPPED] + [PASTED, ""]),
    st.lists(
        st.tuples(
            st.floats(0, 1), st.integers(0, 12), st.sampled_from(PIECES) | st.text(max_size=3)
        ),
        max_size=4,
    ),
)
def test_any_text_gives_a_model_or_a_located_error(text, edits):
    for place, length, piece in edits:
        start = int(place * len(text))
        text = text[:start] + piece + text[start + length :]
    check_spec_text(text)


def test_a_specs_error_crosses_between_processes():
    with pytest.raises(SpecError) as raised:
        read_spec("model = Sequential([Dense(2, activaton='relu')])").finish()
    assert str(pickle.loads(pickle.dumps(raised.value))) == str(raised.value)
