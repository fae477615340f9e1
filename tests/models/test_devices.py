"""Choosing an engine, a precision and kernels, on machines that the tests only pretend to be."""

from types import SimpleNamespace

import pytest
import torch
from fakes import PHOTO, Expert, Model, NoEmbedder, objects
from PIL import Image

from moce import MoceError, Pipeline
from moce.models import device
from moce.models.engine import choose_engine
from moce.models.images import shrunk
from moce.models.lean import kernels
from moce.models.lean.layers import Linear
from moce.models.loading import check_fits
from moce.schema.runtime import Runtime


@pytest.mark.parametrize(
    ("kind", "x86", "hip", "engine"),
    [
        ("cpu", True, None, "lean"),
        ("cpu", False, None, "transformers"),
        ("cuda", True, "7.0", "transformers"),
        ("mps", False, None, "transformers"),
    ],
)
def test_auto_is_lean_only_where_that_was_tested(kind, x86, hip, engine, monkeypatch):
    monkeypatch.setattr(device, "placement", lambda runtime: (torch.device(kind), torch.float32))
    monkeypatch.setattr(device, "X86", x86)
    monkeypatch.setattr(torch.version, "hip", hip)
    assert choose_engine(Runtime(), has_lean=True) == engine
    assert choose_engine(Runtime(engine="lean"), has_lean=True) == "lean"
    assert choose_engine(Runtime(engine="lean"), has_lean=False) == "transformers"


def test_the_answer_says_which_engine_ran():
    model, detr = Model("Yes."), Expert("detr", objects(("dog", (1, 1, 90, 90), 0.999)))
    model.engine, detr.engine = "transformers", "lean"
    settings = {"router.experts": "detr", "cache.enabled": False, "answerer.length": "short"}
    asked = Pipeline(
        overrides=settings, backend=model, embedder=NoEmbedder(), experts={"detr": detr}
    )
    engines = asked.answer(PHOTO, "Is there a dog?").engines
    assert engines == {"answerer": "transformers", "detr": "lean"}


@pytest.fixture
def untried_kernels():
    probes = (kernels._packing_works, kernels._int8_works)
    for probe in probes:
        probe.cache_clear()
    yield
    for probe in probes:
        probe.cache_clear()


def renamed(*arguments):
    raise AttributeError("no such operator")


def rewritten(rows, *others):
    return rows[:, :4]


@pytest.mark.parametrize("broken", [renamed, rewritten])
def test_a_layer_works_without_the_private_operators(broken, monkeypatch, untried_kernels):
    monkeypatch.setattr(torch, "_weight_int8pack_mm", broken)
    monkeypatch.setattr(torch.ops.mkldnn, "_linear_pointwise", SimpleNamespace(default=broken))
    torch.manual_seed(0)
    weight, bias, rows = torch.randn(20, 64), torch.randn(20), torch.randn(3, 64)
    layer = Linear(weight, bias, "relu", "always")
    torch.testing.assert_close(layer(rows), (rows @ weight.T + bias).relu())


@pytest.mark.parametrize(("system", "vectors"), [("win32", "AVX512"), ("linux", "DEFAULT")])
def test_int8_is_not_used_where_it_has_no_fast_kernel(system, vectors, monkeypatch):
    monkeypatch.setattr(kernels, "sys", SimpleNamespace(platform=system))
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: vectors)
    assert not kernels.can_quantise(torch.empty(8, 64))


@pytest.mark.parametrize(("chip", "has"), [("Apple M2 Max", False), ("Apple M4", True)])
def test_bfloat16_is_not_used_where_a_mac_emulates_it(chip, has, monkeypatch):
    monkeypatch.setattr(torch.backends.mps, "get_name", lambda: chip)
    monkeypatch.setattr(torch.backends.mps, "is_macos_or_newer", lambda *version: True)
    assert device._has_bfloat16(torch.device("mps")) == has


@pytest.mark.parametrize(("free", "advised"), [(16e9, True), (8e9, False)])
def test_a_refusal_suggests_float16_only_if_that_would_fit(free, advised, monkeypatch):
    monkeypatch.setattr(device, "free_memory", lambda place: free)
    checkpoint = SimpleNamespace(model="7B", tensor_shapes={"all": [7 * 10**9]})
    with pytest.raises(MoceError, match="smaller model") as raised:
        check_fits(checkpoint, torch.device("cuda"), torch.float32)
    assert ("runtime.precision=float16" in str(raised.value)) == advised


def test_a_hairline_keeps_a_pixel_when_shrunk():
    assert shrunk(Image.new("RGB", (9000, 2)), 1024).size == (1024, 1)
