"""Every word, found by itself and put through the same checks."""

import inspect
import random
from dataclasses import MISSING

import pytest

import seqdsl
from seqdsl.errors import DeclarationError
from seqdsl.vocabulary.publishing import is_word, unprefixed
from seqdsl.vocabulary.word import Word
from tests import oracle
from tests.drawing import draw_word, names

WORDS = list(dict.fromkeys(word for word in unprefixed().values() if is_word(word)))
OF_KERAS = [w for w in WORDS if w.__name__ in oracle.WORDS and w.__module__ != "seqdsl.models"]
# Where we differ on purpose; docs/keras.md gives the reasons.
OTHER_DEFAULTS = {("F1Score", "average"), ("Input", "dtype")}


def test_every_declared_word_is_offered():
    assert {word for word in Word.kinds() if word.title()[0].isupper()} == set(WORDS)


@pytest.mark.parametrize("word", OF_KERAS, ids=names(OF_KERAS))
def test_a_word_prints_as_the_call_that_makes_it(word):
    for seed in range(20):
        made = draw_word(word, random.Random(seed), skip=())
        again = eval(repr(made), unprefixed())
        assert repr(again) == repr(made)
        assert all(repr(getattr(again, name)) == repr(getattr(made, name)) for name in word.fields)


@pytest.mark.parametrize("word", OF_KERAS, ids=names(OF_KERAS))
def test_arguments_have_the_order_and_defaults_of_keras(word):
    theirs = inspect.signature(oracle.WORDS[word.__name__]).parameters
    positional = [name for name, field in word.fields.items() if not field.kw_only]
    assert positional == list(theirs)[: len(positional)]
    required = {
        n: draw_word(word, random.Random(0)).__dict__[n]
        for n, f in word.fields.items()
        if f.default is MISSING
    }
    for name, field in word.fields.items():
        if name not in theirs:
            assert name in ("input_shape", "name", "trainable")
        elif field.default is MISSING:
            assert theirs[name].default is inspect.Parameter.empty
        elif name != "name" and (word.__name__, name) not in OTHER_DEFAULTS:
            # Keras often writes None for a default that it fills in later.
            if theirs[name].default is None and name in ("data_format", "thresholds"):
                continue
            assert repr(word(**required, **{name: theirs[name].default})) == repr(word(**required))


def test_all_of_a_calls_mistakes_are_reported():
    with pytest.raises(DeclarationError) as caught:
        seqdsl.Dense(0, activaton="relu", use_bias="yes")
    assert [problem.argument for problem in caught.value.problems] == ["activaton", 0, "use_bias"]


def test_assigning_to_a_field_is_checked():
    optimizer = seqdsl.Adam(lr=0.1)
    with pytest.raises(DeclarationError, match="learning_rate cannot be -1"):
        optimizer.learning_rate = -1
    assert optimizer.learning_rate == 0.1


def test_a_keras_word_that_we_lack_says_so():
    with pytest.raises(ImportError, match="does not have Keras's layer 'LSTM'"):
        from seqdsl.layers import LSTM  # noqa: F401
    with pytest.raises(DeclarationError, match="does not have Keras's optimizer 'adadelta'"):
        seqdsl.Sequential([seqdsl.Dense(1)]).compile("adadelta", "mse")


def test_every_keras_word_is_either_ours_or_known_to_be_lacking():
    from seqdsl.vocabulary.lacking import lacking

    ours = {
        *unprefixed(),
        "Layer",
        "Loss",
        "Metric",
        "Optimizer",
        "Initializer",
        "Regularizer",
        "History",
    }
    assert [name for name in oracle.WORDS if name not in ours and not lacking(name)] == []
