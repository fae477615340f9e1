"""The lean forward passes against transformers, on real weights."""

import numpy as np
import pytest
import torch
import transformers as hf
from fakes import EXAMPLES
from PIL import Image

from moce.experts.deplot import DeplotOptions
from moce.experts.detr import DetrOptions
from moce.experts.owl import OwlOptions
from moce.models.chat import MAX_STEP
from moce.models.embedder import SentenceEmbedder
from moce.models.lean import kernels, layers
from moce.models.lean.detr import OriginalDetr
from moce.models.lean.owlvit import OwlVit
from moce.models.lean.pix2struct import Pix2StructReader, blank_groups
from moce.models.lean.smolvlm import SmolVlm
from moce.models.transformers_model import TransformersModel
from moce.models.transformers_owl import TransformersOwl
from moce.models.transformers_pix2struct import TransformersPix2Struct
from moce.pipelines.config import Config
from moce.schema.runtime import Runtime

pytestmark = pytest.mark.weights

EXACT = Runtime(device="cpu", precision="float32")
DEFAULT = Runtime(device="cpu")
CHART, COFFEE = (Image.open(EXAMPLES / name).convert("RGB") for name in ("chart.png", "coffee.jpg"))


@pytest.fixture(autouse=True)
def no_gradients():
    with torch.inference_mode():
        yield


def test_smolvlm_gives_the_same_tokens_and_probabilities():
    strip = CHART.crop((0, 100, 600, 300))
    results = []
    for model in (kind(Config().answerer, EXACT) for kind in (SmolVlm, TransformersModel)):
        prefix = model.prepare([strip], 1024)
        text = model.chat.text("Describe it. " * 100) + model.chat.tail
        (state,) = model.open([prefix])
        logits = torch.cat([state.feed(text, keep=3), state.step(model.chat.reply("It is a"))])
        layouts = [model.prepare([CHART, COFFEE], edge).tokens for edge in (None, 512)]
        results.append((prefix.tokens, text, layouts, model.stops, logits.softmax(-1)))
    ours, theirs = results
    assert ours[:-1] == theirs[:-1]
    torch.testing.assert_close(ours[-1], theirs[-1], atol=0.01, rtol=0)


def test_smolvlm_at_the_default_precision_is_close_and_no_guess_moves_a_logit():
    results = []
    for model in (SmolVlm(Config().answerer, DEFAULT), SmolVlm(Config().answerer, EXACT)):
        (state,) = model.open([model.prepare([COFFEE], 512)])
        state.feed(model.chat.text("Describe it.") + model.chat.tail, keep=1)
        reply, start = (
            model.chat.reply("A cup of coffee stands on a saucer.")[:MAX_STEP],
            state.length,
        )
        results.append(state.step(reply))
        if len(results) == 1:
            state.rewind(start)
            assert torch.equal(torch.cat([state.step([token]) for token in reply]), results[0])
    ours, exact = (logits.float().softmax(-1) for logits in results)
    torch.testing.assert_close(ours, exact, atol=0.1, rtol=0)


def test_pix2struct_gives_the_same_logits_and_text_and_guesses_change_nothing():
    options = DeplotOptions()
    theirs = TransformersPix2Struct(options, EXACT)
    exact, default = (Pix2StructReader(options, runtime) for runtime in (EXACT, DEFAULT))
    tokens = [0, *range(500, 650)]
    inputs = theirs.inputs(CHART, 256)
    expected = theirs.network(**inputs, decoder_input_ids=torch.tensor([tokens])).logits[0]
    state = exact.open(CHART, 256)
    ours = torch.cat([state.feed(tokens[:-1], len(tokens) - 1), state.step(tokens[-1:])])
    torch.testing.assert_close(ours, expected, atol=0.01, rtol=0)
    rounded = default.open(CHART, 256).feed(tokens, len(tokens))
    assert (rounded - expected).norm() < 0.1 * expected.norm()

    def read(reader, **forecast):
        return reader.read(CHART, "Table:", max_patches=256, max_tokens=30, **forecast)

    assert read(exact) == read(theirs)
    plain = read(default)
    for forecast in (lambda written: plain[0][len(written) :], lambda written: " wrong 12"):
        assert read(default, forecast=forecast) == plain


