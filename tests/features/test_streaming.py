"""Tables that are trained on from disk. The buffers are made small, so that these have many."""

import json
import tracemalloc

import numpy as np
import pandas as pd
import pytest

from seqdsl import *
from seqdsl.errors import SeqdslError
from seqdsl.features import naming
from seqdsl.features.dataset import load_table
from seqdsl.features.draft import Order
from seqdsl.features.rows import Rows, Stream
from seqdsl.features.splits import Fold
from seqdsl.features.streaming import census, sampling, spill
from seqdsl.tables import parquet
from seqdsl.utils import set_random_seed
from tests.drawing import close


@pytest.fixture(autouse=True)
def small_buffers(monkeypatch):
    monkeypatch.setattr(spill, "BUFFER_BYTES", 2**17)
    monkeypatch.setattr(sampling, "SAMPLE_VALUES", 1)
    monkeypatch.setattr(parquet, "_BATCH_ROWS", 1500)


def made_up(rows, seed=0):
    rng = np.random.default_rng(seed)
    x, shop = rng.normal(size=rows), rng.integers(600, size=rows)
    effect = x + np.sin(shop) + rng.logistic(size=rows) / 2
    return pd.DataFrame(
        {
            "serial": rng.permutation(rows) + 0.5,
            "x": np.where(rng.random(rows) < 0.1, np.nan, x),
            "amount": 1e9 + rng.pareto(1.5, rows),
            "shop": [f"s{n}" for n in shop],
            "colour": rng.choice(["red", "Red", "blue", None], rows),
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(900, size=rows), "D"),
            "token": [f"t{n}" for n in rng.permutation(rows)],
            "y": np.where(effect > 0.5, "yes", "no"),
            "z": effect * 100,
        }
    )


def shards(frame, folder, count=8):
    folder.mkdir(exist_ok=True)
    for number, rows in enumerate(np.array_split(np.arange(len(frame)), count)):
        frame.iloc[rows].to_parquet(folder / f"{number}.parquet", index=False)
    return folder


FRAME = made_up(24_000).sort_values("y", kind="stable")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return shards(FRAME, tmp_path_factory.mktemp("sorted"))


def streamed(source, fold=None, seed=0, **options):
    table = Table(source, "y", test_split=0.2, stream=True, **{"drop": "z"} | options)
    return load_table(table, Order(["classes"], seed, 0.25, fold=fold))


def column(split, name="serial"):
    return Rows.joined(list(split.pieces())).feeds[name]


@pytest.mark.parametrize("seed", range(3))
def test_statistics_are_those_of_the_training_rows_in_memory(seed, tmp_path):
    frame = made_up(9000, seed).sort_values(["shop", "x", "day"][seed])
    frame["sparse"] = np.eye(1, 9000, 8000)[0]
    if seed == 2:
        frame.to_csv(tmp_path / "one.csv", index=False, sep=";", decimal=",")
    source = tmp_path / "one.csv" if seed == 2 else shards(frame, tmp_path)
    ours = load_table(Table(source, "z", drop="y", stream=True), Order(["number"], seed, 0.1))
    train = frame[frame.serial.isin(column(ours.splits["train"]))]
    held = load_table(Table(train, "z", drop="y"), Order(["number"], 0)).schema
    assert ours.schema.features == held.features
    assert "token" not in held.features
    assert ours.schema.categories == held.categories
    for own, other in zip(*((*s.numbers, *s.targets) for s in (ours.schema, held)), strict=True):
        for name in {"center", "spread", "low", "high", "count", "missing_count"} & {*vars(own)}:
            assert getattr(own, name) == pytest.approx(getattr(other, name), rel=1e-6), name


def test_splits_hold_every_row_once_and_a_new_shard_moves_none(folder, tmp_path):
    splits = {name: column(split) for name, split in streamed(folder).splits.items()}
    assert np.array_equal(np.sort(np.concatenate([*splits.values()])), np.sort(FRAME.serial))
    assert [len(x) / len(FRAME) for x in splits.values()] == pytest.approx(
        [0.6, 0.2, 0.2], abs=0.01
    )
    made_up(500).assign(serial=-1.0).to_parquet(shards(FRAME, tmp_path) / "0-new.parquet")
    for name, split in streamed(tmp_path).splits.items():
        assert set(column(split)) - {-1} == set(splits[name])
    alone = (tmp_path / "5.parquet").rename(tmp_path / "moved.parquet")
    assert set(column(streamed(alone).splits["test"])) < set(splits["test"])
    assert set(column(streamed(folder, seed=1).splits["test"])) != set(splits["test"])


@pytest.mark.parametrize("fold", [None, Fold(0, 3), Fold(2, 3)])
def test_groups_stay_whole_and_time_runs_forward(fold, folder):
    by_shop = streamed(folder, fold, group_by="shop", columns={"shop": Category()}).splits
    serials = (FRAME.shop[FRAME.serial.isin(column(split))] for split in by_shop.values())
    shops = list(map(set, serials))
    assert sum(map(len, shops)) == len(set.union(*shops))
    days = [column(x, "day") for x in streamed(folder, fold, order_by="day").splits.values()]
    assert days[0].max() < days[1].min() <= days[1].max() < days[2].min()
    assert len(days[2]) / len(FRAME) == pytest.approx(0.2, abs=0.04)


def test_folds_share_out_the_rows_outside_the_test(folder):
    test = set(column(streamed(folder).splits["test"]))
    folds = [streamed(folder, Fold(n, 3)).splits for n in range(3)]
    assert sorted(x for each in folds for x in column(each["test"])) == sorted(
        {*FRAME.serial} - test
    )
    assert all(sum(map(len, each.values())) == len(FRAME) - len(test) for each in folds)


