"""All that torch does to a row: the encoder, the network and the heads."""

from collections.abc import Iterable, Sequence
from math import prod
from typing import NamedTuple

from torch import Tensor, nn

from seqdsl.nn.encoder import Encoder
from seqdsl.nn.head import Head
from seqdsl.nn.network import Network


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
        places = list(zip(self.heads, self.network.outputs, strict=True))
        early = [place for head, place in places if head.skips_activation]
        done = self.network.run(self.encoder(prepared), noise, early)
        raw = [
            done.logits[place].float()
            if head.skips_activation
            else head.raw(done.values[place].float())
            for head, place in places
        ]
        penalties = done.penalties + self.network.weight_penalties()
        return Outputs(raw, sum(penalties[1:], penalties[0]) if penalties else None)

    def answers(self, *inputs: Tensor) -> list[Tensor]:
        """What the exported file gives, with class numbers in place of labels."""
        raw = self(self.encoder.prepare(inputs)).raw
        return [x for head, each in zip(self.heads, raw, strict=True) for x in head.answers(each)]

    def predictions(self, *inputs: Tensor, as_probabilities: bool = False) -> list[Tensor]:
        """What Keras's `predict` gives: each output as it is, a table's numbers in their units."""
        values = self.network.run(self.encoder(self.encoder.prepare(inputs))).values
        return [
            head.decode(values[place]).float()
            if head.is_scaled or (as_probabilities and head.from_logits)
            else values[place]
            for head, place in zip(self.heads, self.network.outputs, strict=True)
        ]

    def named_weights(self) -> dict[str, Tensor]:
        """Keras's order, followed by the embeddings of a table's categories."""
        of_layers = {
            f"{layer}/{name}": weight
            for layer, module in self.network.parts()
            for name, weight in module.named_weights().items()
        }
        return of_layers | {f"categories/{n}": w for n, w in enumerate(self.encoder.parameters())}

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
        return sum(map(prod, self.network.shapes))
