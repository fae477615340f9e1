"""A page's or a screen's answer to the question, or a summary of it, from Pix2Struct."""

from functools import cached_property

from PIL import Image
from pydantic import Field

from moce.evidence.records import Passage, Passages
from moce.experts.base import Pix2StructExpert
from moce.models.checkpoint import Checkpoint
from moce.schema.expert import Card, Request

_DEFAULT = "google/pix2struct-docvqa-base"


class Pix2StructOptions(Checkpoint):
    model: str = _DEFAULT
    max_patches: int = Field(2048, ge=64, le=4096)
    max_tokens: int = Field(64, ge=4, le=1024)


class Pix2Struct(Pix2StructExpert[Pix2StructOptions]):
    @cached_property
    def card(self) -> Card:
        asked = self.options.model == _DEFAULT or self.options.image_settings.get("is_vqa")
        return Card(
            name="pix2struct",
            summary=f"Reads a page or a screen, and {'answers from' if asked else 'sums up'} it",
            model=self.options.model,
            provides="passages",
            cost=4.0,
            prompt="question" if asked else None,
        )

    def run(self, image: Image.Image, request: Request) -> Passages:
        self.load()
        limit = self.options.max_tokens
        text, finished = self.model.read(
            image, request.question, max_patches=self.options.max_patches, max_tokens=limit
        )
        if not finished:
            return Passages(
                (), (f"its reply had not ended at max_tokens = {limit}, and is left out",)
            )
        passage = Passage(" ".join(text.split()), role="answer" if request.question else "summary")
        return Passages((passage,) if passage.text else ())
