"""Objects, from DETR."""

from functools import cached_property
from typing import Any

from PIL import Image
from pydantic import Field

from moce.evidence.geometry import Box, area, clip, iou, shared_area
from moce.evidence.records import Detection, Detections
from moce.experts.base import CheckpointExpert
from moce.models.checkpoint import Checkpoint
from moce.models.engine import choose_engine
from moce.models.loading import load
from moce.models.threads import computing
from moce.schema.expert import Card, Request

_DEFAULT = "facebook/detr-resnet-50"
_MAX_SIDE = 1333
_FAINT = 0.02
_SAME_OBJECT = 0.5
_PART_OF = 0.8
_CERTAIN = 0.98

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
        names = self._names.values()
        if len(names) == _COCO_IDS and set(COCO_CLASSES) <= set(names):
            return COCO_CLASSES
        return tuple(name for name in names if name != "N/A")

    def _load(self) -> tuple[Any, Any]:
        from moce.models.lean.detr import OriginalDetr, is_original_detr

        self.engine = choose_engine(self.runtime, has_lean=is_original_detr(self.options))
        if self.engine == "lean":
            return OriginalDetr(self.options, self.runtime), None
        # Boxes need float32: bfloat16 places an edge only to one part in 256 of the frame.
        exact = self.runtime.model_copy(update={"precision": "float32"})
        return load(self.options, self.model_class, self.processor_class, exact)

    @cached_property
    def _names(self) -> dict[int, str]:
        return {int(key): name for key, name in self.options.settings("config")["id2label"].items()}

    def _predict(self, image: Image.Image) -> tuple[Any, Any]:
        """Logits and boxes, a row for each query. A detector of one fixed size gets that size."""
        self.load()
        fixed = self.processor is not None and not self.processor.size.get("shortest_edge")
        if not fixed:
            scale = min(self.options.side / min(image.size), _MAX_SIDE / max(image.size))
            size = (max(round(image.width * scale), 1), max(round(image.height * scale), 1))
            image = image.resize(size, Image.Resampling.BILINEAR)
        if self.processor is None:
            with computing():
                return tuple(self.model(image))
        inputs = self.processor(image, do_resize=fixed, return_tensors="pt")
        output = self.model(**inputs.to(self.model.device))
        return output.logits[0], output.pred_boxes[0]

    def run(self, image: Image.Image, request: Request) -> Detections:
        logits, boxes = (part.cpu() for part in self._predict(image))
        classes, names = self.card.classes or (), self._names
        # DETR has one more column, for "no object". Its successors score each class by itself.
        scores = logits.softmax(-1)[:, :-1] if logits.shape[1] > len(names) else logits.sigmoid()
        detections = [
            Detection(
                names[label],
                _corners(boxes[query].tolist(), image.size),
                round(float(scores[query, label]), 3),
            )
            for query, label in (scores >= min(_FAINT, self.options.threshold)).nonzero().tolist()
        ]
        ranked = sorted((d for d in detections if d.label in classes), key=lambda d: -d.score)
        best = {found.label: found for found in reversed(ranked)}
        return Detections(
            _distinct([found for found in ranked if found.score >= self.options.threshold]),
            classes,
            tuple(found for found in best.values() if found.score < self.options.threshold),
        )


def _corners(box: list[float], size: tuple[int, int]) -> Box:
    """From a centre, a width and a height, all as shares of the frame."""
    x, y, width, height = (share * side for share, side in zip(box, size * 2, strict=True))
    return clip((x - width / 2, y - height / 2, x + width / 2, y + height / 2), size)


def _distinct(ranked: list[Detection]) -> tuple[Detection, ...]:
    kept: list[Detection] = []
    for found in ranked:
        if not any(other.label == found.label and _repeats(found, other) for other in kept):
            kept.append(found)
    return tuple(kept)


def _repeats(weaker: Detection, other: Detection) -> bool:
    """A second box around one object, or an unsure one around a part of it or around a group."""
    a, b = weaker.box, other.box
    nested = shared_area(a, b) > _PART_OF * min(area(a), area(b))
    return iou(a, b) > _SAME_OBJECT or (nested and weaker.score < _CERTAIN)
