"""What the picture or a region is of, from any timm model."""

from functools import cached_property
from typing import Any

from PIL import Image
from pydantic import Field

from moce.evidence.geometry import Box
from moce.evidence.records import Label, Labels
from moce.experts.base import CheckpointExpert, fitted
from moce.models.checkpoint import Checkpoint
from moce.models.libraries import quiet
from moce.models.loading import check_fits
from moce.schema.errors import InputError
from moce.schema.expert import Card, Request

_DEFAULT = "timm/resnet50.a1_in1k"
_MAX_SIDE = 2048
_MOST_CLASSES = 200


class ClassifierOptions(Checkpoint):
    model: str = _DEFAULT
    threshold: float = Field(0.2, gt=0, lt=1)
    cues: tuple[str, ...] = ()
    """Phrases of a question, such as "defect", that call it, in place of "what kind"."""


class Classifier(CheckpointExpert[ClassifierOptions]):
    @cached_property
    def card(self) -> Card:
        # A question may name one of a few classes. Among ImageNet's, that happens by chance.
        names = () if self.options.model == _DEFAULT else self._own_names()
        return Card(
            name="classifier",
            summary="Names the class of the picture, or of an object in it",
            model=self.options.model,
            provides="labels",
            cost=0.2,
            classes=names if 0 < len(names) <= _MOST_CLASSES else None,
            cues=self.options.cues,
        )

    def _own_names(self) -> tuple[str, ...]:
        config = self.options.settings("config")
        described = config.get("label_descriptions") or {}
        return tuple(_short(described.get(name, name)) for name in config.get("label_names") or ())

    def _load(self) -> tuple[Any, Any]:
        if "architecture" not in self.options.settings("config"):
            raise InputError(f"{self.options.model} is not a checkpoint as timm saves them")
        from moce.models.device import placement

        device, dtype = placement(self.runtime)
        check_fits(self.options, device, dtype)
        with quiet():
            from timm import create_model, data

            model = create_model(f"local-dir:{self.options.folder}", pretrained=True)
        self.engine, self._names = "timm", self._own_names()
        if not self._names and (subset := data.infer_imagenet_subset(model)):
            self._names = tuple(map(_short, data.ImageNetInfo(subset).label_descriptions()))
        if not self._names or len(self._names) != model.num_classes:
            raise InputError(f"{self.options.model} needs label_names, one a class, in config.json")
        transform = data.create_transform(**data.resolve_model_data_config(model))
        model.to(device, dtype).eval().requires_grad_(False)
        return model, lambda image: transform(image)[None].to(device, dtype)

    def run(self, image: Image.Image, request: Request) -> Labels:
        self.load()
        regions: tuple[Box | None, ...] = request.boxes or (None,)
        return Labels(tuple(label for box in regions for label in self._classify(image, box)))

    def _classify(self, image: Image.Image, box: Box | None) -> list[Label]:
        logits = self.model(self.processor(fitted(image.crop(box), _MAX_SIDE)))[0].float()
        shares = logits.softmax(-1) if len(logits) > 1 else logits.sigmoid()
        scores, order = shares.sort(descending=True)
        return [
            Label(self._names[index], round(score, 3), box)
            for score, index in zip(scores.tolist(), order.tolist(), strict=True)
            if score >= self.options.threshold
        ]


def _short(name: str) -> str:
    """ImageNet lists synonyms, as in "tabby, tabby cat"."""
    return str(name).partition(",")[0].replace("_", " ")
