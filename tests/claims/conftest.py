"""A drawn room with known objects, and a model that can be told what it believes."""

import pytest
from fakes import PHOTO, Expert, Model, NoEmbedder, objects

from moce import Pipeline
from moce.evidence.colours import NAMES, name_colour
from moce.evidence.records import Detection, Detections

THINGS = [
    ("cup", (10, 100, 50, 140), "red"),
    ("cup", (60, 100, 100, 140), "red"),
    ("cup", (330, 100, 370, 140), "blue"),
    ("keyboard", (130, 100, 290, 150), None),
    ("umbrella", (20, 220, 120, 290), "blue"),
    ("umbrella", (20, 5, 120, 70), "black"),
    ("cat", (300, 240, 340, 280), None),
    ("dog", (140, 170, 290, 290), None),
]
ROOM = PHOTO.copy()
for _, box, colour in THINGS:
    if colour:
        ROOM.paste(colour, box)


class Seeing(Model):
    """Names the colour in the middle of a crop, and says that only `there` are in the picture."""

    def __init__(self, own, there, **more):
        super().__init__(own, **more)
        self.there = there

    def generate(self, prompt, **more):
        reply = super().generate(prompt, **more)
        if prompt.text.startswith("Is there a") and " in the image?" in prompt.text:
            seen = any(f" {noun} in" in prompt.text for noun in self.there)
            return type(reply)("Yes." if seen else "No.", 0.97)
        return reply

    def score(self, prompt, choices):
        if choices[0].lower() not in NAMES:
            return super().score(prompt, choices)
        image = prompt.pictures[0].image
        name = name_colour(image.getpixel((image.width // 2, image.height // 2)))
        return [-0.05 if choice.lower() == name else -7.0 for choice in choices]


class Prompted(Expert):
    def __init__(self, **boxes):
        super().__init__("owl", objects())
        self.card, self.boxes = (
            self.card.model_copy(update={"classes": None, "prompt": "nouns"}),
            boxes,
        )

    def run(self, image, request):
        found = [Detection(n, self.boxes[n], 0.97) for n in request.nouns if n in self.boxes]
        return Detections(tuple(found), request.nouns, prompted=True)


@pytest.fixture
def room():
    """Makes a pipeline whose model answers `own`, and gives it with the picture."""

    def room(own="Hmm.", sure=0.6, settings=None, **experts):
        detr = Expert("detr", objects(*((label, box, 0.999) for label, box, _ in THINGS)))
        experts = {"detr": detr, "owl": Prompted(camera=(300, 10, 390, 80))} | experts
        model = Seeing(own, {"camera", *(label for label, *_ in THINGS)}, sure=sure)
        overrides = {
            "router.experts": list(experts),
            "cache.enabled": False,
            "answerer.length": "short",
        }
        built = Pipeline(
            overrides=overrides | (settings or {}),
            backend=model,
            embedder=NoEmbedder(),
            experts=experts,
        )
        return built, ROOM

    return room
