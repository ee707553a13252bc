"""Small files of made-up tables."""

from seqdsl import Dense, Sequential, Table


def trained(frame, targets, folder, loss="binary_crossentropy"):
    """The path of a linear model of targets that each have two classes, or are numbers."""
    model = Sequential([Dense(len(targets), activation=None if loss == "mse" else "sigmoid")])
    model.compile(loss=loss)
    model.fit(Table(frame, target=targets), verbose=0)
    model.export(path := folder / "model.onnx")
    return path
