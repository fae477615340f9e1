"""Any objects that the question names, from OWL-ViT or OWLv2."""

from contextlib import nullcontext
from functools import cached_property
from typing import Any

import numpy as np
from cachetools import LRUCache
from PIL import Image
from pydantic import Field

from moce.evidence.geometry import Box, clip, iou
from moce.evidence.records import Detections
from moce.evidence.verbalize import with_article
from moce.experts.base import CheckpointExpert, detection, fitted
from moce.models.arrays import Floats
from moce.models.checkpoint import Checkpoint
from moce.models.engine import choose_engine
from moce.models.threads import computing
from moce.schema.errors import InputError
from moce.schema.expert import Card, Request

_MAX_SIDE = 2048
_SAME_OBJECT = 0.3
_MOST = 20
_REMEMBERED_NOUNS = 4096


class OwlOptions(Checkpoint):
    model: str = "google/owlvit-base-patch32"
    threshold: float = Field(0.05, gt=0, lt=1)
    sure: float = Field(0.2, gt=0, lt=1)
    """The score from which a detection is as good as one of 0.9 from DETR."""


class Owl(CheckpointExpert[OwlOptions]):
    _encoded: tuple[Image.Image, Any] | None = None

    @property
    def card(self) -> Card:
        return Card(
            name="owl",
            summary="Finds whatever objects the question names and gives their boxes",
            model=self.options.model,
            provides="objects",
            cost=0.8,
            prompt="nouns",
        )

    def _load(self) -> tuple[Any, Any]:
        from moce.models.lean.owlvit import OwlVit, is_owlvit
        from moce.models.transformers_owl import TransformersOwl

        if self._architecture not in ("owlvit", "owlv2"):
            raise InputError(f"{self.options.model} is neither an OWL-ViT nor an OWLv2 checkpoint")
        self.engine = choose_engine(self.runtime, has_lean=is_owlvit(self.options))
        detector = OwlVit if self.engine == "lean" else TransformersOwl
        return detector(self.options, self.runtime), None

    def run(self, image: Image.Image, request: Request) -> Detections:
        """Each noun is sought by itself, so what is found does not depend on the others."""
        if not request.nouns:
            return Detections((), (), prompted=True)
        self.load()
        features, shares = self._encode(small := fitted(image, _MAX_SIDE))
        # OWLv2 pads the picture to a square, and OWL-ViT stretches it.
        frame = (max(small.size),) * 2 if self._architecture == "owlv2" else small.size
        scale = [f * side / own for f, side, own in zip(frame, image.size, small.size, strict=True)]
        centres, sizes = shares.cpu().numpy().reshape(-1, 2, 2).swapaxes(0, 1) * scale
        boxes = np.hstack([centres - sizes / 2, centres + sizes / 2])
        inside = (boxes[:, :2] < image.size).all(1)
        items, guesses = [], []
        for noun in request.nouns:
            logits = self.model.logits(features, self._query(noun))
            found = [
                detection(noun, clip(box, image.size), score, self.options.sure)
                for box, score in _distinct(boxes, logits.sigmoid().cpu().numpy() * inside)
            ]
            kept = [one for one in found if (one.reported or 0) >= self.options.threshold]
            items += kept
            guesses += [] if kept else found[:1]
        items.sort(key=lambda one: -one.score)
        return Detections(tuple(items), request.nouns, tuple(guesses), prompted=True)

    def _encode(self, image: Image.Image) -> Any:
        if not (encoded := self._encoded) or encoded[0] != image:
            with computing() if self.engine == "lean" else nullcontext():
                encoded = image, self.model.encode_image(image)
            self._encoded = encoded
        return encoded[1]

    def _query(self, noun: str) -> Any:
        if noun not in self._queries:
            self._queries[noun] = self.model.encode_text(f"a photo of {with_article(noun)}")
        return self._queries[noun]

    @cached_property
    def _architecture(self) -> str | None:
        return self.options.settings("config").get("model_type")

    @cached_property
    def _queries(self) -> LRUCache[str, Any]:
        return LRUCache(_REMEMBERED_NOUNS)


def _distinct(boxes: Floats, scores: Floats) -> list[tuple[Box, float]]:
    """Non-maximum suppression. torchvision's takes longer to import than the detector to run."""
    kept: list[tuple[Box, float]] = []
    for at in np.argsort(-scores, kind="stable"):
        box = tuple(boxes[at].tolist())
        if len(kept) < _MOST and all(iou(box, other) <= _SAME_OBJECT for other, _ in kept):
            kept.append((box, float(scores[at])))
    return kept
