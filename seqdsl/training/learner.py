"""A model's living state: its weights, its preprocessing and how far its training has come."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from numpy.typing import NDArray

from seqdsl.features.rows import Rows, Split, Stream, class_numbers
from seqdsl.nn.encoder import Encoder
from seqdsl.nn.head import Head
from seqdsl.nn.network import Network
from seqdsl.nn.pipeline import Pipeline
from seqdsl.runtime.schema import Schema, Target, Uncertainty
from seqdsl.runtime.scores import pooled, score
from seqdsl.spec.checks import Checked
from seqdsl.spec.heads import assign_targets, figures
from seqdsl.spec.methods import Fit
from seqdsl.tables.overlap import ahead
from seqdsl.training.examples import Examples, StreamedExamples, Supply
from seqdsl.training.figures import Totals
from seqdsl.training.inference import add_figures, compute, evaluate
from seqdsl.training.step import Memory
from seqdsl.training.team import ALONE
from seqdsl.training.uncertainty import fit_uncertainty
from seqdsl.utils.seeds import Seeds

Scores = dict[str, dict[str, Any]]


class Learner:
    def __init__(self, schema: Schema, checked: Checked, seeds: Seeds) -> None:
        self.seeds = seeds
        self.memory: Memory = {}
        self.steps = self.epochs = 0
        self.is_training = False
        self.team = ALONE
        self.about: dict[str, Any] = {}
        """The device, engine and duration of the last fit. Empty before the first."""
        self.splits: dict[str, Split] = {}
        """The rows of the last fit, which score the model and check its export."""
        self.stored_scores: Scores = {}
        self._uncertainty: tuple[Uncertainty, ...] = ()
        self._encoder = Encoder(schema, seeds.generator("categories"))
        self.rebuild(schema, checked)

    def rebuild(self, schema: Schema, checked: Checked) -> None:
        """Follow a model that was compiled again, frozen or extended. The weights stay."""
        self.schema, self.checked = schema, checked
        network = Network(checked.graph, checked.shapes, self.seeds.generator("weights"))
        self._encoder.requires_grad_(checked.trains_columns)
        assigned = assign_targets(checked.heads, [target.name for target in schema.targets])
        self._targets = [[schema.targets[n] for n in positions] for positions in assigned]
        heads = map(Head, checked.heads, checked.output_shapes, self._targets)
        self.pipeline = Pipeline(
            self._encoder, network, list(heads), list(figures(checked.heads))
        ).eval()
        self.adjust(self._uncertainty)

    @property
    def published(self) -> Schema:
        """The schema as files hold it, with what was fitted after training."""
        return replace(self.schema, uncertainty=self._uncertainty)

    def adjust(self, uncertainty: Iterable[Uncertainty]) -> None:
        """Calibrate the answers; with nothing, undo that, as any change of the weights must."""
        self._uncertainty = tuple(uncertainty)
        published = self.published
        for head in self.pipeline.heads:
            head.fitted = [published.uncertainty_of(target) for target in head.targets]

    def fit_uncertainty(self, plan: Fit) -> None:
        rows = self.splits["validation" if plan.validates else "train"].sample()
        examples = self.examples(rows if plan.validates else rows.take(slice(1)))
        outputs = compute(self.pipeline, self.pipeline.merged, examples)
        fitted = []
        for head, raw, truth in zip(self.pipeline.heads, outputs, examples.truths, strict=True):
            goal = head.goal(head.spread_out(truth)).numpy()
            for n, target in enumerate(head.targets):
                own = slice(n, n + 1) if len(head.targets) > 1 else slice(None)
                fitted.append(fit_uncertainty(target, raw[:, own], goal[:, own], plan))
        self.adjust(fitted)

    def examples(self, rows: Rows) -> Examples:
        return Examples.of(rows, self.schema, self.checked.heads)

    def supply(self, rows: Split | str) -> Supply:
        rows = self.splits[rows] if isinstance(rows, str) else rows
        return (
            StreamedExamples(rows, self.examples)
            if isinstance(rows, Stream)
            else self.examples(rows)
        )

    def outputs(self) -> list[tuple[str, Target]]:
        """The name and target of each of the pipeline's `answers`."""
        schema, outputs = self.published, []
        for target in (target for targets in self._targets for target in targets):
            prediction, probabilities = schema.output_names(target)
            bounds = schema.interval_names(target) if schema.uncertainty_of(target).reach else ()
            names = (prediction, *(bounds if target.kind == "number" else [probabilities]))
            outputs += [(name, target) for name in names]
        return outputs

    def answers(self, examples: Examples) -> dict[str, NDArray[Any]]:
        results = compute(self.pipeline, self.pipeline.answers, examples)
        return {name: result for (name, _), result in zip(self.outputs(), results, strict=True)}

    def scores(self) -> Scores:
        """For each split: what `seqdsl evaluate` reports, then the model's own loss and metrics."""
        in_order = [split for split in ("train", "validation", "test") if split in self.splits]
        fresh = {split: self.score(self.splits[split]) for split in in_order}
        return self.stored_scores | fresh

    def figures(self, rows: Split) -> dict[str, float]:
        """The model's own loss and metrics."""
        return evaluate(self.pipeline, self.supply(rows))

    def score(self, split: Split) -> dict[str, Any]:
        totals, parts = Totals(self.pipeline), []
        for rows, examples in ahead((rows, self.examples(rows)) for rows in split.pieces()):
            parts.append((len(rows), self._standard_scores(rows, examples)))
            add_figures(totals, self.pipeline, examples)
        standard, own = pooled(parts), totals.logs()
        return standard | {name: value for name, value in own.items() if name not in standard}

    def _standard_scores(self, rows: Rows, examples: Examples) -> dict[str, Any]:
        truths: Sequence[NDArray[Any]] = [
            class_numbers(truth) if target.kind == "classes" else truth
            for target, truth in zip(self.schema.targets, rows.truths, strict=True)
        ]
        comparable = all(
            not t.shape or t.shape == x.shape[1:]
            for t, x in zip(self.schema.targets, truths, strict=True)
        )
        return score(self.published, truths, self.answers(examples)) if comparable else {}
