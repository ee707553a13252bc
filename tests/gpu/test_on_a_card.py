"""Run these with `make gpu-test`."""

import json
import warnings

import numpy as np
import pytest
import torch

from seqdsl import Predictor
from seqdsl.runtime.sessions import onnxruntime
from tests.gpu import cases
from tests.processes import SPECS, torchrun

pytestmark = [pytest.mark.gpu, pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")]


@pytest.fixture(autouse=True)
def exact_convolutions(monkeypatch):
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", False)


@pytest.mark.parametrize("fits", [True, False], ids=["resident", "prefetched"])
@pytest.mark.parametrize("case", cases.EXACT)
def test_the_graph_learns_as_eager_torch_on_the_cpu(case, fits, monkeypatch):
    if not fits:
        monkeypatch.setattr(torch.cuda, "mem_get_info", lambda device: (0, 0))
    ours = cases.trained(case, shuffle=False)
    assert ours[0].learner().about["engine"] == "cuda-graph"
    cases.assert_alike(ours, cases.trained(case, shuffle=False, device="cpu", engine="eager"), 1e-3)


@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
def test_a_noisy_shuffled_fit_learns_repeats_and_exports(precision, tmp_path):
    model, history = first = cases.trained(cases.noisy, precision=precision, epochs=10)
    assert model.learner().about["engine"] == "cuda-graph"
    assert history["accuracy"][-1] > 0.9
    cases.assert_alike(first, cases.trained(cases.noisy, precision=precision, epochs=10), 0)
    model.export(tmp_path / "m.onnx")
    assert (
        Predictor(tmp_path / "m.onnx").predict(cases.X)["prediction"] == (cases.X[:, 0] > 0)
    ).mean() > 0.9


def test_an_epoch_waits_for_the_card_once():
    def waits(epochs):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            torch.cuda.set_sync_debug_mode("warn")
            try:
                cases.trained(cases.noisy, epochs=epochs)
            finally:
                torch.cuda.set_sync_debug_mode("default")
        return sum("called a synchronizing" in str(each.message) for each in caught)

    waits(3)
    assert waits(13) - waits(3) == 10


def test_the_predictor_on_cuda_answers_as_on_the_cpu(tmp_path):
    if "CUDAExecutionProvider" not in onnxruntime.get_available_providers():
        pytest.skip("needs onnxruntime-gpu")
    cases.trained(cases.table)[0].export(tmp_path / "m.onnx")
    cpu, cuda = (
        Predictor(tmp_path / "m.onnx", device=d).predict(cases.FRAME) for d in ("cpu", "cuda")
    )
    np.testing.assert_allclose(cuda["probabilities_kind"], cpu["probabilities_kind"], atol=1e-5)


@pytest.mark.skipif(torch.cuda.device_count() < 2, reason="needs two cards")
def test_two_cards_learn_what_one_cpu_does(cli, tmp_path):
    train = ("train", SPECS / "penguins.seq", "--json", "--no-report", "--out")
    two = json.loads(torchrun(tmp_path, "-m", "seqdsl", *train, "two").stdout)
    one = json.loads(cli(*train, tmp_path / "one", "--device", "cpu").stdout)
    assert (two["device"], two["processes"]) == ("cuda", 2)
    assert two["metrics"]["test"]["loss"] == pytest.approx(one["metrics"]["test"]["loss"], abs=1e-3)
