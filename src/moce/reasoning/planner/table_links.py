"""Linking words of a question to a table's rows and columns: by name, by date or by colour."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from rapidfuzz import fuzz

from moce.evidence.colours import NAMES, lightness
from moce.evidence.dates import is_year
from moce.evidence.records import Swatch, Table
from moce.reasoning import vocabulary
from moce.reasoning.language import lexicon
from moce.reasoning.language.question import Mention, Question
from moce.reasoning.language.words import phrase_list, split_words, stems

_MOST_LINKS = 6
_LEAST_QUALITY = 0.25
_RELATED = 0.66
_SHADES: dict[str, int] = vocabulary.load("colours.en")["shades"]
_OTHER_NAMES: dict[str, str] = vocabulary.load("colours.en")["colours"]
_NEIGHBOURS = phrase_list("colours", "neighbouring_colours")


class Target(NamedTuple):
    indices: tuple[int, ...]
    swatches: tuple[int, ...] = ()


def link_table(question: Question, table: Table) -> list[Mention]:
    """Mentions of kind `row` or `column`, each with a `Target`."""
    links = []
    for axis, names in (("row", table.labels), ("column", table.series)):
        if len(names) > 1:
            links += _by_name(question, axis, names, set(stems(table.title)))
    return links + list(_by_colour(question, table.swatches))


def colour_words(question: Question) -> list[Mention]:
    """Colours that the question names, each as its name, if it has one, and its shade."""
    found = []
    for at, word in enumerate(question.stems):
        following = question.stems[at + 1 : at + 2]
        if word in _SHADES and set(following) & {*NAMES, *_OTHER_NAMES}:
            continue
        if (
            word in NAMES
            or word in _OTHER_NAMES
            or word in ("darkest", "lightest", "darker", "lighter")
        ):
            before = question.stems[at - 1] if at else ""
            shade = _SHADES.get(before, _SHADES.get(word, 0))
            name = _OTHER_NAMES.get(word, word if word in NAMES else None)
            words = {at, at - 1} if before in _SHADES else {at}
            found.append(Mention("colour", (name, shade), frozenset(words)))
    return found


def _by_colour(question: Question, swatches: Sequence[Swatch]) -> Iterator[Mention]:
    for mention in colour_words(question) if swatches else ():
        fits = [_colour_fit(swatch, *mention.value) for swatch in swatches]
        if (best := max(fits)) > 0:
            chosen = tuple(at for at, fit in enumerate(fits) if fit > best - 0.01)
            target = Target(tuple(swatches[at].index for at in chosen), chosen)
            yield Mention(swatches[0].axis, target, mention.words, min(best, 1.0))


def _colour_fit(swatch: Swatch, name: str | None, shade: int) -> float:
    base = swatch.colour.split()[-1]
    near = (base, name) in _NEIGHBOURS or (name, base) in _NEIGHBOURS
    if name not in (base, None) and not near:
        return 0
    light = lightness(swatch.rgb)
    if name == "black" and light > 0.25:
        return 0
    tone = (
        shade * (light - 0.4)
        if shade
        else -light
        if name == "black"
        else -0.1 * (base != swatch.colour)
    )
    return (1.0 if not near else 0.88 if shade else 0.5) + 0.5 * tone


def _by_name(question: Question, axis: str, names: Sequence[str], title: set[str]) -> list[Mention]:
    parts = [_parts(name) for name in names]
    rarity = Counter(part for name in parts for part in set(name))
    places = _places(question, list(rarity), title)
    groups: dict[tuple[frozenset[int], float], list[int]] = {}
    for index, name in enumerate(parts):
        weights = [_weight(part, rarity[part], len(names)) for part in name]
        hits = [hit for part in name for hit in places[part]]
        # A name may be mentioned twice, or share words with another, so try each as the anchor.
        for anchor, _ in hits:
            words: set[int] = set()
            matched = 0.0
            for part, weight in zip(name, weights, strict=True):
                near = [
                    (w, q) for w, q in places[part] if abs(min(w) - min(anchor)) <= len(name) + 3
                ]
                if near:
                    at, quality = max(
                        near, key=lambda hit: (hit[1], -abs(min(hit[0]) - min(anchor)))
                    )
                    words |= at
                    matched += weight * quality
            quality = round(matched / sum(weights), 2)
            telling = any(question.stems[at] not in lexicon.GRAMMAR for at in words)
            if quality >= _LEAST_QUALITY and (telling or quality == 1):
                group = groups.setdefault((frozenset(words), quality), [])
                group += [index] if index not in group else []
    mentions = [
        Mention(axis, Target(tuple(indices)), words, quality)
        for (words, quality), indices in groups.items()
        if len(indices) < len(names)
    ]
    best = [
        m
        for m in mentions
        if not any(
            o is not m and m.words <= o.words and m.quality < o.quality + 0.2 * (m.words < o.words)
            for o in mentions
        )
    ]
    best.sort(key=lambda mention: -mention.quality)
    return sorted(best[:_MOST_LINKS], key=lambda mention: mention.start)


def _parts(name: str) -> tuple[str, ...]:
    """A name's stems. "2019/20" gives both years, and "United Kingdom" gives "uk"."""
    name = re.sub(r"\b(19|20)(\d\d)[/-](\d\d)\b", r"\1\2 \1\3", name)
    text = f" {' '.join(stems(name))} "
    for short, longer in lexicon.ALIASES.items():
        for wording in longer:
            if wording != ("america",) and wording[0] not in lexicon.HEADS:
                text = text.replace(f" {' '.join(wording)} ", f" {short} ")
    return tuple(dict.fromkeys(text.split()))


