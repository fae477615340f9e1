"""Checks that an expert keeps to the protocol. Authors can run `check_expert` in a test."""

import math
from collections.abc import Iterator, Sequence

from PIL import Image, ImageDraw, ImageFont
from pydantic import TypeAdapter

from moce.evidence.geometry import clip
from moce.evidence.records import Detections, Observation, records_in
from moce.evidence.verbalize import verbalize
from moce.schema.expert import Card, Expert, Request


def faults(observation: object, card: Card, size: tuple[int, int]) -> Iterator[str]:
    """Yield the reasons why an observation cannot become evidence. The pipeline checks each."""
    if not isinstance(observation, Observation) or observation.kind != card.provides:
        yield f"it gave {type(observation).__name__}, and its card promises {card.provides}"
        return
    for said in map(verbalize, records_in(observation)):
        if said.bbox is not None and tuple(said.bbox) != clip(said.bbox, size):
            yield f"the box {said.bbox} is not whole pixels inside a frame of {size}"
        if said.score is not None and not 0 <= said.score <= 1:
            yield f"the score {said.score} is not between 0 and 1"
        if said.mask and (said.mask.size != size[::-1] or sum(said.mask.counts) != math.prod(size)):
            yield "a mask is not of the image's size"
    if isinstance(observation, Detections):
        for label in {found.label for found in observation.items} - set(observation.classes):
            yield f"{label!r} is not among its classes"


def check_expert(expert: Expert, images: Sequence[Image.Image] = ()) -> int:
    """Raise `AssertionError` at the first breach, or return the number of records checked.

    The expert runs on text, and on blank images of odd sizes. Add `images` with things to find.
    """
    card = expert.card
    _require(isinstance(card, Card), "its card is not a moce.schema.expert.Card")
    identity = expert.identity
    _require("@" in identity, f"its identity {identity!r} is not name@revision")
    expert.load()
    expert.load()
    _require((expert.card, expert.identity) == (card, identity), "loading changed what it says")
    blanks = [Image.new("RGB", size, "white") for size in ((320, 240), (1, 1), (1500, 2))]
    pictures = [*(image.convert("RGB") for image in images), _page(), *blanks]
    seen = [_observe(expert, picture) for picture in pictures]
    # Observations are cached, so none may depend on what came before.
    _require(_observe(expert, pictures[0]) == seen[0], "a second run gave another observation")
    return sum(len(records_in(observation)) for observation in seen)


def _observe(expert: Expert, image: Image.Image) -> Observation:
    card, pixels = expert.card, image.tobytes()
    middle = clip([side * share for share in (0.25, 0.75) for side in image.size], image.size)
    request = Request(
        (middle,) if "objects" in card.needs else (),
        ("cup", "spoon") if card.prompt == "nouns" else (),
        "What is the total?" if card.prompt == "question" else "",
    )
    try:
        observation = expert.run(image, request)
    except Exception as error:
        raise AssertionError(f"it raised {error!r} on an image of {image.size}") from error
    _require(image.tobytes() == pixels, "it changed the image")
    for fault in faults(observation, card, image.size):
        raise AssertionError(fault)
    adapter: TypeAdapter[Observation] = TypeAdapter(Observation)
    try:
        hash(observation)
        plain = adapter.validate_json(adapter.dump_json(observation)) == observation
    except (TypeError, ValueError):
        plain = False
    _require(plain, "its observation holds more than tuples, str, int and float")
    return observation


def _page() -> Image.Image:
    page = Image.new("RGB", (480, 200), "white")
    text = "Invoice 2041\nTotal: 18.40"
    ImageDraw.Draw(page).multiline_text(
        (30, 30), text, "black", ImageFont.load_default(40), spacing=30
    )
    return page


def _require(truth: bool, breach: str) -> None:
    if not truth:
        raise AssertionError(breach)