def test_pieces_of_a_sorted_table_are_fair_and_new_in_each_epoch(folder):
    train = streamed(folder).splits["train"]
    epochs = [list(train.pieces(np.random.default_rng(epoch))) for epoch in range(2)]
    assert len(epochs[0]) > 4
    for piece in epochs[0]:
        assert piece.truths[0].mean() == pytest.approx((FRAME.y == "yes").mean(), abs=0.03)
    assert set(epochs[0][0].feeds["serial"]) != set(epochs[1][0].feeds["serial"])


def test_a_class_with_one_row_is_known_and_unlabelled_rows_are_counted(tmp_path):
    frame = FRAME.assign(y=[*FRAME.y[:-3], None, None, "maybe"])
    dataset = streamed(shards(frame, tmp_path))
    assert dataset.schema.targets[0].classes == ("maybe", "no", "yes")
    assert any("left out 2 rows without a target" in note for note in dataset.notes)


def test_a_column_of_endless_labels_is_left_out_or_refused(folder, monkeypatch):
    monkeypatch.setattr(census, "MOST_LABELS", 500)
    assert "shop" not in streamed(folder).schema.features
    with pytest.raises(SeqdslError, match=r"column 'shop' has \d+ labels"):
        streamed(folder, columns={"shop": Category()})


def trained(table, *layers, **fit):
    set_random_seed(0)
    model = Sequential([*layers, Dense(16, "relu"), Dense(1, "sigmoid")])
    model.compile(Adam(0.003), "binary_crossentropy", metrics=["auc"])
    model.fit(table, verbose=0, **{"batch_size": 250, "device": "cpu"} | fit)
    return model


@pytest.mark.parametrize(
    "weights", ["serial", np.linspace(0, 2, len(FRAME))], ids=["column", "array"]
)
def test_unshuffled_it_takes_the_very_steps_of_a_table_in_memory(weights, folder):
    options = {"drop": ["z", "x", "amount"], "test": folder / "../test.parquet"}
    made_up(6000, 1).to_parquet(options["test"])
    fit = {"shuffle": False, "class_weight": "balanced", "sample_weight": weights, "epochs": 2}
    ours, held = (
        trained(Table(folder, "y", stream=stream, **options), Normalization(), **fit)
        for stream in (True, False)
    )
    assert isinstance(ours.learner().splits["test"], Stream)
    close(ours.get_weights(), held.get_weights(), 2e-3)
    scores, expected = (model.learner().scores()["test"] for model in (ours, held))
    assert np.sum(scores.pop("confusion")) == np.sum(expected.pop("confusion")) == 6000
    assert scores == pytest.approx(expected, abs=2e-3)


def test_shards_sorted_by_target_reach_the_error_of_memory(folder):
    options, test = {"drop": ["z", "serial"]}, made_up(20_000, 1)
    ours, held = (trained(Table(folder, "y", stream=x, **options), epochs=3) for x in (True, False))
    assert ours.learner().about["engine"] == "onnxruntime"
    assert ours.learner().steps == held.learner().steps
    losses = [model.evaluate(test, verbose=0)[0] for model in (ours, held)]
    assert losses[0] == pytest.approx(losses[1], rel=0.02)
    assert losses[0] < 0.5


def test_a_later_fit_streams_labels_that_the_first_never_saw(folder, tmp_path):
    model = trained(Table(FRAME, "y", drop="z"))
    before = model.evaluate(later := FRAME.assign(shop=FRAME.shop.replace("s7", "new")), verbose=0)
    model.fit(Table(shards(later, tmp_path), "y", stream=True), batch_size=250, verbose=0)
    assert model.evaluate(later, verbose=0)[0] < before[0]


def test_a_large_table_streams_by_itself_through_every_command(cli, folder, tmp_path, monkeypatch):
    monkeypatch.setattr(naming, "STREAMED_FROM_BYTES", 10**6)
    monkeypatch.chdir(tmp_path)
    cli("init", folder, "--target", "y", "--preset", "fast", "-o", "a.seq")
    text = (tmp_path / "a.seq").read_text().replace("# test_split", "test_split")
    assert "Sized for 24,000 rows" in text
    (tmp_path / "a.seq").write_text(text.replace("epochs=epochs", "epochs=2"))
    result = cli("train", "a.seq", "--folds", 2, "--refit", "--out", "run", "--json")
    assert "24,000 rows are streamed from disk" in result.stderr
    assert "not:" not in result.stderr
    assert json.loads(result.stdout)["rows"] == 24_000
    assert json.loads(cli("evaluate", "run", folder, "--json").stdout)["accuracy"] > 0.7


def test_memory_does_not_grow_with_the_rows(tmp_path):
    def peak(copies):
        source = shards(pd.concat([FRAME.drop(columns="token")] * copies), tmp_path, 8 * copies)
        tracemalloc.start()
        assert sum(map(len, streamed(source).splits["train"].pieces())) > 14_000 * copies
        return tracemalloc.get_traced_memory()[1], tracemalloc.stop()

    peak(1)
    assert peak(1)[0] * 1.5 > peak(8)[0]


def test_a_full_disk_says_where_the_copy_goes(folder, monkeypatch):
    monkeypatch.setattr(spill.tempfile, "TemporaryFile", lambda **_: open("/dev/full", "wb", 0))  # noqa: PTH123, SIM115
    with pytest.raises(SeqdslError, match="TMPDIR"):
        streamed(folder)
