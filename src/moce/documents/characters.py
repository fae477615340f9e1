"""A line of text as the recogniser gives it: characters, each with its place."""

from itertools import groupby
from statistics import fmean
from typing import NamedTuple

from moce.evidence.geometry import Box


class Character(NamedTuple):
    text: str
    x: float
    """Roughly its middle."""
    score: float


class RawLine(NamedTuple):
    box: Box
    characters: tuple[Character, ...]
    """In reading order, with the spaces."""
    level: bool = True
    """False if it runs up, down or backwards, so that `x` does not rise along it."""
    flaw: str = ""

    @property
    def text(self) -> str:
        return " ".join("".join(character.text for character in self.characters).split())

    @property
    def score(self) -> float:
        return fmean([character.score for character in self.characters] or [0])

    @property
    def words(self) -> list[list[Character]]:
        runs = groupby(self.characters, lambda character: character.text.isspace())
        return [list(run) for space, run in runs if not space]
