"""Visuospatial cognition: finding a piece of blocks again, moved and turned."""

from collections import Counter
from collections.abc import Iterable
from functools import cache
from random import Random

from moce.cogsense.boards import COLOURS, Board, GridFigure, GridQuestion, Position
from moce.cogsense.puzzle import VISUOSPATIAL

CATEGORY = VISUOSPATIAL

Piece = tuple[Position, ...]

_BLOCKS = {1: 4, 2: 5, 3: 6}
_SIDE = {1: 3, 2: 4, 3: 4}
_TURNS = {1: "a quarter turn clockwise", 2: "a half turn", 3: "a quarter turn anticlockwise"}
_QUESTION = "Which option is the piece in image 1? It may be moved and turned, but not flipped."


def make_options(random: Random, level: int) -> list[Board]:
    colour = random.choice(tuple(COLOURS))
    while True:
        if level == 3:
            pair = random.sample(_kinds(level), 2)
            kinds = [*pair, *map(_mirrored, pair)]
        else:
            kinds = random.sample(_kinds(level), 4)
        pieces = [_turned(kind, random.randrange(4)) for kind in kinds]
        # Below the last level, counting the blocks in each row is enough to tell them apart.
        if level == 3 or len(set(map(_rows, pieces))) == len(pieces):
            return [_placed(random, piece, _SIDE[level], colour) for piece in pieces]


def make_question(random: Random, level: int, right: Board, wrong: list[Board]) -> GridQuestion:
    goal = _at_origin(figure.cell for figure in right.figures)
    turns = 0 if level == 1 else random.choice(tuple(_TURNS))
    piece = _turned(goal, -turns)
    steps = [f"From the top, the piece has rows of {_rows(piece)} blocks."]
    if turns:
        steps.append(f"After {_TURNS[turns]} it has rows of {_rows(goal)}.")
    steps.append(f"Option {{}} is that piece{', not its mirror image' * (level == 3)}.")
    given = _placed(random, piece, right.side, right.figures[0].colour)
    return GridQuestion([given], _QUESTION, steps)


@cache
def _kinds(level: int) -> list[Piece]:
    """The distinct pieces, ignoring rotation. From level 2, mirror images also count as one."""
    pieces: set[Piece] = {((0, 0),)}
    for _ in range(_BLOCKS[level] - 1):
        pieces = {
            _at_origin([*piece, cell])
            for piece in pieces
            for y, x in piece
            for cell in ((y - 1, x), (y + 1, x), (y, x - 1), (y, x + 1))
            if cell not in piece
        }
    kinds = {_kind(piece) for piece in pieces if max(map(max, piece)) < _SIDE[level]}
    if level > 1:
        kinds = {kind for kind in kinds if kind <= _kind(_mirrored(kind))}
    return sorted(kind for kind in kinds if level < 3 or kind != _kind(_mirrored(kind)))


def _kind(piece: Piece) -> Piece:
    return min(_turned(piece, turns) for turns in range(4))


def _at_origin(blocks: Iterable[Position]) -> Piece:
    blocks = sorted(blocks)
    top, left = (min(values) for values in zip(*blocks, strict=True))
    return tuple((y - top, x - left) for y, x in blocks)


def _turned(piece: Piece, quarters: int) -> Piece:
    """The piece after this many clockwise quarter turns."""
    for _ in range(quarters % 4):
        piece = _at_origin((x, -y) for y, x in piece)
    return piece


def _mirrored(piece: Piece) -> Piece:
    return _at_origin((y, -x) for y, x in piece)


def _rows(piece: Piece) -> str:
    """The number of blocks in each row, as in "1, 3 and 1"."""
    *first, last = map(str, Counter(y for y, _ in piece).values())
    return f"{', '.join(first)} and {last}" if first else last


def _placed(random: Random, piece: Piece, side: int, colour: str) -> Board:
    top, left = (random.randrange(side - max(values)) for values in zip(*piece, strict=True))
    blocks = (GridFigure((top + y, left + x), colour, "square") for y, x in piece)
    return Board.of(side, blocks)._replace(aligned=True)
