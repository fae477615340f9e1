"""What the picture or a region is of, from any classifier of timm or transformers."""

from functools import cached_property

from PIL import Image
from pydantic import Field

from moce.evidence.geometry import Box
from moce.evidence.records import Label, Labels
from moce.experts.base import CheckpointExpert
from moce.experts.scaling import fitted
from moce.models.loading import Checkpoint, quiet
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
    model_class = "AutoModelForImageClassification"
    processor_class = "AutoImageProcessor"

    @cached_property
    def card(self) -> Card:
        return Card(
            name="classifier",
            summary="Names the class of the picture, or of an object in it",
            model=self.options.model,
            provides="labels",
            cost=0.2,
            classes=self._classes(),
            cues=self.options.cues,
        )

    def _classes(self) -> tuple[str, ...] | None:
        """A question may name one of a few classes. Among ImageNet's, that happens by chance."""
        if self.options.model == _DEFAULT:
            return None
        config = self.options.settings("config")
        names = config.get("label_names") or list(config.get("id2label", {}).values())
        return tuple(map(_short, names)) if 0 < len(names) <= _MOST_CLASSES else None

    def run(self, image: Image.Image, request: Request) -> Labels:
        self.load()
        regions: tuple[Box | None, ...] = request.boxes or (None,)
        return Labels(tuple(label for box in regions for label in self._classify(image, box)))

    def _classify(self, image: Image.Image, box: Box | None) -> list[Label]:
        with quiet():
            inputs = self.processor(fitted(image.crop(box), _MAX_SIDE), return_tensors="pt")
            logits = self.model(**inputs.to(self.model.device, self.model.dtype)).logits[0].float()
        config = self.model.config
        apart = config.problem_type == "multi_label_classification" or len(logits) == 1
        scores, order = (logits.sigmoid() if apart else logits.softmax(-1)).sort(descending=True)
        return [
            Label(_short(config.id2label[index]), round(score, 3), box)
            for score, index in zip(scores.tolist(), order.tolist(), strict=True)
            if score >= self.options.threshold
        ]


def _short(name: str) -> str:
    """ImageNet lists synonyms, as in "tabby, tabby cat"."""
    return str(name).partition(",")[0].replace("_", " ")
