"""The names that pages print, each in all six languages."""

import tomllib
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cache
from pathlib import Path
from random import Random
from typing import Any

from babel import Locale
from babel.dates import format_date

LANGUAGES = ("en", "de", "fr", "es", "it", "nl")


@dataclass(frozen=True)
class Name:
    """For each language, a name as it is printed and then the other ways of asking for it."""

    forms: tuple[tuple[str, ...], ...]
    proper: bool = False

    def ways(self, language: str) -> tuple[str, ...]:
        return self.forms[LANGUAGES.index(language)]

    def printed(self, language: str) -> str:
        return self.ways(language)[0]

    def overlaps(self, other: "Name") -> bool:
        """Whether a reader could take this name for a short form of the other."""
        return any(
            set(mine.lower().split()) <= set(theirs.lower().split())
            for language in LANGUAGES
            for mine in self.ways(language)
            for theirs in other.ways(language)
        )


@cache
def load(stem: str) -> dict[str, Any]:
    return tomllib.loads((Path(__file__).parent / "data" / f"{stem}.toml").read_text("utf-8"))


@cache
def parse(line: str, proper: bool = False) -> Name:
    """The name in `en|de|fr|es|it|nl`; `~` adds another way, and one part alone serves all."""
    parts = line.split("|") if "|" in line else [line] * len(LANGUAGES)
    if len(parts) != len(LANGUAGES):
        raise ValueError(f"{len(parts)} languages in {line!r}")
    return Name(tuple(tuple(part.split("~")) for part in parts), proper or "|" not in line)


def localized(write: Callable[[str], str]) -> Name:
    return parse("|".join(map(write, LANGUAGES)), proper=True)


def word(key: str) -> Name:
    return parse(load("names")["words"][key])


@cache
def members(key: str) -> tuple[Name, ...]:
    """All the names of one of the lists in names.toml."""
    entry = load("names")["lists"][key]
    if "territories" in entry:
        return tuple(_territory(code) for code in entry["territories"].split())
    if "first" in entry:
        pairs = zip(entry["first"].split(", ") * 3, entry["last"].split(", ") * 2, strict=False)
        return tuple(dict.fromkeys(parse(f"{first} {last}") for first, last in pairs))
    if "same" in entry:
        return tuple(map(parse, entry["same"].split(", ")))
    return tuple(parse(line, entry.get("proper", False)) for line in entry["names"].splitlines())


def _territory(code: str) -> Name:
    return localized(lambda language: Locale(language).territories[code])


def calendar(rng: Random, unit: str) -> list[Name]:
    """Consecutive years, quarters, months or days, the earliest first."""
    first = rng.randint(1998, 2016)
    if unit == "year":
        style = rng.choice(["{0}"] * 6 + ["FY{0}", "FY {0}"])
        ways = style + "~{0}" * 5 + "~FY{1:02}~FY{0}"
        step = rng.choice([1] * 9 + [2])
        years = range(first - 14 * (step - 1), first + 14, step)
        return [parse(ways.format(year, year % 100)) for year in years]
    if unit == "quarter":
        return [_quarter(year, number) for year in range(first, first + 3) for number in range(4)]
    width = rng.choice(["wide", "abbreviated"])
    if unit == "month":
        return [_date_name("months", number, width) for number in range(1, 13)]
    return [_date_name("days", number, width) for number in range(7)]


def _quarter(year: int, number: int) -> Name:
    def write(language: str) -> str:
        names = Locale(language).quarters["format"]
        return "~".join(f"{names[width][number + 1]} {year}" for width in ("abbreviated", "wide"))

    return localized(write)


def _date_name(kind: str, number: int, width: str) -> Name:
    def write(language: str) -> str:
        names = getattr(Locale(language), kind)["format"]
        return "~".join(names[each][number] for each in (width, "wide", "wide"))

    return localized(write)


def invent(rng: Random, kind: str) -> Name:
    """A date, a time, a member of a list, or a pattern with digits for # and letters for ?."""
    if kind in load("names")["lists"]:
        return rng.choice(members(kind))
    if kind in ("date", "birth"):
        day = date(2012 if kind == "date" else 1975, 1, 1) + timedelta(rng.randrange(5000))
        style = rng.choice(["long", "medium"])
        return localized(lambda language: format_date(day, style, language))
    if kind == "time":
        return parse(f"{rng.randint(5, 22):02}:{rng.randrange(0, 60, 5):02}")
    if kind == "email":
        person = rng.choice(members("people")).printed("en")
        return parse(f"{person.lower().replace(' ', '.')}@example.org")
    if kind == "street":
        street, number = invent(rng, "streets").printed("en"), rng.randint(1, 180)
        return parse(f"{street} {number}")
    signs = {"#": "123456789", "?": "ABCDEFGHKLMNPRSTVW"}
    return parse("".join(rng.choice(signs.get(sign, sign)) for sign in kind))