@pytest.mark.parametrize("packed", [True, False], ids=["as on x86", "as on other devices"])
def test_detr_gives_the_same_logits_and_boxes(packed, monkeypatch):
    if not packed:
        monkeypatch.setattr(kernels, "can_pack", lambda weight: False)
    folder, image = DetrOptions().folder, COFFEE.resize((300, 210))
    inputs = hf.AutoImageProcessor.from_pretrained(folder)(image, do_resize=False)
    expected = hf.AutoModelForObjectDetection.from_pretrained(folder)(inputs.pixel_values[0][None])
    logits, boxes = OriginalDetr(DetrOptions(), EXACT)(image)
    torch.testing.assert_close(logits, expected.logits[0], atol=0.01, rtol=0)
    torch.testing.assert_close(boxes, expected.pred_boxes[0], atol=0.001, rtol=0)


@pytest.mark.parametrize(("runtime", "tolerance"), [(EXACT, 0.001), (DEFAULT, 0.04)])
def test_owl_gives_the_same_scores_and_boxes(runtime, tolerance):
    texts = ["a photo of a cup", "A  child's Café-au-lait, no. 12", "a very " * 12 + "long spoon"]
    results = []
    for model in (OwlVit(OwlOptions(), runtime), TransformersOwl(OwlOptions(), EXACT)):
        features, boxes = model.encode_image(COFFEE.resize((768, 768)))
        scores = torch.stack([model.logits(features, model.encode_text(t)) for t in texts])
        results.append((scores.sigmoid(), boxes))
    (scores, boxes), (expected_scores, expected_boxes) = results
    found = expected_scores.amax(0) > 0.02
    assert found.any()
    torch.testing.assert_close(scores, expected_scores, atol=tolerance, rtol=0)
    torch.testing.assert_close(boxes[found], expected_boxes[found], atol=tolerance, rtol=0)


def test_the_embedder_gives_the_same_vectors():
    texts = ["total", "the amount that is due [SEP] today", "Größe"]
    ours = SentenceEmbedder(Config().embedder).embed(texts)
    theirs = SentenceEmbedder(Config().embedder, "transformers")
    np.testing.assert_allclose(ours, theirs.embed(texts), atol=3e-5)
    assert theirs.engine == "transformers"


@pytest.mark.parametrize("bias_shape", [None, (40, 9000), (4, 40, 9000)])
def test_attention_in_bfloat16_agrees_with_float32(bias_shape):
    torch.manual_seed(0)
    parts = [torch.randn(4, length, 8).bfloat16() for length in (40, 9000, 9000)]
    bias = bias_shape and torch.randn(bias_shape).bfloat16()
    exact = layers.attend(*(part.float() for part in parts), bias_shape and bias.float())
    torch.testing.assert_close(layers.attend(*parts, bias).float(), exact, atol=0.1, rtol=0)


@pytest.mark.skipif(
    not kernels.can_quantise(torch.empty(1, 64)), reason="bytes are used with AVX2 only"
)
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize("int8", ["replies", "always"])
def test_a_layer_in_bytes_stays_within_two_percent(dtype, int8):
    torch.manual_seed(0)
    weight, bias = torch.randn(301, 64) * torch.rand(301, 1), torch.randn(301)
    weight[7] = 0
    layer = layers.Linear(weight.to(dtype), bias.to(dtype), "gelu_tanh", int8)
    for rows in (torch.randn(1, 64), torch.randn(5, 64), torch.randn(40, 64)):
        exact = torch.nn.functional.gelu(rows @ weight.T + bias, approximate="tanh")
        assert (layer(rows.to(dtype), reply=True) - exact).norm() < 0.02 * exact.norm()


def test_only_neighbouring_blank_patches_of_one_colour_are_merged():
    patches = torch.zeros(2, 4, 768)
    patches[0, 0, 5], patches[1, 3] = 1, 2
    groups = blank_groups(patches, 2).view(2, 4)
    assert groups.flatten().bincount()[groups].tolist() == [[1, 3, 3, 3], [3, 3, 3, 1]]
    assert groups[0, 1] != groups[0, 2]
    assert len(blank_groups(patches, 1).unique()) == 8
