"""Objects, and with a segmentation model their masks, from ultralytics."""

import logging
import os
from functools import cached_property
from hashlib import file_digest
from pathlib import Path
from typing import Any

from PIL import Image
from pydantic import Field

from moce.evidence.geometry import clip
from moce.evidence.records import Detections
from moce.experts.base import detection, fitted
from moce.experts.detr import COCO_CLASSES
from moce.experts.masks import describe_mask
from moce.models.checkpoint import locate
from moce.models.libraries import first_line, import_extra, quiet
from moce.schema.errors import InputError, MoceError
from moce.schema.expert import Card, Request
from moce.schema.runtime import Options, Runtime

log = logging.getLogger(__name__)

_DEFAULT = "Ultralytics/YOLO11/yolo11n.pt"
_ENVIRONMENT = {
    # Left alone, ultralytics sends analytics, prints to standard output, installs any package
    # that a checkpoint names, and runs any code in one.
    "YOLO_OFFLINE": "1",
    "YOLO_VERBOSE": "0",
    "YOLO_AUTOINSTALL": "0",
    "ULTRALYTICS_SAFE_LOAD": "1",
}


class YoloOptions(Options):
    model: str = _DEFAULT
    """A `.pt` file, or one on Hugging Face as `owner/repository/file.pt`."""
    revision: str = "main"
    threshold: float = Field(0.15, gt=0, lt=1)
    sure: float = Field(0.5, gt=0, lt=1)
    """The score from which a detection is as good as one of 0.9 from DETR."""
    side: int | None = Field(None, ge=32, le=4096, multiple_of=32)
    """The longest side at which the model sees the image. `None` is that of its training."""


class Yolo:
    engine = "ultralytics"

    def __init__(self, options: YoloOptions, runtime: Runtime) -> None:
        self.options = options
        self.runtime = runtime
        self._model: Any = None

    @property
    def card(self) -> Card:
        return Card(
            name="yolo",
            summary="Finds objects of its own classes and gives their boxes, or masks too",
            model=self.options.model,
            provides="objects",
            cost=0.2,
            # A checkpoint's names are among its weights.
            classes=COCO_CLASSES if self.options.model == _DEFAULT else None,
        )

    @cached_property
    def identity(self) -> str:
        with self._file.open("rb") as file:
            return f"{self._file.name}@{file_digest(file, 'sha256').hexdigest()[:12]}"

    @cached_property
    def _file(self) -> Path:
        model = self.options.model
        if Path(model).suffix == ".pt" and Path(model).is_file():
            return Path(model).absolute()
        *repository, name = model.split("/")
        if len(repository) != 2 or not all(repository) or not name.endswith(".pt"):
            raise InputError(f"{model} is neither a .pt file nor owner/repository/file.pt")
        import_ultralytics()
        file = locate("/".join(repository), self.options.revision, (name,)) / name
        if not file.is_file():
            raise InputError(f"{model}: there is no such file")
        return file

    def load(self) -> None:
        if self._model is not None:
            return
        library, file = import_ultralytics(), self._file
        log.info("Loading %s", self.options.model)
        try:
            with quiet():
                model = library.YOLO(file)
        except Exception as error:
            raise MoceError(f"could not load {self.options.model}: {first_line(error)}") from error
        if model.task not in ("detect", "segment"):
            raise InputError(f"{self.options.model} is a {model.task} model, and not a detector")
        self._model = model

    def run(self, image: Image.Image, request: Request) -> Detections:
        self.load()
        from moce.models.device import placement

        side = self.options.side or self._model.overrides.get("imgsz", 640)
        small = fitted(image, side if isinstance(side, int) else max(side))
        # Given a device by name, ultralytics would change torch's threads for every model.
        (result,) = self._model.predict(
            small,
            imgsz=side,
            conf=self.options.threshold,
            device=placement(self.runtime)[0],
            retina_masks=True,
            verbose=False,
        )
        names = {index: name.replace("_", " ") for index, name in result.names.items()}
        boxes = result.boxes
        items = tuple(
            detection(
                names[int(label)],
                clip(
                    [share * side for share, side in zip(box, image.size * 2, strict=True)],
                    image.size,
                ),
                score,
                self.options.sure,
            )
            for label, box, score in zip(
                boxes.cls.tolist(), boxes.xyxyn.tolist(), boxes.conf.tolist(), strict=True
            )
        )
        outlines = [] if result.masks is None else result.masks.data.bool().cpu().numpy()
        masks = (
            describe_mask(found.box, outline, found.reported or 0.0, small, image.size)
            for found, outline in zip(items, outlines, strict=False)
        )
        return Detections(items, tuple(names.values()), masks=tuple(filter(None, masks)))


def import_ultralytics() -> Any:
    # torch goes first, since importing ultralytics would limit it to one thread.
    import torch  # noqa: F401

    for name, value in _ENVIRONMENT.items():
        os.environ.setdefault(name, value)
    opener = Image.open
    with quiet():
        library = import_extra("ultralytics", "yolo")
    # Its replacement meets any unreadable image by trying to install a decoder.
    Image.open = opener
    return library
