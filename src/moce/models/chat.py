"""Turning a prompt into a model's tokens, so that no user text can act as a special token."""

import json
import math
from collections.abc import Sequence
from typing import Any

from PIL import Image, ImageOps
from tokenizers import Tokenizer

_SLOT = "\0text\0"
_ANCHOR = "\0"
_MAX_ASPECT = 16
_MIN_SIDE = 32


class ChatFormat:
    """Splits the chat template around the user's text, and tokenizes the two apart."""

    def __init__(self, processor: Any) -> None:
        self._processor = processor
        self._full = processor.tokenizer.backend_tokenizer
        self._plain = Tokenizer.from_str(
            json.dumps(json.loads(self._full.to_str()) | {"added_tokens": []})
        )
        self.tail = _continuation(self._full, self._template(1)[1])
        """The tokens between the user's text and the reply."""
        self._space = "" if self._template(1)[1][-1:].isspace() else " "

    def head(self, images: Sequence[Image.Image], edge: int | None) -> Any:
        """The model's inputs up to the user's text, pictures included."""
        images = [_within_limits(image) for image in images]
        settings: dict[str, Any] = {}
        tile = getattr(self._processor.image_processor, "max_image_size", None)
        if edge is not None and tile is not None:
            side = tile["longest_edge"]
            images = [_fill_tiles(image, edge, side) for image in images]
            settings = {"do_resize": False, "do_image_splitting": edge > side}
        elif edge is not None:
            images = [
                ImageOps.contain(image, (edge, edge)) if max(image.size) > edge else image
                for image in images
            ]
        text = self._template(len(images))[0]
        bos = self._processor.tokenizer.bos_token
        return self._processor(
            text=text,
            images=images,
            return_tensors="pt",
            add_special_tokens=not (bos and text.startswith(bos)),
            **settings,
        )

    def text(self, text: str) -> list[int]:
        return _continuation(self._plain, text)

    def reply(self, text: str) -> list[int]:
        """The tokens with which the model would begin its reply with `text`."""
        return self.text(self._space + text) if text else []

    def decode(self, tokens: Sequence[int]) -> str:
        return str(self._processor.tokenizer.decode(tokens, skip_special_tokens=True)).strip()

    def _template(self, images: int) -> list[str]:
        content = [*[{"type": "image"}] * images, {"type": "text", "text": _SLOT}]
        rendered: str = self._processor.apply_chat_template(
            [{"role": "user", "content": content}], add_generation_prompt=True
        )
        return rendered.split(_SLOT)


def _continuation(tokenizer: Tokenizer, text: str) -> list[int]:
    """Tokenize as if in mid-string: SentencePiece would put a space before a string's start."""
    anchor, anchored = (
        tokenizer.encode(string, add_special_tokens=False).ids
        for string in (_ANCHOR, _ANCHOR + text)
    )
    if anchored[: len(anchor)] == anchor:
        return list(anchored[len(anchor) :])
    return list(tokenizer.encode(text, add_special_tokens=False).ids)


def _fill_tiles(image: Image.Image, edge: int, side: int) -> Image.Image:
    """Stretch to whole tiles in one step. Shrinking first would lose detail on the shorter side."""
    across, down = (math.ceil(length * edge / max(image.size) / side) for length in image.size)
    return image.resize((across * side, down * side), Image.Resampling.LANCZOS, reducing_gap=3)


def _within_limits(image: Image.Image) -> Image.Image:
    """Pad a speck or a strip with white: processors refuse them, or shrink a side to nothing."""
    least = max(_MIN_SIDE, max(image.size) // _MAX_ASPECT)
    if min(image.size) >= least:
        return image
    if max(image.size) < _MIN_SIDE:
        return ImageOps.pad(image, (_MIN_SIDE, _MIN_SIDE), color="white")
    scale = min(1.0, 4096 / max(image.size))
    size = [round(max(side, least) * scale) for side in image.size]
    page = Image.new("RGB", (size[0], size[1]), "white")
    page.paste(
        image.resize((max(1, round(image.width * scale)), max(1, round(image.height * scale))))
    )
    return page
