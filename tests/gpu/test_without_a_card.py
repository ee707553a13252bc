"""What can be known of the GPU engine on a CPU: where its operands live, and how it replays."""

from contextlib import contextmanager, nullcontext
from unittest.mock import MagicMock

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from seqdsl import Adam, Table
from seqdsl.features.streaming import spill
from seqdsl.layers.base import Layer
from seqdsl.losses import Loss
from seqdsl.nn.rules import rule_for
from seqdsl.optimizers import Optimizer
from seqdsl.training.engines import choice
from seqdsl.training.engines.cuda_graph import CudaGraphEngine
from seqdsl.training.engines.eager import EagerEngine
from seqdsl.training.step import Step
from seqdsl.utils import set_random_seed
from seqdsl.vocabulary.measure import Metric
from tests.drawing import close, draw_around, names
from tests.gpu import cases
from tests.processes import PENGUINS

META = torch.device("meta")


class AllOnMeta(TorchDispatchMode):
    """The meta device refuses to give a value to the host, but lets a stray CPU operand pass."""

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        result = func(*args, **(kwargs or {}))
        tensors = [x for x in tree_leaves((args, kwargs, result)) if isinstance(x, torch.Tensor)]
        assert {tensor.device for tensor in tensors} <= {META}, func
        assert torch.Tag.nondeterministic_seeded not in func.tags, func
        return result


def advance_on_meta(model, **fit):
    model.fit(**fit | {"epochs": 0, "verbose": 0, "device": "cpu", "engine": "eager"})
    learner = model.learner()
    examples, pipeline = learner.supply("train"), learner.pipeline.to(META).train()
    weighted = examples.weights is not None
    step = Step(
        pipeline, rule_for(model.optimizer), weighted=weighted, packed_size=99, halved=False
    )
    engine = EagerEngine(step, examples, learner.seeds, META, 4)
    engine.load(step.load({}))
    fetched = engine.fetch(torch.arange(8).view(2, 4), 0)
    with AllOnMeta():
        state, sums = engine.advance(engine.state, *fetched)
    assert [tensor.shape for tensor in state] == [tensor.shape for tensor in engine.state]
    assert sums


@pytest.mark.parametrize("case", [*cases.EXACT, cases.noisy])
def test_a_chunk_stays_on_its_device(case):
    model, fit = case()
    advance_on_meta(model, **fit)


WORDS = [*Layer.kinds(), *Optimizer.kinds(), *Metric.kinds()]


@pytest.mark.parametrize("word", WORDS, ids=names(WORDS))
def test_every_word_stays_on_its_device(word):
    model, _, x = draw_around(word if issubclass(word, Layer) else cases.Dense, 0)
    model = cases.Sequential([model, cases.Activation("sigmoid")])
    loss = word() if issubclass(word, Loss) else cases.CategoricalCrossentropy()
    optimizer = word() if issubclass(word, Optimizer) else Adam()
    model.compile(optimizer, loss, metrics=[word()] if issubclass(word, Metric) else [])
    advance_on_meta(model, x=x, y=np.zeros((100,) if loss.task == "sparse" else (100, 2)))


class ReplayedGraph(TorchDispatchMode):
    """Acts as a CUDA graph does: capturing changes nothing, and replaying reuses every address."""

    replays = 0

    def __init__(self):
        super().__init__()
        self.calls, self.own = [], set()

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        outside = func._schema.is_mutable and args[0].data_ptr() not in self.own
        result = args[0] if outside else func(*args, **kwargs)
        if not func.is_view:
            self.calls.append((func, args, kwargs, result))
            if not outside:
                self.own |= {x.data_ptr() for x in tree_leaves(result) if x is not None}
        return result

    def replay(self):
        type(self).replays += 1
        with torch.no_grad():
            for func, args, kwargs, result in self.calls:
                for own, new in zip(
                    tree_leaves(result), tree_leaves(func(*args, **kwargs)), strict=True
                ):
                    if own is not None and own is not new:
                        own.data.copy_(new)


@pytest.fixture
def pretended_card(monkeypatch):
    cuda = MagicMock(CUDAGraph=ReplayedGraph, graph=lambda graph, stream: graph)
    cuda.stream, cuda.mem_get_info.return_value = nullcontext, (2**30, 2**30)
    for name in ("CUDAGraph", "graph", "Stream", "stream", "current_stream", "mem_get_info"):
        monkeypatch.setattr(torch.cuda, name, getattr(cuda, name))
    monkeypatch.setattr(torch.Tensor, "pin_memory", torch.Tensor.clone)
    monkeypatch.setattr(torch.Tensor, "record_stream", lambda tensor, stream: None)
    monkeypatch.setattr(ReplayedGraph, "replays", 0)
    monkeypatch.setattr(
        choice,
        "OnnxLoopEngine",
        lambda step, rows, seeds, batch: CudaGraphEngine(
            step, rows, seeds, torch.device("cpu"), batch
        ),
    )
    return cuda


@pytest.mark.parametrize("free", [2**30, 0], ids=["resident", "prefetched"])
@pytest.mark.parametrize("case", cases.EXACT)
def test_replayed_chunks_learn_as_eager_ones(case, free, pretended_card):
    pretended_card.mem_get_info.return_value = (free, free)
    ours = cases.trained(case, shuffle=False, device="cpu")
    assert (ours[0].learner().about["engine"], ReplayedGraph.replays) == ("cuda-graph", 9)
    cases.assert_alike(ours, cases.trained(case, shuffle=False, device="cpu", engine="eager"), 1e-5)


def test_a_streamed_table_is_replayed_piece_by_piece(pretended_card, monkeypatch):
    monkeypatch.setattr(spill, "BUFFER_BYTES", 1)  # Which makes two pieces.

    monkeypatch.setattr(CudaGraphEngine, "order", EagerEngine.order)

    def weights(engine):
        set_random_seed(0)
        model = cases.Sequential([cases.Dense(4, "tanh"), cases.Dense(3, "softmax")])
        model.compile("adam", "categorical_crossentropy")
        table = Table(PENGUINS, "species", stream=True)
        model.fit(table, batch_size=4, epochs=2, verbose=0, engine=engine, device="cpu")
        return model.get_weights()

    close(weights("auto"), weights("eager"))
    assert ReplayedGraph.replays


def test_a_failed_capture_leaves_the_fit_to_eager_torch(pretended_card, monkeypatch):
    replayed = cases.trained(cases.noisy, device="cpu")

    @contextmanager
    def failing(graph, stream):
        with graph:
            yield
        raise RuntimeError("operation not permitted when stream is capturing")

    monkeypatch.setattr(torch.cuda, "graph", failing)
    eager = cases.trained(cases.noisy, device="cpu")
    assert eager[0].learner().about["engine"] == "eager"
    cases.assert_alike(eager, replayed, 1e-6)


@pytest.mark.parametrize("case", [*cases.EXACT, cases.noisy])
def test_bfloat16_stays_near_float32(case):
    halved, full = (cases.trained(case, device="cpu", precision=p) for p in ("bfloat16", "float32"))
    assert halved[1]["loss"] != full[1]["loss"] == pytest.approx(halved[1]["loss"], rel=0.05)
