import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from seqdsl.runtime.values import label_key, name_key, plain_number, readings, spell


@pytest.mark.parametrize(
    ("text", "number"),
    [
        (" 1.5 ", 1.5),
        ("1,5", 1.5),
        ("0,125", 0.125),
        ("1,234.5", 1234.5),
        ("1.234,5", 1234.5),
        ("1\N{NO-BREAK SPACE}234,5", 1234.5),
        ("1'234.5", 1234.5),
        ("12,34,567", 1234567),
        ("$1,200.00", 1200),
        ("-$5", -5),
        ("($5.00)", -5),
        ("5,50 €", 5.5),
        ("\N{MINUS SIGN}3", -3),
        ("\N{FULLWIDTH DIGIT THREE}", 3),
        ("12.3%", 0.123),
        ("1e-3", 0.001),
        (".5", 0.5),
        ("'-1'", -1),
    ],
)
def test_a_number_as_people_write_it(text, number):
    assert set(readings(text).values()) == {number}


@pytest.mark.parametrize("text", ["abc", "1_000", "1,2,3", "10.03.2004", "1-2", "--1", "3+", "1 2"])
def test_text_that_is_no_number(text):
    assert readings(text) == {}


@pytest.mark.parametrize("value", [None, math.nan, pd.NA, "", " ? ", "N/A", "null", "#DIV/0!"])
def test_missing_numbers(value):
    assert math.isnan(readings(value)["."])


def test_three_digits_after_a_mark_have_two_readings():
    assert readings("1,234") == {".": 1234, ",": 1.234}


def test_spellings_of_a_label():
    assert {label_key(value) for value in (3, 3.0, "3", " 3.00", np.int8(3))} == {"3"}
    assert label_key(" New  YORK") == label_key("new york")
    assert label_key("007") != label_key("7")
    assert label_key("1.10") != label_key("1.1")
    assert name_key(" Credit Score") == name_key("credit_score")


@settings(derandomize=True)
@given(st.floats(allow_nan=False, allow_infinity=False))
def test_a_number_survives_being_text(number):
    assert plain_number(spell(number)) == number


@settings(derandomize=True)
@given(st.text() | st.text("0123456789.,-+()e%$ '"))
def test_plain_text_is_read_as_python_reads_it(text):
    number = plain_number(text)
    if number is not None and set(text) <= set("0123456789.e") and text.count(".") < 2:
        assert number == float(text)
