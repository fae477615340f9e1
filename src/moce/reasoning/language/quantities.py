"""Numbers, scales and units in a question, and the form in which it asks for a figure."""

import re
from collections.abc import Iterator, Sequence
from decimal import ROUND_HALF_UP, Decimal
from functools import lru_cache
from typing import NamedTuple

from moce.evidence.dates import ORDINAL, unaccented
from moce.evidence.values import read_amount
from moce.reasoning import vocabulary
from moce.reasoning.language.words import Word

_FILES = vocabulary.in_every_language("quantities")
_SIZES = {
    unit: (quantity, Decimal(size))
    for quantity, sizes in {
        "mass": {"mg": "0.001", "g": "1", "kg": "1000", "t": "1000000", "lb": "453.59237"},
        "length": {
            "mm": "0.001",
            "cm": "0.01",
            "m": "1",
            "km": "1000",
            "ft": "0.3048",
            "mi": "1609.344",
        },
        "volume": {"ml": "0.001", "l": "1"},
        "time": {"s": "1", "min": "60", "h": "3600", "d": "86400", "week": "604800"},
        "calendar": {"month": "1", "yr": "12"},
    }.items()
    for unit, size in sizes.items()
}


def _plain(word: str) -> str:
    return unaccented(word.lower())


def _table(name: str) -> dict[str, str]:
    return {_plain(w): key for file in _FILES for key, words in file[name].items() for w in words}


_SCALES = {word: int(power) for word, power in _table("scales").items()}
_UNITS = _table("units") | {symbol: symbol for symbol in _SIZES}
_DECIMALS, _WHOLE = ({_plain(w) for f in _FILES for w in f[name]} for name in ("decimals", "whole"))
_ORDINALS = {_plain(w): n for file in _FILES for n, w in enumerate(file["ordinals"], 1)}
_NUMBERS = {_plain(w): n for file in _FILES for n, w in enumerate(file["cardinals"])} | _ORDINALS
_NUMBERS |= {_plain(word): n for file in _FILES for word, n in file["factors"].items()}
# An ordinal is inflected, or begins a compound such as "zweithöchste".
_ORDINAL_STEMS = {word[:-1]: n for word, n in _ORDINALS.items() if word[-1] in "eo" and n > 1}
_SHORT_ORDINAL = re.compile(rf"(\d{{1,3}}){ORDINAL}")


def scale_word(word: str) -> int | None:
    """The power of ten that a word such as "millions" stands for."""
    return _SCALES.get(_plain(word))


def unit_word(word: str) -> str:
    """The symbol of the unit that a word names, if it names one."""
    return _UNITS.get(_plain(word), "")


def is_measure(word: str) -> bool:
    """Whether it spells out a unit of mass, length or volume. Days and years are also counted."""
    return len(word) > 3 and _SIZES.get(unit_word(word), ("time",))[0] in (
        "mass",
        "length",
        "volume",
    )


@lru_cache(maxsize=4096)
def stated_unit(heading: str) -> str:
    """The unit that ends a heading, as in "Weight (kg)" and "Height in metres"."""
    found = re.search(r"(?:[(\[,]|\b(?:in|en)\b)[^()\[\]]*?\b(\w+)[)\]]?$", heading)
    return unit_word(found[1]) if found else ""


@lru_cache(maxsize=4096)
def number_word(word: str) -> float | None:
    plain = _plain(word)
    if short := _SHORT_ORDINAL.fullmatch(plain):
        return int(short[1])
    inflected = (
        n for stem, n in _ORDINAL_STEMS.items() if plain.startswith(stem) and plain[-1] in "aeon"
    )
    return _NUMBERS.get(plain, next(inflected, None))


class Given(NamedTuple):
    """A number in the question."""

    text: str
    number: Decimal
    scale: int


def givens(words: Sequence[Word]) -> Iterator[Given]:
    """Each way to take each number: "1.500" under either mark, "2 million" as 2 and in full."""
    for word, following in zip(words, [*words[1:], None], strict=True):
        if word.number is not None and (amount := read_amount(word.text)):
            numbers = {-size if amount.negative else size for size in amount.readings.values()}
        else:
            numbers = {Decimal(str(n)) for n in [number_word(word.text)] if n is not None}
        for number in sorted(numbers):
            yield Given(word.text, number, 0)
            if following and (scale := scale_word(following.text)):
                yield Given(f"{word.text} {following.text}", number, scale)


class Form(NamedTuple):
    """How the question wants its figure. Each comes with the positions of the words that say so."""

    scale: int | None = None
    unit: str = ""
    converting: frozenset[int] = frozenset()
    places: int | None = None
    rounding: frozenset[int] = frozenset()

    def convert(self, number: Decimal, scale: int, unit: str) -> tuple[Decimal, int, str] | None:
        """A figure in the scale and unit that were asked for, or `None` if it cannot be put so."""
        if not self.converting or unit == "%":
            return None
        if self.unit:
            own, wanted = _SIZES.get(unit_word(unit), ("", Decimal())), _SIZES[self.unit]
            if own[0] != wanted[0]:
                return None
            number, unit = number * own[1] / wanted[1], self.unit
        # A small figure with no scale in sight may be in the wanted scale already.
        if self.scale is None:
            return number, scale, unit
        if not scale and abs(number) < 10**self.scale:
            return None
        return number.scaleb(scale - self.scale), self.scale, unit

    def round(self, number: Decimal) -> Decimal:
        if self.places is None:
            return number
        return number.scaleb(self.places).to_integral_value(ROUND_HALF_UP).scaleb(-self.places)


def form_of(words: Sequence[Word]) -> Form:
    form, numbers = (
        Form(),
        [w.number if w.number is not None else number_word(w.text) for w in words],
    )
    for at, word in enumerate(words):
        plain, here = _plain(word.text), frozenset([at])
        counted = at > 0 and numbers[at - 1] is not None
        if plain in _DECIMALS:
            near = [n for n in range(max(at - 2, 0), at) if numbers[n] in range(7)][-1:]
            places = int(numbers[near[0]] or 0) if near else 1 if plain[-1] not in "sni" else None
            form = form._replace(places=places, rounding=here.union(near))
        elif plain in _WHOLE and at + 4 > len(words):
            form = form._replace(places=0, rounding=here)
        elif not counted and (scale := scale_word(plain)) is not None:
            if scale or at + 1 == len(words):
                form = form._replace(scale=scale, converting=form.converting | here)
        elif not counted and len(plain) > 1 and not form.unit and (unit := unit_word(plain)):
            form = form._replace(unit=unit, converting=form.converting | here)
    return form
