"""What losses and metrics share. Any loss can be reported as a metric."""

from dataclasses import KW_ONLY
from typing import ClassVar, Self

from seqdsl.vocabulary.word import Named


class Metric(Named, abstract=True):
    """A figure that is reported for each epoch."""

    noun = "a metric"
    for_classes: ClassVar[bool] = False
    """Whether it reads the output as probabilities."""
    rises: ClassVar[bool] = False
    """Whether more is better."""

    _: KW_ONLY
    name: str | None = None
    """Its key in the history."""

    @property
    def key(self) -> str:
        return self.name or self.names()[0]

    @classmethod
    def from_name(cls, name: str) -> Self:
        # Keras keys the history by the text that was given.
        return cls(name=None if name == cls.names()[0] else name)

    def as_name(self) -> str | None:
        return self.key if self.is_called(self.key) and self == self.from_name(self.key) else None
