import csv
import gzip
import hashlib
import io
import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from seqdsl.data import Arrays
from seqdsl.errors import InputError
from seqdsl.runtime.number_reading import read_numbers
from seqdsl.runtime.values import tidy
from seqdsl.tables import delimited
from seqdsl.tables.headers import Hints
from seqdsl.tables.reading import read_batches
from seqdsl.tables.sources import DownloadError, locate

CLEAN = "town,price,size\nZürich,1234.5,3\nGenève,20.25,\nBern,-7,5\n"
FRAME = pd.read_csv(io.StringIO(CLEAN))
VALUES = [["Zürich", 1234.5, 3], ["Genève", 20.25, None], ["Bern", -7, 5]]


def read(path, names=(), **hints):
    """The header, and rows of a label and numbers."""
    rows = []
    for records in read_batches(path, Hints(names, **hints)):
        values, codes = records.columns[0].coded()
        numbers = [read_numbers(records, "n", cells) for cells in records.columns[1:3]]
        for code, *row in zip(codes, *numbers, strict=True):
            rows.append([tidy(values[code]), *(None if np.isnan(x) else x for x in row)])
    return records.names and list(records.names[:3]), rows


@pytest.fixture
def saved(tmp_path):
    def save(content):
        (path := tmp_path / "table.csv").write_bytes(
            content.encode() if isinstance(content, str) else content
        )
        return path

    return save


@pytest.mark.parametrize("names", [(), ("price",), ("town", "price", "size")])
@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("cp1252"),
        gzip.compress(CLEAN.encode(), mtime=0),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", ",,\r\n"),
        CLEAN.replace("\n", "\n,,\n\n"),
        CLEAN.replace("1234.5", ' "$1,234.50"'),
        CLEAN.replace(",", ";").replace(".", ",").replace("1234", "1.234"),
        CLEAN.replace(",\n", ",NA\n").replace(",", "   "),
        "sep=,\n" + CLEAN,
        CLEAN.replace("Bern", "town,price,size\nBern"),
        "Prices by town,,\n,,\n" + CLEAN + "Total,1247.75,8\nSource: a survey\n",
        FRAME.to_json(orient="records"),
        FRAME.to_json(orient="records", lines=True),
        FRAME.to_json(orient="split"),
        FRAME.to_json(),
        json.dumps({"rows": FRAME.to_dict("records")}, indent=2),
        FRAME.to_parquet(),
    ],
    ids=range(21),
)
def test_a_file_as_people_save_it(saved, content, names):
    assert read(saved(content), names) == (["town", "price", "size"], VALUES)


def test_a_workbook_with_a_cover_sheet_and_an_offset_table(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "book.xlsx") as book:
        pd.DataFrame({"About": range(9)}).to_excel(book, sheet_name="cover")
        FRAME.to_excel(book, sheet_name="data", index=False, startrow=2, startcol=1)
    assert read(path, ["price"]) == (["town", "price", "size"], VALUES)


def test_no_header(saved):
    assert read(saved(CLEAN.split("\n", 1)[1])) == (None, VALUES)
    assert read(saved("Bern,,5")) == (None, [["Bern", None, 5]])


@pytest.mark.parametrize("content", ["0,1,2\n1,1,0\n2,0,1\n", "y,1,2\nn,3,4\ny,5,6\n"])
def test_a_row_of_data_is_not_taken_for_a_header(saved, content):
    names, rows = read(saved(content), ["y"])
    assert (names, len(rows)) == (None, 3)


def test_a_single_column_with_decimal_commas(saved):
    (records,) = read_batches(saved("x\n1,5\n2,5\n"), Hints(["x", "y"]))
    assert read_numbers(records, "x", records.columns[0]).tolist() == [1.5, 2.5]


def test_total_can_be_a_label(saved):
    assert len(read(saved("sex,n\nTotal,1\nMale,2\nTotal,3\n"))[1]) == 3


def test_an_ambiguous_number_is_never_guessed(saved):
    path = saved("town;price\nBern;12\nThun;1,234\n")
    with pytest.raises(InputError, match=r"table.csv, row 2.*1234 or 1.234\nhelp: .*decimal="):
        read(path)
    assert read(path, decimal=",")[1][1] == ["Thun", 1.234]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (CLEAN + "Thun,1,2,3\n", "row 4: 4 values where 3 belong"),
        (CLEAN + "Thun,1", "row 4: 2 values where 3 belong"),
        (CLEAN + 'Thun,1,"2\nSion,1,2\n', "row 4: a quote is left open"),
        ('{"a": 1}\n{"a": }\n', "line 2: not valid JSON"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-9], "cut short"),
        (FRAME.to_parquet()[:-9], "not a whole Parquet file"),
        (b"PK\x03\x04 and no more", "not a whole workbook"),
    ],
    ids=range(7),
)
def test_a_broken_file_is_refused(saved, content, words):
    with pytest.raises(InputError, match=words):
        read(saved(content))


def test_blocks_never_split_a_row_and_count_rows_on(saved, monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK_CHARACTERS", 37)
    body = "".join(f'"a\nb ""{row}""",{row}\n' for row in range(300))
    assert read(saved("t,n\n" + body))[1] == [[f'a b "{row}"', row] for row in range(300)]
    with pytest.raises(InputError, match="row 301"):
        read(saved("t,n\n" + body + "c,word\n"))


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    rows=st.lists(
        st.tuples(st.text('ab ,;|"\t\né', max_size=6), *[st.integers(-(10**8), 10**8)] * 2),
        min_size=1,
        max_size=8,
    ),
    separator=st.sampled_from(",;\t|"),
    marks=st.sampled_from([",.", ".,", " ,", "'."]),
    quoting=st.sampled_from([csv.QUOTE_ALL, csv.QUOTE_MINIMAL]),
    line_end=st.sampled_from(["\n", "\r\n"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_any_dialect_gives_the_same_values(
    tmp_path_factory, rows, separator, marks, quoting, line_end, encoding
):
    path = tmp_path_factory.getbasetemp() / "dialect.csv"
    restyle = str.maketrans(",.", marks)
    with path.open("w", encoding=encoding, newline="") as file:
        writer = csv.writer(file, delimiter=separator, quoting=quoting, lineterminator=line_end)
        writer.writerow(["label", "x", "y"])
        for label, x, y in rows:
            writer.writerow(
                [label, f"{x / 100:,.2f}".translate(restyle), f"{y:,}".translate(restyle)]
            )
    expected = [[tidy(label), x / 100, y] for label, x, y in rows]
    assert read(path, ["y"]) == (["label", "x", "y"], expected)


def test_downloads_are_checked_and_kept(tmp_path, monkeypatch):
    def serve(address, destination, _):
        fetched.append(address)
        with open(destination, "wb") as file:  # noqa: PTH123
            file.write(b"content")

    fetched = []
    monkeypatch.setattr("pooch.os_cache", lambda name: tmp_path)
    monkeypatch.setattr("pooch.core.choose_downloader", lambda *args, **kwargs: serve)
    source = Arrays("https://example.invalid/a.npz", sha256=hashlib.sha256(b"content").hexdigest())
    assert [locate(source).read_bytes() for _ in range(2)] == [b"content"] * 2
    assert len(fetched) == 1
    with pytest.raises(DownloadError, match="--data"):
        locate(source.replace(sha256="0" * 64))
