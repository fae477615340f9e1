"""A page's text and tables, from GOT-OCR2."""

from typing import Any

from PIL import Image
from pydantic import Field

from moce.evidence.records import Document
from moce.experts.base import CheckpointExpert, fitted
from moce.experts.got_ocr.align import tie_to_print
from moce.experts.got_ocr.markup import parse_markup
from moce.experts.ocr import Ocr, OcrOptions
from moce.models.checkpoint import Checkpoint
from moce.models.libraries import quiet
from moce.schema.expert import Card, Request
from moce.schema.runtime import Runtime

_MAX_SIDE = 2048
_END = "<|im_end|>"
_LOOP = 256


class GotOcrOptions(Checkpoint):
    model: str = "stepfun-ai/GOT-OCR-2.0-hf"
    max_tokens: int = Field(4096, ge=8, le=8192)


class GotOcr(CheckpointExpert[GotOcrOptions]):
    """GOT-OCR2 gives no boxes, invents text and can loop, so RapidOCR says where text really is."""

    model_class = "GotOcr2ForConditionalGeneration"
    processor_class = "AutoProcessor"

    def __init__(self, options: GotOcrOptions, runtime: Runtime) -> None:
        super().__init__(options, runtime)
        self._witness = Ocr(OcrOptions(), runtime)

    @property
    def card(self) -> Card:
        return Card(
            name="got-ocr",
            summary="Reads a page into lines of text and tables",
            model=self.options.model,
            provides="document",
            cost=30.0,
        )

    @property
    def identity(self) -> str:
        return f"{super().identity}+{self._witness.identity}"

    def load(self) -> None:
        super().load()
        self._witness.load()

    def run(self, image: Image.Image, request: Request) -> Document:
        printed = self._witness.run(image, Request()).items
        # RapidOCR takes some round things for a figure, so a lone character is not yet text.
        if not any(len(line.text) > 1 for line in printed):
            return Document(())
        markup, finished = self.transcribe(image)
        return tie_to_print(parse_markup(markup), printed, finished=finished)

    def transcribe(self, image: Image.Image) -> tuple[str, bool]:
        """The page in Markdown and LaTeX, and whether the model ended it."""
        self.load()
        tokenizer = self.processor.tokenizer
        ends = [tokenizer.convert_tokens_to_ids(_END), tokenizer.eos_token_id]
        with quiet():
            inputs = self.processor(fitted(image, _MAX_SIDE), format=True, return_tensors="pt")
            start = inputs["input_ids"].shape[1]

            def stuck(tokens: Any, scores: Any, **_: Any) -> Any:
                return tokens.new_tensor([looping(tokens[0, start:].tolist())]).bool()

            output = self.model.generate(
                **inputs.to(self.model.device, self.model.dtype),
                do_sample=False,
                max_new_tokens=self.options.max_tokens,
                eos_token_id=ends,
                stopping_criteria=[stuck],
            )
        tokens = output[0, start:].tolist()
        finished = tokens[-1] in ends
        return tokenizer.decode(
            tokens[: len(tokens) - finished], skip_special_tokens=True
        ), finished


def looping(tokens: list[int]) -> bool:
    """Whether a long stretch at the end is one piece, four times over or more."""
    tail = tokens[-_LOOP:]
    return len(tail) == _LOOP and any(tail[n:] == tail[:-n] for n in range(1, _LOOP // 4 + 1))
