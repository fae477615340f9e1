"""Glyphs that follow each other along a baseline, whatever order the file prints them in."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from operator import attrgetter

from moce.documents.pdf.glyphs import Glyph, Run

_REACH = 2.6
"""In ems, like all that follow. No line has a wider gap, however its letters are spaced."""
_LEVEL = 0.2
_OVERLAP = 0.3
_REPRINT = 0.13
"""A glyph that is printed again this near is meant to look bold."""
_SMALLER = 0.9
_HOLE = 0.42
"""A wider space in a run, or half as wide a gap, may hold a mark that is printed later."""
_BAND = 8
"""Pixels."""


@dataclass(slots=True, eq=False)
class _Chain:
    glyphs: list[Glyph]
    body: Glyph
    """The latest glyph that is neither raised nor lowered."""


def chains(glyphs: Sequence[Glyph]) -> list[list[Glyph]]:
    """Each from left to right. Text that is printed over other text has a chain of its own."""
    found: list[_Chain] = []
    bands = defaultdict[tuple[int, int], list[_Chain]](list)
    for piece in sorted(_pieces(glyphs), key=lambda piece: piece[0].left):
        first = piece[0]
        angle, size = first.run.angle, first.run.size
        near: list[_Chain] = []
        reach = min(size, 50 * _BAND)
        for band in range(_band(first.base - 0.7 * reach), _band(first.base + reach) + 1):
            if waiting := bands.get((angle, band)):
                waiting[:] = [one for one in waiting if _gap(one, first) < _REACH]
                near += waiting
        if not (piece := _unprinted(piece, near)):
            continue
        fits = [one for one in near if _follows(one, piece)]
        if fits:
            chain = min(fits, key=lambda one: abs(_gap(one, piece[0])))
            bands[angle, _band(chain.body.base)].remove(chain)
            _extend(chain, piece)
        else:
            found.append(chain := _Chain(piece, piece[-1]))
        bands[angle, _band(chain.body.base)].append(chain)
    return [chain.glyphs for chain in found]


def _band(base: float) -> int:
    return int(base // _BAND)


def _pieces(glyphs: Sequence[Glyph]) -> Iterator[list[Glyph]]:
    """The parts of runs that have no wide gap in them."""
    runs = defaultdict[Run, list[Glyph]](list)
    for glyph in glyphs:
        runs[glyph.run].append(glyph)
    for run, own in runs.items():
        own.sort(key=attrgetter("left"))
        piece, last = own[:1], own[0]
        hole, step = _HOLE * run.size, run.size / 2
        for glyph in own[1:]:
            if glyph.text == last.text and _reprints(glyph, last):
                run.bold = True
                continue
            wide = glyph.left - last.right > (hole if glyph.spaced else hole / 2)
            if wide or abs(glyph.base - last.base) > step:
                yield piece
                piece = []
            piece.append(last := glyph)
        yield piece


def _reprints(glyph: Glyph, other: Glyph) -> bool:
    near = _REPRINT * glyph.run.size
    return (
        abs(glyph.left - other.left) < min(near, 0.6 * (glyph.right - glyph.left))
        and abs(glyph.base - other.base) < near
    )


def _unprinted(piece: list[Glyph], near: Sequence[_Chain]) -> list[Glyph]:
    """The piece without those of its glyphs that a chain has already, unless they are few."""
    for chain in near:
        if piece and _gap(chain, piece[0]) < -0.05:
            start = piece[0].left - piece[0].run.size
            known = defaultdict[str, list[Glyph]](list)
            for glyph in reversed(chain.glyphs):
                if glyph.left < start:
                    break
                known[glyph.text].append(glyph)
            end = chain.glyphs[-1].right
            shared = [glyph for glyph in piece if glyph.left + glyph.right < 2 * end]
            twins = [
                next((old for old in known[glyph.text] if _reprints(glyph, old)), None)
                for glyph in shared
            ]
            if all(twins):
                for twin in filter(None, twins):
                    twin.run.bold = True
                piece = piece[len(shared) :]
    return piece


def _gap(chain: _Chain, glyph: Glyph) -> float:
    return (glyph.left - chain.glyphs[-1].right) / chain.body.run.size


def _follows(chain: _Chain, piece: Sequence[Glyph]) -> bool:
    body, first = chain.body, piece[0]
    gap, ratio = _gap(chain, first), first.run.size / body.run.size
    # A slanted letter overhangs the next, and a narrow one may be wholly overprinted.
    if gap < -_OVERLAP or first.left < chain.glyphs[-1].left:
        return False
    if abs(first.base - body.base) < _LEVEL * min(body.run.size, first.run.size):
        return 0.5 < ratio < 2
    if ratio < 1:
        return _is_script(first, body, gap) or (
            chain.glyphs[-1].raised and _is_script(first, body, gap / 2)
        )
    return len(chain.glyphs) <= 4 and _is_script(body, first, gap / ratio / 1.5)


def _is_script(small: Glyph, large: Glyph, gap: float) -> bool:
    """Whether the one is a superscript or a subscript to the other."""
    ratio, rise = small.run.size / large.run.size, (large.base - small.base) / large.run.size
    near = 0.4 if ratio < 0.85 and rise > 0.27 else 0.2
    return 0.35 < ratio < _SMALLER and -0.35 < rise < 0.65 and gap < near


def _extend(chain: _Chain, piece: list[Glyph]) -> None:
    body, first = chain.body, piece[0]
    small, large = (first, body) if first.run.size < body.run.size else (body, first)
    rise = (large.base - small.base) / large.run.size
    script = small.run.size < _SMALLER * large.run.size and abs(rise) > 0.1
    if script and rise > 0.15:
        for glyph in piece if small is first else chain.glyphs[-4:]:
            glyph.raised |= glyph.run.size < _SMALLER * large.run.size
    if not (script and small is first):
        chain.body = piece[-1]
    chain.glyphs += piece
