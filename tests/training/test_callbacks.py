import numpy as np
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from seqdsl import *
from tests import oracle
from tests.drawing import close

DRAWS = np.random.default_rng(0)
X, Y = DRAWS.normal(size=(60, 6)).astype("float32"), DRAWS.integers(2, size=60)
FIT = {"epochs": 25, "batch_size": 16, "validation_split": 0.3, "shuffle": False, "verbose": 0}


def overfitter():
    model = Sequential([Input(6), Dense(8, "tanh"), Dense(1, "sigmoid")])
    model.compile(SGD(0.5), "binary_crossentropy", metrics=["accuracy"])
    return model


@pytest.mark.parametrize(
    "callback",
    [
        EarlyStopping(),
        EarlyStopping(patience=3, restore_best_weights=True),
        EarlyStopping("val_accuracy", 0.01, 2, start_from_epoch=3),
        EarlyStopping("loss", patience=4, baseline=0.1),
        EarlyStopping("loss", patience=99, restore_best_weights=True),
        ReduceLROnPlateau(patience=2),
        ReduceLROnPlateau("accuracy", 0.5, 1, cooldown=2, min_lr=0.05),
    ],
    ids=repr,
)
def test_a_monitor_acts_as_in_keras(callback):
    model = overfitter()
    twin = oracle.twin_model(model)
    ours = model.fit(X, Y, callbacks=[callback], **FIT).history
    theirs = twin.fit(X, Y, callbacks=[oracle.twin(callback)], **FIT).history
    assert ours == {key: pytest.approx(values, rel=1e-3) for key, values in theirs.items()}
    close(model.get_weights(), twin.get_weights(), 1e-4)
    assert "SGD(0.5)" in str(model)


def test_checkpoints_hold_the_best_model_and_each_epochs(tmp_path):
    model = overfitter()
    best = ModelCheckpoint(tmp_path / "best.keras", "val_loss", save_best_only=True)
    each = ModelCheckpoint(tmp_path / "{epoch:02d}.weights", save_weights_only=True)
    losses = model.fit(X, Y, callbacks=[best, each], **FIT).history["val_loss"]
    assert (
        load_model(tmp_path / "best.keras").evaluate(X[42:], Y[42:])[0] == min(losses) < losses[-1]
    )
    model.load_weights(tmp_path / "03.weights")
    assert model.evaluate(X[42:], Y[42:])[0] == losses[2]


def test_logs_are_written_for_spreadsheets_and_tensorboard(tmp_path):
    model, log = overfitter(), tmp_path / "log.csv"
    history = model.fit(X, Y, callbacks=[CSVLogger(log), TensorBoard(tmp_path, 5)], **FIT).history
    model.fit(X, Y, callbacks=[CSVLogger(log, append=True)], **FIT)
    header, *rows = log.read_text().splitlines()
    assert (header, len(rows)) == ("epoch,accuracy,loss,val_accuracy,val_loss", 50)
    assert float(rows[3].split(",")[2]) == history["loss"][3]
    events = EventAccumulator(str(tmp_path / "validation")).Reload().Scalars("epoch_loss")
    assert [event.value for event in events] == pytest.approx(history["val_loss"])


def test_a_users_callback_sees_every_batch_and_steers_the_fit():
    class Watcher(Callback):
        def __init__(self):
            super().__init__()
            self.batches = []

        def on_train_batch_end(self, batch, logs=None):
            self.batches.append(batch)

        def on_epoch_end(self, epoch, logs=None):
            logs["size"] = float(np.abs(self.model.predict(X)).mean())
            self.model.stop_training = epoch == 1

    watcher, watched = Watcher(), overfitter()
    plain = overfitter()
    plain.set_weights(watched.get_weights())
    halving = LearningRateScheduler(lambda epoch, rate: rate / 2)
    history = watched.fit(X, Y, callbacks=[watcher, halving], **FIT).history
    assert (watcher.batches, history["learning_rate"]) == ([0, 1, 2] * 2, [0.25, 0.125])
    assert len(history["size"]) == 2
    plain.fit(X, Y, callbacks=[halving], **FIT | {"epochs": 2})
    close(watched.get_weights(), plain.get_weights())


def test_predicting_in_a_callback_leaves_dropout_on():
    class Peek(Callback):
        def on_epoch_end(self, epoch, logs=None):
            self.model.predict(X)

    def losses(*callbacks):
        utils.set_random_seed(0)
        model = Sequential([Dense(8), Dropout(0.5), BatchNormalization(), Dense(1)])
        model.compile("sgd", "mse")
        return model.fit(X, Y, callbacks=callbacks, engine="eager", **FIT).history

    assert losses(Peek()) == losses()


def test_save_and_a_checkpoint_can_share_a_name(tmp_path):
    model = overfitter()
    model.save(tmp_path / "first")
    for name in ("first", "second"):
        model.fit(X, Y, callbacks=[ModelCheckpoint(tmp_path / name)], verbose=0)
        close(load_model(tmp_path / name).get_weights(), model.get_weights(), 0)
    model.fit(X, Y, verbose=0)
    model.save(tmp_path / "second")
    close(load_model(tmp_path / "second").get_weights(), model.get_weights(), 0)


def test_a_hook_that_would_never_be_called_is_an_error():
    with pytest.raises(SeqdslError, match="never calls on_epoch_ends"):
        type("Mistyped", (Callback,), {"on_epoch_ends": print})
