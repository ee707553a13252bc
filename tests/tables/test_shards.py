"""A folder or a pattern reads as the one file that it was cut from."""

import gzip
import json

import pandas as pd
import pytest

from seqdsl import Number, Table
from seqdsl.errors import SeqdslError
from seqdsl.features.dataset import load_table
from seqdsl.features.draft import Order
from tests.processes import PENGUINS, SPECS

BIRDS = pd.read_csv(PENGUINS)
PARTS = [BIRDS[start : start + 30] for start in range(0, len(BIRDS), 30)]


def loaded(source, **options):
    return load_table(Table(source, "species", **options), Order(["classes"], 0))


def as_parquet(folder):
    for number, part in enumerate(PARTS):
        # Whole numbers without a gap come out as integers, so the shards' types differ.
        indexed = part.set_axis(part.index.to_numpy() ** 2) if number == 3 else part
        indexed.convert_dtypes().to_parquet(folder / f"part-{number}.parquet")
    BIRDS[:0].to_parquet(folder / "part-99.parquet")
    for name in ("_SUCCESS", ".part-0.parquet.crc", "README.md", "LICENSE", "schema.json"):
        (folder / name).write_text("no table")


def as_csv_in_any_order(folder):
    for number, part in enumerate(PARTS):
        columns = list(part)[:: -1 if number % 2 else 1]
        part[columns].to_csv(folder / f"{number}.csv.gz", index=False, sep=",\t"[number % 2])


def cut_up_by_lines(folder):
    lines = PENGUINS.read_text().splitlines(keepends=True)
    for number in range(4):
        (folder / f"birds.csv.0{number}").write_text("".join(lines[number * 100 :][:100]))


@pytest.mark.parametrize("write", [as_parquet, as_csv_in_any_order, cut_up_by_lines])
def test_shards_train_and_score_as_their_file_does(write, cli, penguins_run, tmp_path):
    (folder := tmp_path / "birds [new]").mkdir()
    write(folder)
    trained = cli(
        "train", SPECS / "penguins.seq", "--data", folder, "-o", tmp_path / "run", "--json"
    )
    expected = json.loads((penguins_run / "run.json").read_text())["metrics"]
    assert json.loads(trained.stdout)["metrics"] == expected
    for command in ("predict", "evaluate"):
        ours, whole = (cli(command, penguins_run, x, "--json").stdout for x in (folder, PENGUINS))
        assert ours == whole
    cli("train", tmp_path / "run/spec.seq", "--out", tmp_path / "again")


@pytest.mark.parametrize("stream", [False, True])
def test_folders_named_for_a_value_give_a_column(stream, tmp_path):
    BIRDS.assign(zone="007").to_parquet(tmp_path, partition_cols=["species", "sex", "zone"])
    ours, whole = loaded(tmp_path, stream=stream), loaded(PENGUINS)
    assert ours.schema.targets == whole.schema.targets
    assert ours.schema.categories[-1].shares == whole.schema.categories[-1].shares
    assert len(loaded(tmp_path / "species=[AG]*", stream=stream).splits["train"]) == 152 + 124
    one = load_table(
        Table(tmp_path / "species=Gentoo", "sex", stream=stream), Order(["classes"], 0)
    )
    assert "species" in one.schema.layout


@pytest.mark.parametrize("stream", [False, True])
def test_a_key_that_json_shards_leave_out_is_missing(stream, tmp_path):
    for number, part in enumerate(PARTS):
        part = part if number in (4, 5) else part.drop(columns=["island", "year"])
        part.to_json(tmp_path / f"part-{number}.json", orient="records", lines=True)
    schema = loaded(tmp_path, stream=stream, columns={"year": Number()}).schema
    columns = {column.name: column for column in (*schema.numbers, *schema.categories)}
    assert (columns["year"].count, columns["island"].missing_count) == (60, 284)
    assert columns["body_mass_g"].center == pytest.approx(BIRDS.body_mass_g.mean())


def test_no_file_is_passed_over_in_silence(tmp_path):
    as_parquet(tmp_path)
    assert "skipped 'LICENSE', 'README.md', 'schema.json'" in loaded(tmp_path).notes[0]
    (tmp_path / "part-50.parquet").symlink_to("gone")
    with pytest.raises(FileNotFoundError, match="part-50"):
        loaded(tmp_path)


def cut_short(path):
    path.write_bytes(path.read_bytes()[:-100])


def overwritten_inside(path):
    content = path.read_bytes()
    path.write_bytes(content[:4] + bytes(300) + content[304:])


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (cut_short, "part-7.parquet is not a whole Parquet file"),
        (overwritten_inside, "part-7.parquet is not a whole Parquet file"),
        (lambda path: path.write_bytes(b""), "part-7.parquet is not a whole Parquet file"),
        (lambda path: path.write_bytes(gzip.compress(b"a,b\n" * 99)[:-9]), "part-7.parquet is cut"),
        (PARTS[7].assign(extra=1).to_parquet, "part-7.parquet has other columns .* adds 'extra'"),
        (PARTS[7].drop(columns="sex").to_parquet, "part-7.parquet has other .* lacks 'sex'"),
        (
            PARTS[7].assign(year=["2007"] * 4 + ["soon"] * 26).astype({"year": str}).to_parquet,
            "part-7.parquet, row 5, column 'year': 'soon' is not a number",
        ),
        (lambda path: PARTS[7].to_csv(path.with_suffix(".csv")), "different kinds.*part-7.csv"),
        (lambda path: path.rename(path.with_suffix("")), "different kinds.*'part-7'"),
    ],
)
def test_a_bad_shard_is_named(spoil, message, stream, tmp_path):
    as_parquet(tmp_path)
    spoil(tmp_path / "part-7.parquet")
    with pytest.raises(SeqdslError, match=message):
        loaded(tmp_path, stream=stream, columns={"year": Number()})


def test_what_cannot_be_one_table_is_refused(tmp_path):
    with pytest.raises(SeqdslError, match="there are no shards"):
        loaded(tmp_path / "*.csv")
    PARTS[0].to_csv(tmp_path / "train.csv", index=False)
    PARTS[9].to_csv(tmp_path / "test.csv", index=False, sep=";", decimal=",")
    with pytest.raises(SeqdslError, match=r"'test\.csv' would be both trained and tested on"):
        loaded(tmp_path, test=tmp_path / "test.csv")
    with pytest.raises(SeqdslError, match=r"test\.csv has a decimal comma, but train\.csv a"):
        loaded(tmp_path)


def test_each_shards_own_row_numbers_are_left_out(tmp_path):
    for number, part in enumerate(PARTS):
        part.reset_index(drop=True).to_csv(tmp_path / f"{number}.csv")
    for stream in (False, True):
        assert "Unnamed: 0" not in loaded(tmp_path, stream=stream).schema.features


def test_init_and_predict_take_shards_and_spare_them(cli, penguins_run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "birds").mkdir()
    as_parquet(tmp_path / "birds")
    cli("init", "birds/*.parquet", "--target", "species")
    assert json.loads(cli("check", "birds.seq", "--json").stdout)["rows"]["train"] == 275
    cli("predict", penguins_run, "birds", "--keep", "body_mass_g", "-o", "all.parquet")
    assert len(pd.read_parquet("all.parquet")) == 344
    refusal = cli("predict", penguins_run, "birds", "-o", "birds/part-3.parquet", status=2)
    assert "is the input" in refusal.stderr
