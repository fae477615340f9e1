"""The prompt and the image size on which the released CogSense-8B was trained.

The wording has to be its authors' to the letter. It is that of `evaluation/eval_lvip.py` in
PediaMedAI/Cognition-MLLM at 1b8fe12, which their `build_cogsense_data.py` also trains on.
"""

from copy import copy

import torch

from moce.cogsense.model.model import CogSenseModel
from moce.cogsense.model.storage import HEAD, INFO
from moce.cogsense.model.tokens import Example
from moce.cogsense.model.vision import VisionEncoder
from moce.cogsense.sources.rows import pairs_note
from moce.models.checkpoint import Checkpoint
from moce.models.transformers_model import TransformersModel
from moce.schema.backend import Prompt

CLOSING = "So, the final answer is: "

_PREAMBLE = (
    "You are a visual reasoning assistant. Analyze the pattern in the given examples and select "
    "the correct answer from the provided options. You MUST output the final answer first.\n\n"
)
_REQUEST = "\n\nPlease respond with ONLY the letter of your answer (e.g., 'A', 'B', 'C', etc.)."
_REQUEST_AFTER_PAIRS = (
    "\n\nPlease select the correct answer from options {}.\n"
    "Provide your answer in the format: <answer>X</answer> where X is the option letter."
)
_AREA = {"shortest_edge": 784, "longest_edge": 50_176}
"""The fewest and the most pixels in an image, under the names that Qwen's processor gives them."""
_ANY_EDGE = 2**16
_SLOT = "\0text\0"


def is_released(checkpoint: Checkpoint) -> bool:
    """Whether it has the authors' LVIP head, and moce has not trained it since."""
    config = checkpoint.settings("config")
    if checkpoint.settings(INFO) or config.get("model_type") != "qwen3_vl":
        return False
    return "nfp_head" in config or any(name.startswith(HEAD) for name in checkpoint.tensor_shapes)


class ReleasedFormat:
    def __init__(self, model: CogSenseModel, megabytes: int) -> None:
        small = _with_capped_area(model.vlm)
        self._for_puzzles = small, VisionEncoder(small, _ANY_EDGE, megabytes)
        self._for_others = model.vlm, model.vision

    def example(self, prompt: Prompt) -> Example:
        """Only a puzzle's images are capped. A photo or a page would lose its detail."""
        texts, options = _texts(prompt)
        vlm, vision = self._for_puzzles if options else self._for_others
        images = [picture.image for picture in prompt.pictures]
        grids = vlm.prepare(images, vision.edge).pixels.image_grid_thw
        lengths = grids.prod(1) // vlm.processor.image_processor.merge_size**2
        image_token = vlm.network.config.image_token_id
        tokens = torch.tensor(_interleaved(vlm, texts))
        repeats = torch.ones_like(tokens).masked_scatter(tokens == image_token, lengths)
        tokens = tokens.repeat_interleave(repeats)
        visual = tokens == image_token
        positions, _ = vlm.network.base_model.get_rope_index(
            tokens[None], visual[None].int(), grids
        )
        spans = visual.nonzero()[:, 0].split(lengths.tolist())
        return Example(
            tokens.tolist(),
            positions[:, 0].numpy(),
            [range(int(span[0]), int(span[-1]) + 1) for span in spans],
            vision.encode(images),
            options,
        )


def _with_capped_area(vlm: TransformersModel) -> TransformersModel:
    """The same weights behind another processor. Qwen's own would scale such images up again."""
    small, images = copy(vlm), vlm.processor.image_processor
    small.processor = copy(vlm.processor)
    limits = {"size": _AREA, "min_pixels": None, "max_pixels": None}
    small.processor.image_processor = type(images).from_dict(images.to_dict() | limits)
    return small


def _texts(prompt: Prompt) -> tuple[list[str], int]:
    """The text before each picture and after the last, and how many pictures are options."""
    letters, text = prompt.letters, prompt.text.rpartition("\n")[0]
    shown = len(prompt.pictures) - len(letters)
    listed = "".join(f"\n{letter}. Image {n}" for n, letter in enumerate(letters, shown + 1))
    question, found, draft = text.partition(listed)
    if not found or shown < 1:
        question, draft, letters, shown = text, "", "", len(prompt.pictures)
    if letters and question.endswith(note := pairs_note(shown)) and shown % 2 == 0:
        question, pairs = question.removesuffix(note), range(1, shown // 2 + 1)
        heading = f"Pattern examples ({len(pairs)} before-after pairs):\n"
        labels = [label for n in pairs for label in (f"\nExample {n} - Before:", "After:")]
        choices, request = "\n\nAnswer choices:", _REQUEST_AFTER_PAIRS.format("/".join(letters))
    else:
        heading, choices, request = "Question image(s):\n", "\n\nChoices:", _REQUEST
        labels = [f"\nQuestion image {n + 1}:" if shown > 1 else "" for n in range(shown)]
    labels += [f"{choices if letter == 'A' else ''}\n{letter}:" for letter in letters]
    texts = [*labels, draft + request]
    texts[0] = f"{_PREAMBLE}{prompt.context}{question}\n\n{heading}{texts[0]}"
    return texts, len(letters)


def _interleaved(vlm: TransformersModel, texts: list[str]) -> list[int]:
    """The chat's tokens, with one for each image. The texts cannot become special tokens."""
    content = [{"type": "text", "text": _SLOT}, {"type": "image"}] * len(texts)
    messages = [{"role": "user", "content": content[:-1]}]
    frames = vlm.processor.apply_chat_template(messages, add_generation_prompt=True).split(_SLOT)
    tokens: list[int] = []
    for frame, text in zip(frames, [*texts, ""], strict=True):
        tokens += vlm.tokenizer.encode(frame, add_special_tokens=False).ids + vlm.chat.text(text)
    return tokens
