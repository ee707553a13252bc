"""The arguments of `model.compile` and `model.fit`."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import KW_ONLY
from typing import Any, ClassVar, Literal

from seqdsl.callbacks.base import Callback
from seqdsl.data import Source
from seqdsl.errors import Problem
from seqdsl.losses import Loss
from seqdsl.optimizers import Optimizer, RMSprop
from seqdsl.vocabulary.measure import Metric
from seqdsl.vocabulary.values import Count, Natural, NonNegative, Share
from seqdsl.vocabulary.word import Word

Device = Literal["auto", "cpu", "cuda"]
Verbosity = Literal["auto", 0, 1, 2]


class Method(Word, abstract=True):
    """A word that is called on a model."""

    @classmethod
    def title(cls) -> str:
        return cls.__name__.lower()


class Compile(Method):
    """Says what training minimises, how, and what it reports."""

    optimizer: Optimizer = RMSprop()
    """The update rule."""
    loss: Loss | Sequence[Loss] | Mapping[str, Loss]
    """One loss, or one for each output: in order, or by the name of its last layer."""
    loss_weights: Sequence[NonNegative] | Mapping[str, NonNegative] | None = None
    """How much each output's loss counts."""
    metrics: (
        Sequence[Metric | Sequence[Metric]]
        | Mapping[str, Metric | Sequence[Metric]]
        | Metric
        | None
    ) = None
    """Figures to report; with several outputs, a list for each."""


class Fit(Method):
    """Trains the model. A second call continues from the first."""

    old_arguments: ClassVar[Mapping[str, str]] = {"nb_epoch": "epochs"}

    x: Any
    """A `Table` or `Arrays`; in Python also an array, a DataFrame, or a list or dict of arrays."""
    y: Any = None
    """The targets of arrays."""
    batch_size: Count | None = None
    """Rows in each step; None is 32. The last, smaller batch is trained on too."""
    epochs: Natural = 1
    """Passes over the training rows."""
    verbose: Verbosity = "auto"
    """0 is silent, 2 prints a line an epoch; otherwise a terminal gets a progress bar."""
    callbacks: Sequence[Callback] | Callback | None = None
    """What happens between epochs."""
    validation_split: Share = 0.0
    """The share of training rows held out: the last of arrays, or a table's by its own split."""
    validation_data: Any = None
    """A second `Table` or `Arrays`, or in Python `(x, y)` or `(x, y, sample_weight)`."""
    shuffle: bool = True
    """Whether each epoch has a new order."""
    class_weight: Literal["balanced"] | Mapping[bool | int | float | str, NonNegative] | None = None
    """Each class's weight in the loss (1 if unlisted); "balanced" evens out their sizes."""
    sample_weight: Any = None
    """Each row's weight in the loss: an array, or the name of a table's column."""
    initial_epoch: Natural = 0
    """The number of the first epoch; `epochs` is then the one to stop at."""
    _: KW_ONLY
    calibrate: bool = False
    """Rescale the probabilities so that they come true as often as they say, on validation rows."""
    threshold: Literal["f1", "balanced_accuracy", "accuracy"] | Share | None = None
    """For two classes: the probability above which the answer is yes, or a metric to choose it."""
    intervals: Share | None = None
    """For numbers: add `lower` and `upper`, which hold this share of the true values."""
    refit: Literal[False, True, "all"] = False
    """Then train again on the validation rows too, or on "all", for the epochs found best."""
    device: Device = "auto"
    """Where to train. "auto" takes the GPU if there is one."""
    engine: Literal["auto", "eager"] = "auto"
    """With "eager", training runs in plain torch: the reference for the faster engines."""
    precision: Literal["float32", "bfloat16"] = "float32"
    """The type of matrix products in training, meant for GPUs. Weights stay float32."""

    @property
    def hooks(self) -> tuple[Callback, ...]:
        return (
            (self.callbacks,)
            if isinstance(self.callbacks, Callback)
            else (*(self.callbacks or ()),)
        )

    @property
    def validates(self) -> bool:
        return self.validation_data is not None or self.validation_split > 0

    def problems(self) -> Iterator[Problem]:
        if isinstance(self.x, Source) and self.y is not None:
            message = f"a {self.x.title()} holds its own targets, so fit takes no y"
            yield Problem(message, "name the other arguments, as in epochs=10", self, "y")
        for name in ("calibrate", "threshold", "intervals"):
            wanted = getattr(self, name)
            if wanted and not self.validates and (name != "threshold" or isinstance(wanted, str)):
                yield Problem(f"{name} needs held-out rows", "add validation_split=0.1", self, name)
        if self.validation_data is not None and self.validation_split:
            message = "fit takes validation_split or validation_data, not both"
            yield Problem(message, "keep one", self, "validation_split")
