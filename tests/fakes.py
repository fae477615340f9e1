"""Stand-ins for the models, so that everything around them runs for real."""

import re
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from moce import Pipeline
from moce.documents.layout import reading_order
from moce.evidence.records import Detection, Detections, TextLine, TextLines
from moce.experts.detr import COCO_CLASSES
from moce.reasoning.prompts import SHORT
from moce.schema.backend import Abilities, Reply
from moce.schema.expert import Card

EXAMPLES = Path(__file__).parent.parent / "examples"
PHOTO = Image.fromarray(np.random.default_rng(0).integers(0, 255, (300, 400, 3), np.uint8))
PAGE = Image.new("RGB", (600, 800), "white")
WORD, PROSE = "noise", "It is noise. There are dots of every colour."


class Model:
    """Says `own` when asked directly, and repeats a draft's final answer unless `stubborn`."""

    abilities = Abilities(grammar=True, scores=True)
    identity = "fake@1"

    def __init__(self, own="Maybe.", *, sure=0.5, genre="Photo", stubborn=False, draft=""):
        self.own, self.sure, self.genre = own, sure, genre
        self.stubborn, self.draft = stubborn, draft
        self.prompts = []
        self.generated_tokens = 0
        self.loaded = False

    def load(self):
        self.loaded = True

    def forget(self):
        pass

    def generate(self, prompt, *, max_tokens, grammar=None, guess=""):
        self.prompts.append(prompt)
        self.generated_tokens += 2
        if "Reason in these steps" in prompt.text:
            return Reply(self.draft, 0.5)
        final = re.search(r"^FINAL: (.*)", prompt.text, re.MULTILINE)
        if final and not self.stubborn:
            return Reply(final[1], 0.9)
        return Reply(self.own(prompt) if callable(self.own) else self.own, self.sure)

    def score(self, prompt, choices):
        return [0.0 if choice == self.genre else -9.0 for choice in choices]


class NoEmbedder:
    def load(self):
        pass

    def embed(self, texts):
        return np.zeros((len(texts), 4), np.float32)


class Expert:
    identity = "fake@1"

    def __init__(self, name, observation):
        classes = getattr(observation, "classes", None)
        self.card = Card(
            name=name, summary="", model="fake", provides=observation.kind, cost=1, classes=classes
        )
        self.observation = observation
        self.runs = 0

    def load(self):
        pass

    def run(self, image, request):
        self.runs += 1
        return self.observation


def objects(*found):
    return Detections(tuple(Detection(*one) for one in found), COCO_CLASSES)


def page(*rows):
    """Lines of text from rows of cells, each cell 300 pixels after the last."""
    lines = [
        TextLine(text, (20 + 300 * x, 20 + 40 * y, 20 + 300 * x + 9 * len(text), 40 + 40 * y), 0.99)
        for y, row in enumerate(rows)
        for x, text in enumerate([row] if isinstance(row, str) else row)
        if text
    ]
    return TextLines(reading_order(lines))


def wordy():
    """A model that says `WORD` when asked for a word or phrase, and otherwise `PROSE`."""
    return Model(lambda prompt: WORD if SHORT in prompt.text else PROSE, stubborn=True)


def pipeline(model=None, embedder=None, settings=None, **observations):
    defaults = {"router.experts": list(observations), "cache.enabled": False}
    # Without embeddings, `auto` has nothing to go by.
    defaults["answerer.length"] = "auto" if embedder else "short"
    return Pipeline(
        overrides=defaults | (settings or {}),
        backend=model or Model(),
        embedder=embedder or NoEmbedder(),
        experts={name: Expert(name, seen) for name, seen in observations.items()},
    )


def missed(*case):
    """A case that a fitted model gets wrong, or is not sure enough of. A refit may mend it."""
    return pytest.param(*case, marks=pytest.mark.xfail(reason="a fitted model misses it"))
