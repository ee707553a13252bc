"""Keras's model methods. Each imports torch only when it is called, so declaring is instant."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from seqdsl.callbacks.base import History
from seqdsl.data import Source, Table
from seqdsl.errors import (
    DeclarationError,
    InputError,
    Problem,
    SeqdslError,
    did_you_mean,
    raise_problems,
)
from seqdsl.extras import require
from seqdsl.layers.base import Layer, Tensor
from seqdsl.layers.graph import Graph
from seqdsl.optimizers import Optimizer
from seqdsl.spec.checks import check_model, fit_problems
from seqdsl.spec.heads import figures, find_heads
from seqdsl.spec.methods import Compile, Fit
from seqdsl.spec.printing import write_compile, write_layers
from seqdsl.vocabulary.lacking import lacking
from seqdsl.vocabulary.word import Word

if TYPE_CHECKING:
    import torch
    from numpy.typing import ArrayLike, NDArray

    from seqdsl.features.splits import Fold
    from seqdsl.runtime.schema import Schema
    from seqdsl.training.learner import Learner
    from seqdsl.training.loop import Journal
    from seqdsl.training.material import Material
    from seqdsl.utils.seeds import Seeds

Location = str | PathLike[str]


class BaseModel(Word, abstract=True):
    """A graph of layers. Models are equal when they print alike: weights do not count."""

    noun = "a model"
    is_chain = False

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        self.name: str | None
        self.compiled: Compile | None = None
        self.optimizer: Optimizer | None = None
        """The one in use, whose learning rate may be changed; `compiled` keeps the declared one."""
        self.plan: Fit | None = None
        """The spec's fit, or the last one on a `Table` or `Arrays`."""
        self.history: History | None = None
        self.stop_training = False
        self.seeds: Seeds | None = None
        self._learner: Learner | None = None
        super().__init__(*args, **kwargs)

    @property
    def graph(self) -> Graph:
        raise NotImplementedError

    def __repr__(self) -> str:
        return write_layers(self.graph, self.name, self.is_chain) + write_compile(self.compiled)

    def _repr_html_(self) -> str | None:
        from seqdsl.display.notebook import model_html

        return model_html(self, self._learner.schema if self._learner else None)

    if not TYPE_CHECKING:

        def __getattr__(self, name):
            raise AttributeError(lacking(name) or f"a model has no attribute {name!r}")

    def __call__(self, inputs: Tensor | Sequence[Tensor]) -> Any:
        """Use the model as a layer of another. The two share their weights."""
        given: list[Any] = list(inputs) if isinstance(inputs, list | tuple) else [inputs]
        graph = self.graph
        if len(given) != len(graph.inputs) or not all(isinstance(x, Tensor) for x in given):
            message = "a model is called on one tensor for each of its inputs, to use it as a layer"
            raise DeclarationError(Problem(message, "for answers, use model.predict(x)"))
        outputs = graph.replay(given)
        return outputs[0] if len(outputs) == 1 else outputs

    @property
    def input(self) -> Any:
        return _one_or_all(self.graph.inputs)

    @property
    def output(self) -> Any:
        return _one_or_all(self.graph.outputs)

    @property
    def trainable(self) -> bool:
        return any(layer.trainable for layer in self.graph.layers)

    @trainable.setter
    def trainable(self, trainable: bool) -> None:
        for layer in self.graph.layers:
            layer.trainable = trainable

    @property
    def metrics_names(self) -> list[str]:
        """What `evaluate` returns, in order."""
        return list(figures(find_heads(self.graph, self._compiled())))

    def claim_layers(self) -> None:
        """Give each layer its name here, and a way to have its weights made."""
        for layer, name in self.graph.names.items():
            vars(layer).update(name=name, owner=self)

    def get_layer(self, name: str | None = None, index: int | None = None) -> Any:
        if index is not None:
            return self.layers[index]  # type: ignore[attr-defined]
        layers: dict[str, Layer] = {own: layer for layer, own in self.graph.names.items()}
        if name not in layers:
            help = did_you_mean(str(name), layers) or f"the layers are {', '.join(layers)}"
            raise SeqdslError(f"no layer is named {name!r}", help)
        return layers[name]

    def compile(self, *args: Any, **kwargs: Any) -> None:
        """Choose the `optimizer`, the `loss` and the `metrics`. The optimizer starts afresh."""
        compiled = Compile(*args, **kwargs)
        raise_problems(check_model(self.graph, compiled).problems if self.graph.calls else ())
        self.adopt(compiled)

    def adopt(self, compiled: Compile) -> None:
        self.compiled, self.optimizer = compiled, compiled.optimizer
        compiled.optimizer = compiled.optimizer.replace()
        if self._learner:
            self._learner.memory, self._learner.steps = {}, 0

    def fit(self, *args: Any, **kwargs: Any) -> History:
        """Train on `x` (and `y`). Without data, a model from a spec runs that spec's fit."""
        if self.plan and not args and "x" not in kwargs:
            kwargs = {Fit.old_arguments.get(name, name): value for name, value in kwargs.items()}
            kwargs = {name: getattr(self.plan, name) for name in Fit.fields} | kwargs
        plan = Fit(*args, **kwargs)
        return self.train(plan, self.gather(plan))

    def gather(self, plan: Fit, fold: Fold | None = None) -> Material:
        """Read a fit's data, and check the model against it."""
        require("reading training data", "tables")
        from seqdsl.training.material import gather

        raise_problems(fit_problems(self.graph, self._compiled(), plan))
        return gather(self.graph, self._compiled(), plan, self._seeds().seed, self._fitted(), fold)

    def train(self, plan: Fit, material: Material, journal: Journal | None = None) -> History:
        require("training", "train", "cpu")
        from seqdsl.display.progress import showing_progress
        from seqdsl.training import loop
        from seqdsl.training.refitting import Refit

        learner = self.learner(material.schema)
        learner.splits, learner.stored_scores, learner.team = material.splits, {}, material.team
        self.plan = plan if isinstance(plan.x, Source) else None
        with showing_progress(plan.verbose, material.notes, material.team.leads) as progress:
            refit = Refit(self, learner) if material.together else None
            if journal:
                journal.restore()
            history = loop.fit(self, learner, plan, progress, journal)
            if refit and material.together:
                refit.run(plan, material.together, history, progress)
        return history

    def evaluate(
        self,
        x: Any,
        y: Any = None,
        batch_size: int | None = None,
        verbose: int | str = "auto",
        sample_weight: Any = None,
        return_dict: bool = False,
    ) -> Any:
        """The loss, or a list of it and the metrics. Of a `Table` or `Arrays`, on its test rows."""
        from seqdsl.display.progress import show_figures

        if y is None and self._takes_table() and not isinstance(x, Source):
            x = self._table(x)
        self._need_preprocessing(x)
        material = self.gather(Fit(x, y, sample_weight=sample_weight))
        learner = self.learner(material.schema)
        rows = material.splits.get("test") or material.splits["train"]
        logs = learner.figures(rows)
        if verbose:
            show_figures(logs)
        return logs if return_dict else _one_or_all(list(logs.values()))

    def predict(self, x: Any, batch_size: int | None = None, verbose: int | str = "auto") -> Any:
        """The last layer's output for each row. `batch_size` changes nothing, as in Keras."""
        return self._predict(x, as_probabilities=False)

    def predict_proba(self, x: Any, batch_size: int | None = None, verbose: int = 0) -> Any:
        """As `predict`, but probabilities also when the model ends in logits."""
        return self._predict(x, as_probabilities=True)

    def predict_classes(self, x: Any, batch_size: int | None = None, verbose: int = 0) -> Any:
        """The number of each row's likeliest class."""
        shares = self.predict_proba(x)
        return shares.argmax(-1) if shares.shape[-1] > 1 else (shares > 0.5).astype("int32")

    def summary(self, print_fn: Callable[[str], object] | None = None) -> None:
        """Print the layers with their shapes and parameter counts."""
        from seqdsl.display.summary import print_summary
        from seqdsl.training.material import row_shapes

        schema = self._learner.schema if self._learner else None
        checked = check_model(self.graph, None, row_shapes(schema) if schema else None)
        raise_problems(checked.shapes.problems)
        print_summary(checked, schema, print_fn)

    def count_params(self) -> int:
        return sum(weight.size for weight in self.get_weights())

    def get_weights(self) -> list[NDArray[Any]]:
        """In Keras's order and layout; then the embeddings of a table's columns, if any."""
        from seqdsl.nn.base import copy_out

        return copy_out(self.learner().pipeline.named_weights())

    def set_weights(self, weights: Sequence[ArrayLike]) -> None:
        from seqdsl.nn.base import copy_in

        learner = self.learner()
        copy_in(learner.pipeline.named_weights(), weights)
        learner.stored_scores = {}
        learner.adjust(())

    def to_torch(self) -> torch.nn.Module:
        """A copy of the layers as a plain module, in eval mode. It takes encoded rows."""
        from copy import deepcopy

        return deepcopy(self.learner().pipeline.network).cpu().eval()

    def save(self, filepath: Location, overwrite: bool = True) -> None:
        """Write a run folder, which `load_model`, `Predictor` and the command line all open."""
        from seqdsl.models.saving import save_run
        from seqdsl.training.folders import holding, refuse_if_taken, weights_path
        from seqdsl.training.weights_file import unpack

        if overwrite and Path(filepath).is_file():  # A checkpoint of this name stays one file.
            unpack(weights_path(Path(filepath)))
            self.save_weights(filepath, with_optimizer=True)
            return
        with holding(folder := Path(filepath)):
            refuse_if_taken(folder, overwrite, "pass overwrite=True")
            save_run(self, folder)

    def save_weights(self, filepath: Location, with_optimizer: bool = False) -> None:
        """Write one safetensors file, which `load_weights` and `load_model` both open."""
        from seqdsl.files import write_whole
        from seqdsl.models.saving import pack, public_spec

        if Path(filepath).is_dir():  # An earlier `save` of this name, which is then renewed.
            self.save(filepath)
            return
        write_whole(Path(filepath), pack(self, public_spec(self), {}, with_optimizer))

    def load_weights(self, filepath: Location) -> None:
        """Take the weights and preprocessing from `save_weights` or a run folder."""
        from seqdsl.training import folders, weights_file

        saved = weights_file.unpack(folders.weights_path(Path(filepath)))
        try:
            learner = self.learner(saved.schema)
            saved.restore_weights(learner)
        except (DeclarationError, InputError) as error:
            message = f"{filepath} holds the weights of other layers: {error.message}"
            raise SeqdslError(message, "declare the layers that it was trained with") from None
        learner.about, learner.stored_scores = saved.record["about"], {}

    def export(self, filepath: Location, format: str = "onnx") -> None:
        """Write the ONNX file that turns raw records into answers."""
        from seqdsl.files import write_whole
        from seqdsl.models.saving import public_spec
        from seqdsl.training.export import export

        if format != "onnx":
            raise SeqdslError(f"there is no format {format!r}", 'use "onnx"')
        learner = self.learner()
        write_whole(Path(filepath), export(learner, public_spec(self), learner.scores()))

    def build(self, input_shape: Sequence[int | None] | None = None) -> None:
        """Make the weights now. `input_shape` starts with the batch axis, as in Keras."""
        if input_shape is not None:
            self.graph.inputs[0].shape = input_shape[1:]  # type: ignore[assignment]
        self.learner()

    def learner(self, schema: Schema | None = None) -> Learner:
        """The weights and preprocessing, brought up to date with the layers and the loss."""
        require("building a model", "train", "cpu")
        from seqdsl.training.learner import Learner
        from seqdsl.training.material import check_against

        earlier = self._learner
        if (
            earlier and earlier.is_training
        ):  # A callback is asking, and the fit holds this pipeline.
            return earlier
        schema, checked = check_against(
            self.graph, self.compiled, schema or (earlier.schema if earlier else None)
        )
        if earlier and (earlier.schema == schema or (earlier.schema.arrays and schema.arrays)):
            earlier.rebuild(schema, checked)
            return earlier
        self._learner = Learner(schema, checked, self._seeds())
        return self._learner

    def _predict(self, x: Any, as_probabilities: bool) -> Any:
        from functools import partial

        from seqdsl.training.inference import compute
        from seqdsl.training.unlabelled import read_unlabelled

        self._need_preprocessing(x)
        schema, rows = read_unlabelled(self.graph, self.compiled, x, self._fitted())
        learner = self.learner(schema)
        function = partial(learner.pipeline.predictions, as_probabilities=as_probabilities)
        return _one_or_all(compute(learner.pipeline, function, learner.examples(rows)))

    def _compiled(self) -> Compile:
        if self.compiled is None:
            help = 'first call model.compile(optimizer="adam", loss=...)'
            raise DeclarationError(Problem("the model is not compiled", help, self.plan))
        return self.compiled

    def _seeds(self) -> Seeds:
        from seqdsl.utils.seeds import next_seeds

        self.seeds = self.seeds or next_seeds()
        return self.seeds

    def _fitted(self) -> Schema | None:
        """The preprocessing of an earlier fit, which all later data goes through."""
        learner = self._learner
        return (
            learner.schema
            if learner and (learner.about or learner.steps or self._takes_table())
            else None
        )

    def _takes_table(self) -> bool:
        return bool(self._learner and not self._learner.schema.arrays)

    def _table(self, source: Any) -> Table:
        assert self._learner is not None
        return Table(source, [target.name for target in self._learner.schema.targets])

    def _need_preprocessing(self, x: Any) -> None:
        if isinstance(x, Table) and not self._takes_table():
            raise SeqdslError("this model was not fitted on a Table", "call model.fit(table) first")


def _one_or_all(items: Sequence[Any]) -> Any:
    return items[0] if len(items) == 1 else list(items)