def _weight(part: str, names_with_it: int, names: int) -> float:
    if part in lexicon.GRAMMAR:
        return 0.1
    return 0.1 + math.log((names + 0.5) / names_with_it) / math.log(names + 0.5)


def _places(
    question: Question, parts: list[str], title: set[str]
) -> dict[str, list[tuple[frozenset[int], float]]]:
    """For each part of a name, the words of the question that match it, and how well."""
    words = [word.stem for word in question.typed]
    for at, word in enumerate(question.typed[1:], 1):
        between = question.text[question.typed[at - 1].end : word.start]
        if between in ("/", "-") and len(word.text) == 2 and is_year(question.typed[at - 1].number):
            words[at] = words[at - 1][:2] + word.text
    places: dict[str, list[tuple[frozenset[int], float]]] = {}
    for part in parts:
        places[part] = [(at, 1.0) for at in question.find(lexicon.ALIASES.get(part, ()))]
        places[part] += [(frozenset([at]), 1.0) for at, word in enumerate(words) if word == part]
    exact = {at for hits in places.values() for hit, _ in hits for at in hit}
    # A word of the title, such as "vehicles", is like every row, and names none.
    exact |= {at for at, word in enumerate(words) if word in title}
    loose = [
        at
        for at in question.content
        if at not in exact and words[at].isalpha() and len(words[at]) > 2
    ]
    open_parts = [
        part for part in parts if part.isalpha() and len(part) > 2 and part not in lexicon.GRAMMAR
    ]
    if loose and open_parts:
        vectors = question.embedder.embed([words[at] for at in loose] + open_parts)
        for at, cosines in zip(loose, vectors[: len(loose)] @ vectors[len(loose) :].T, strict=True):
            name = question.typed[at].text[0].isupper() and at > 0
            fits = [
                max(
                    _spelt_alike(question, words[at], part),
                    0.7 * cosine * (cosine > _RELATED and not name),
                )
                for part, cosine in zip(open_parts, cosines.tolist(), strict=True)
            ]
            if max(fits) > 0:
                places[open_parts[int(np.argmax(fits))]].append((frozenset([at]), max(fits)))
    return places


def _spelt_alike(question: Question, a: str, b: str) -> float:
    short, long = sorted((a, b), key=len)
    if len(short) >= 3 + (short != b) and long.startswith(short):
        return 0.75
    # Two real words, such as Austria and Australia, are not one word misspelt.
    both_real = question.embedder.knows(a) and question.embedder.knows(b)
    return 0.9 if len(short) > 3 and not both_real and fuzz.ratio(a, b) >= 78 else 0


def printed_stems(table: Table, lines: Sequence[str]) -> set[str]:
    """Every word that the chart shows."""
    texts = [table.title, table.corner, *table.labels, *table.series, *lines]
    return {word.stem for text in texts for word in split_words(text)} | {
        p for t in texts for p in _parts(t)
    }
