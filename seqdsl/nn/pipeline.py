"""All that torch does to a row: the encoder, the network and the heads."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from torch import Tensor, nn

from seqdsl.nn.encoder import Encoder
from seqdsl.nn.head import Head
from seqdsl.nn.network import Network, Pass


class Outputs(NamedTuple):
    raw: list[Tensor]
    """For each head."""
    penalty: Tensor | None


class Pipeline(nn.Module):
    def __init__(
        self, encoder: Encoder, network: Network, heads: Sequence[Head], figure_names: list[str]
    ) -> None:
        super().__init__()
        self.figure_names = figure_names
        self.encoder, self.network, self.heads = encoder, network, list(heads)
        self.registered_heads = nn.ModuleList(heads)

    def forward(self, prepared: Sequence[Tensor], noise: Iterable[Tensor] = ()) -> Outputs:
        done, raw = self._run(prepared, noise)
        penalties = done.penalties + self.network.weight_penalties()
        return Outputs(raw, sum(penalties[1:], penalties[0]) if penalties else None)

    def answers(self, *inputs: Tensor) -> list[Tensor]:
        """What the exported file gives, with class numbers in place of labels."""
        raw = self(self.encoder.prepare(inputs)).raw
        return [x for head, each in zip(self.heads, raw, strict=True) for x in head.answers(each)]

    def predictions(self, *inputs: Tensor, as_probabilities: bool = False) -> list[Tensor]:
        """What Keras's `predict` gives: each output as it is, a table's numbers in their units."""
        done, raw = self._run(self.encoder.prepare(inputs), ())
        return [
            head.prediction(done.values[place], each, as_probabilities)
            for head, place, each in zip(self.heads, self.network.outputs, raw, strict=True)
        ]

    def merged(self, *inputs: Tensor) -> list[Tensor]:
        """Each head's logits or standardised numbers, before any calibration."""
        raw = self(self.encoder.prepare(inputs)).raw
        return [head.merged(each) for head, each in zip(self.heads, raw, strict=True)]

    def _run(
        self, prepared: Sequence[Tensor], noise: Iterable[Tensor]
    ) -> tuple[Pass, list[Tensor]]:
        heads = dict(zip(self.network.outputs, self.heads, strict=True))
        wanted = {place: head.skips_activation for place, head in heads.items()}
        done = self.network.run(self.encoder(prepared), noise, wanted)
        return done, [head.raw(done.raw[place].float()) for place, head in heads.items()]

    def named_weights(self) -> dict[str, Tensor]:
        """Keras's order, followed by the embeddings of a table's columns."""
        of_layers = {
            f"{layer}/{name}": weight
            for layer, module in self.network.parts()
            for name, weight in module.named_weights().items()
        }
        of_columns = self.encoder.learnt.state_dict(keep_vars=True)
        return of_layers | {f"columns/{path}": weight for path, weight in of_columns.items()}

    def moving_statistics(self) -> dict[str, Tensor]:
        """The buffers that a training pass replaces, by their paths in this module."""
        return {
            f"network.layers.{position}.{name}": getattr(module, name)
            for position, (_, module) in enumerate(self.network.parts())
            for name in module.moving
            if module.layer.trainable
        }

    def row_size(self) -> int:
        """How many values one row becomes on its way through."""
        return self.network.row_size() + self.encoder.expansion
