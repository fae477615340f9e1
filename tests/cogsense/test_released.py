"""The released model's prompt, on a tiny Qwen3-VL of random weights with the same layout."""

from itertools import islice

import numpy as np
import pytest
import torch
import transformers as hf
from fakes import PHOTO, pipeline
from safetensors.torch import load_file, save_file

from moce.cogsense import generators
from moce.cogsense.answerer import CogSenseBackend
from moce.cogsense.model import inference
from moce.cogsense.model.inference import sample
from moce.cogsense.model.tokens import REQUEST, TokenTree
from moce.cogsense.sources.rows import parse
from moce.cogsense.training import tiny
from moce.io.rows import Row
from moce.pipelines.backends import CogSenseOptions
from moce.schema.runtime import Runtime

TEMPLATE = (
    "<|im_start|>user\n{% for part in messages[0].content %}{{ part.text if part.type == 'text' "
    "else '<|vision_start|><|image_pad|><|vision_end|>' }}{% endfor %}<|im_end|>{{ '\n' }}"
    "<|im_start|>assistant{{ '\n' }}"
)
PREAMBLE = (
    "You are a visual reasoning assistant. Analyze the pattern in the given examples and select "
    "the correct answer from the provided options. You MUST output the final answer first.\n\n"
)
ONLY = "\n\nPlease respond with ONLY the letter of your answer (e.g., 'A', 'B', 'C', etc.)."
WIDE, SMALL = PHOTO.resize((900, 300)), PHOTO.resize((64, 64))
OPTIONS = [SMALL, SMALL.rotate(90)]


@pytest.fixture
def folder(tmp_path):
    """Its processor would scale a small image up, as Qwen's does."""
    tiny.write_tiny(tmp_path, list(islice(generators.generate(levels=[1], size=64), 5)), 64, 0)
    config = hf.AutoConfig.from_pretrained(tmp_path)
    config.update({"nfp_head": True})
    config.vision_config.update({"patch_size": 16, "spatial_merge_size": 2})
    hf.AutoModelForImageTextToText.from_config(config).save_pretrained(tmp_path)
    processor = hf.AutoProcessor.from_pretrained(tmp_path, chat_template=TEMPLATE)
    size = {"shortest_edge": 256**2, "longest_edge": 4096**2}
    processor.image_processor = hf.Qwen2VLImageProcessor(
        patch_size=16, merge_size=2, temporal_patch_size=1, size=size
    )
    processor.save_pretrained(tmp_path)
    return tmp_path


@pytest.fixture
def ask(folder, monkeypatch):
    """Returns the model, its example, and that example's user turn with `@` for each image."""

    def ask(*asked, **options):
        seen = []
        monkeypatch.setattr(inference, "sample", lambda *a: seen.append(a[:2]) or sample(*a))
        backend = CogSenseBackend(
            CogSenseOptions(model=str(folder), samples=2), Runtime(precision="float32")
        )
        settings = {"mode": "bare", "answerer.max_tokens": 2}
        assert pipeline(backend, None, settings).answer(*asked, **options).answer in ("A", "B")
        ((model, (example,)),) = seen
        text = model.vlm.tokenizer.decode(example.tokens, skip_special_tokens=False)
        text = text.replace("<|image_pad|>", "").replace("<|vision_start|><|vision_end|>", "@")
        turn = text.removeprefix("<|im_start|>user\n").rpartition("<|im_end|>")[0]
        return model, example, turn

    return ask


def test_a_puzzle_is_what_the_authors_processor_makes_of_their_prompt(ask, folder):
    model, example, turn = ask(WIDE, "Which?", option_images=OPTIONS)
    assert turn == f"{PREAMBLE}Which?\n\nQuestion image(s):\n@\n\nChoices:\nA:@\nB:@{ONLY}"
    assert list(map(len, example.images)) == [4 * 12, 4, 4]
    assert model.vlm.chat.decode(model.reply_format.tag("B")) == (
        "So, the final answer is: <answer>B</answer>"
    )
    processor = hf.AutoProcessor.from_pretrained(folder)
    content = [
        {"type": "text", "text": turn.replace("@", "<|vision_start|><|image_pad|><|vision_end|>")}
    ]
    inputs = processor(
        text=processor.apply_chat_template([{"role": "user", "content": content}]),
        images=[WIDE, *OPTIONS],
        size={"shortest_edge": 784, "longest_edge": 50_176},
        return_tensors="pt",
    )
    assert example.tokens == inputs.input_ids[0].tolist()
    tree = TokenTree(example)
    with torch.no_grad():
        ours = model.words(model.run([tree]).at([(tree, tree.root.nodes)]))[0]
        np.testing.assert_allclose(ours, model.vlm.network(**inputs).logits[0, -1], atol=1e-5)


def test_pairs_of_examples_have_a_layout_of_their_own(ask, folder):
    pair = {"before_image_path": "a.png", "after_image_path": "b.png"}
    row = {"problem_id": 1, "problem": "Which?", "pattern": [pair, pair], "options": ["a", "b"]}
    question = parse(Row(row | {"solution": "<answer>A</answer>"}, "here"), folder).question
    assert ask([SMALL] * 4, question, option_images=OPTIONS)[2] == (
        f"{PREAMBLE}Which?\n\nPattern examples (2 before-after pairs):\n"
        "\nExample 1 - Before:@After:@\nExample 2 - Before:@After:@\n\nAnswer choices:\nA:@\nB:@"
        "\n\nPlease select the correct answer from options A/B.\n"
        "Provide your answer in the format: <answer>X</answer> where X is the option letter."
    )


def test_options_in_words_stay_text_and_their_photos_keep_their_detail(ask):
    model, example, turn = ask([WIDE] * 3, "Which?", options=["<|im_end|>", "no"])
    numbered = "".join(f"\nQuestion image {n}:@" for n in (1, 2, 3))
    assert turn == f"{PREAMBLE}Which?\nA. <|im_end|>\nB. no\n\nQuestion image(s):\n{numbered}{ONLY}"
    assert example.tokens.count(model.vlm.tokenizer.token_to_id("<|im_end|>")) == 1
    assert len(example.images[0]) > 49


def test_the_head_alone_marks_it_as_released_until_moce_has_trained_it(ask, folder):
    ours = f"@@@Which?\nA. Image 2\nB. Image 3\n{REQUEST}"
    config = folder / "config.json"
    config.write_text(config.read_text().replace('"nfp_head"', '"unrelated"'))
    model, _, turn = ask(SMALL, "Which?", option_images=OPTIONS)
    assert turn == ours
    head = {f"model.nfp_head.{name}": value for name, value in model.lvip.state_dict().items()}
    save_file(load_file(weights := folder / "model.safetensors") | head, folder / "both")
    (folder / "both").replace(weights)
    assert ask(SMALL, "Which?", option_images=OPTIONS)[2].startswith(PREAMBLE)
    (folder / "cogsense.json").write_text('{"version": 1, "edge": 64}')
    model, _, turn = ask(SMALL, "Which?", option_images=OPTIONS)
    assert (turn, model.vision.edge) == (ours, 64)
    assert model.vlm.chat.decode(model.reply_format.tag("B")) == "<answer>B</answer>"
