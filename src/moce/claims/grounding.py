"""Tying nouns to boxes: which detector to call for each, and what it found."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from moce.claims.english.classes import Link, link
from moce.claims.english.reading import read_question
from moce.evidence.colours import colour_shares
from moce.evidence.geometry import Box
from moce.evidence.records import Absence, Attribute, Detection, Mask, Record
from moce.evidence.scene import Scene
from moce.evidence.store import EvidenceStore
from moce.schema.expert import Card, Request, Route
from moce.schema.query import Picture

PIXELS = "pixels"
"""The name under which colours that code measured stand among the experts."""
_MOST_NOUNS = 8
_OF_THINGS = ("objects", "labels")
_MOST_REGIONS = 3
_SURE = 0.9
_FOUND = 0.5
_FOUND_BY_PROMPT = 0.6
_SAMPLE = 48


class Search(NamedTuple):
    """What the detectors found for one noun."""

    boxes: tuple[Detection, ...]
    """Best first. If none is good enough to be evidence, the best guess."""
    expert: str
    """Empty if no detector could look."""
    prompted: bool = False
    link: Link | None = None
    """How the noun relates to the classes of a detector that has a fixed list."""
    class_score: float = 0.0
    """The best score among those classes."""

    @property
    def score(self) -> float:
        return self.boxes[0].score if self.boxes else 0.0

    @property
    def found(self) -> bool:
        return self.score >= (_FOUND_BY_PROMPT if self.prompted else _FOUND)

    @property
    def whole(self) -> bool:
        """Whether the detector was trained to find every one of these, and only these."""
        return self.link is not None and self.link.fit == "same"


def aimed(routes: Iterable[Route], question: str, scene: Scene) -> Iterator[Route]:
    """The router's calls with the nouns and boxes that they need, less those with none to get."""
    for route in routes:
        card, request = route.card, route.request
        if not (card.prompt == "nouns" or "objects" in card.needs or card.provides in _OF_THINGS):
            # Reading the question's nouns loads a dictionary, which a page has no use for.
            yield route
            continue
        nouns = tuple(dict.fromkeys(thing.noun for thing in read_question(question).things))
        if card.prompt == "nouns":
            for noun in [n for n in nouns if not _settled(_listed(n, scene))][:_MOST_NOUNS]:
                yield replace(route, request=Request(nouns=(noun,)))
            continue
        classes = card.classes if card.provides == "objects" and not card.cues else None
        if classes and nouns and not any(link(noun, classes) for noun in nouns):
            continue
        if "objects" in card.needs or card.provides == "labels":
            found = [_seen(noun, scene).boxes for noun in nouns]
            boxes = [one.box for boxes in found for one in boxes if one in (scene.objects or ())]
            most = _MOST_REGIONS if "objects" in card.needs else 1
            request = replace(request, boxes=tuple(boxes[:most]))
            if "objects" in card.needs and not request.boxes:
                continue
        yield replace(route, request=request)


def _listed(noun: str, scene: Scene) -> Search:
    """What the first detector that has a class for the noun found."""
    for expert, seen in scene.searches:
        if not seen.prompted and (tie := link(noun, seen.classes)):
            boxes = _best_first(seen.items, tie.labels) or _best_first(seen.guesses, tie.labels)[:1]
            return Search(boxes, expert, False, tie, boxes[0].score if boxes else 0.0)
    return Search((), "")


def _seen(noun: str, scene: Scene) -> Search:
    listed = _listed(noun, scene)
    for expert, seen in () if _settled(listed) else scene.searches:
        if seen.prompted and noun in seen.classes:
            boxes = _best_first((*seen.items, *seen.guesses), [noun])
            return listed._replace(boxes=boxes, expert=expert, prompted=True)
    return listed


def _settled(listed: Search) -> bool:
    """Whether a detector that takes prompts has nothing to add."""
    broader = listed.link is not None and listed.link.fit == "broader"
    return listed.whole or (broader and listed.score >= _SURE)


def _best_first(found: Iterable[Detection], labels: Sequence[str]) -> tuple[Detection, ...]:
    return tuple(sorted((one for one in found if one.label in labels), key=lambda one: -one.score))


class Grounds:
    """The evidence about one picture. It calls an expert when a claim first needs it."""

    def __init__(
        self,
        store: EvidenceStore,
        scene: Scene,
        picture: Picture,
        cards: Sequence[Card],
        follow: Callable[[Route], None],
    ) -> None:
        """`follow` runs a route, and adds what is observed to `store`."""
        self.scene, self._store, self._picture = scene, store, picture
        self._cards, self._follow = [card for card in cards if not card.cues], follow

    def search(self, noun: str) -> Search:
        detectors = [card for card in self._cards if card.provides == "objects"]
        for card in detectors:
            unheard = card.prompt is None and not _listed(noun, self.scene).expert
            if unheard and (card.classes is None or link(noun, card.classes)):
                self._follow(Route(card, f'"{noun}" is named, which the detector may know'))
        for card in detectors:
            seen = _seen(noun, self.scene)
            if card.prompt == "nouns" and not seen.prompted and not _settled(seen):
                reason = "something is named that no fixed class settles"
                self._follow(Route(card, reason, Request(nouns=(noun,))))
        return _seen(noun, self.scene)

    def everything(self) -> tuple[Detection, ...]:
        """All that a detector with fixed classes finds, best first."""
        for card in [c for c in self._cards if c.provides == "objects" and c.prompt is None][:1]:
            self._follow(Route(card, "any object may matter"))
        listed = (seen for _, seen in self.scene.searches if not seen.prompted)
        return tuple(one for seen in listed for one in seen.items)

    def mask(self, box: Box) -> None:
        if all(mask.prompt != box for mask in self.scene.masks):
            for card in [card for card in self._cards if card.provides == "masks"][:1]:
                self._follow(Route(card, "a colour is measured inside a mask", Request((box,))))

    def colours(self, box: Box) -> tuple[dict[str, float], Mask | Attribute]:
        """Each colour's share of the object's mask, or failing one, of the middle of its box."""
        if mask := next((mask for mask in self.scene.masks if mask.prompt == box), None):
            return dict(mask.colours), mask
        sample = np.asarray(self._picture.image.resize((_SAMPLE, _SAMPLE), 0, box))
        y, x = np.ogrid[-1 : 1 : _SAMPLE * 1j, -1 : 1 : _SAMPLE * 1j]
        shares = colour_shares(sample[x**2 + y**2 < 0.5])
        said = ", ".join(f"{share:.0%} {name}" for name, share in shares[:3])
        return dict(shares), Attribute(box, f"{said} in its middle")

    def cite(self, record: Record, expert: str) -> Record:
        """Make a record evidence, if it is not yet."""
        self._store.add_record(self.scene.index, expert, record)
        return record

    def absence(self, noun: str, search: Search) -> Record:
        return self.cite(Absence("objects", noun), search.expert)
