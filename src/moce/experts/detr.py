"""Objects, from DETR."""

import json
from functools import cached_property
from typing import Any

from PIL import Image
from pydantic import Field

from moce.evidence.geometry import clip, iou
from moce.evidence.records import Detection, Detections
from moce.experts.base import CheckpointExpert
from moce.models.loading import Checkpoint, load, quiet
from moce.schema.expert import Card, Request

_DEFAULT = "facebook/detr-resnet-50"
_MAX_SIDE = 1333
_SAME_OBJECT = 0.6

COCO_CLASSES = tuple(
    """person, bicycle, car, motorcycle, airplane, bus, train, truck, boat, traffic light,
    fire hydrant, stop sign, parking meter, bench, bird, cat, dog, horse, sheep, cow, elephant,
    bear, zebra, giraffe, backpack, umbrella, handbag, tie, suitcase, frisbee, skis, snowboard,
    sports ball, kite, baseball bat, baseball glove, skateboard, surfboard, tennis racket, bottle,
    wine glass, cup, fork, knife, spoon, bowl, banana, apple, sandwich, orange, broccoli, carrot,
    hot dog, pizza, donut, cake, chair, couch, potted plant, bed, dining table, toilet, tv, laptop,
    mouse, remote, keyboard, cell phone, microwave, oven, toaster, sink, refrigerator, book, clock,
    vase, scissors, teddy bear, hair drier, toothbrush""".replace("\n    ", " ").split(", ")
)
_COCO_IDS = 91


class DetrOptions(Checkpoint):
    model: str = _DEFAULT
    threshold: float = Field(0.3, gt=0, lt=1)
    """Weaker detections are dropped. Doubtful ones are kept so that they can be weighed."""
    side: int = Field(800, ge=128, le=_MAX_SIDE)
    """The shorter side at which the detector sees the image."""


class Detr(CheckpointExpert[DetrOptions]):
    model_class = "AutoModelForObjectDetection"
    processor_class = "AutoImageProcessor"

    @cached_property
    def card(self) -> Card:
        return Card(
            name="detr",
            summary="Finds objects of known classes and gives their boxes",
            model=self.options.model,
            provides="objects",
            cost=0.6,
            classes=self._classes(),
        )

    def _classes(self) -> tuple[str, ...]:
        """COCO checkpoints also name classes, such as "hat", that no training image marks."""
        if self.options.model == _DEFAULT:
            return COCO_CLASSES
        names = json.loads((self.options.folder / "config.json").read_bytes())["id2label"].values()
        if len(names) == _COCO_IDS and set(COCO_CLASSES) <= set(names):
            return COCO_CLASSES
        return tuple(name for name in names if name != "N/A")

    def _load(self) -> tuple[Any, Any]:
        # Boxes need float32: bfloat16 places an edge only to one part in 256 of the frame.
        exact = self.runtime.model_copy(update={"precision": "float32"})
        model, processor = load(self.options, self.model_class, self.processor_class, exact)
        from moce.models.convolutions import speed_up_backbone
        from moce.models.device import placement

        speed_up_backbone(model, placement(self.runtime)[1])
        return model, processor

    def run(self, image: Image.Image, request: Request) -> Detections:
        self.load()
        scale = min(self.options.side / min(image.size), _MAX_SIDE / max(image.size))
        size = (max(round(image.width * scale), 1), max(round(image.height * scale), 1))
        with quiet():
            inputs = self.processor(
                image.resize(size, Image.Resampling.BILINEAR),
                do_resize=False,
                return_tensors="pt",
            )
            (found,) = self.processor.post_process_object_detection(
                self.model(**inputs.to(self.model.device)),
                threshold=self.options.threshold,
                target_sizes=[image.size[::-1]],
            )
        classes = self.card.classes or ()
        detections = [
            Detection(self.model.config.id2label[label], clip(box, image.size), round(score, 3))
            for label, box, score in zip(
                *(found[key].tolist() for key in ("labels", "boxes", "scores")), strict=True
            )
        ]
        return Detections(_distinct([d for d in detections if d.label in classes]), classes)


def _distinct(detections: list[Detection]) -> tuple[Detection, ...]:
    """Best first, without second boxes around the same object."""
    kept: list[Detection] = []
    for found in sorted(detections, key=lambda d: -d.score):
        if all(k.label != found.label or iou(k.box, found.box) < _SAME_OBJECT for k in kept):
            kept.append(found)
    return tuple(kept)
