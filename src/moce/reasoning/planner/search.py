"""The enumerator. Each operator is tried on the values so far that cover most of the question."""

from collections.abc import Iterator, Sequence
from typing import get_type_hints

import numpy as np

from moce.evidence.scene import Scene
from moce.reasoning.language.quantities import givens
from moce.reasoning.language.words import FUNCTION_WORDS
from moce.reasoning.operators import OPERATORS
from moce.reasoning.operators.declare import (
    GIVEN,
    NAMED,
    NAMES,
    UNNAMED_ROW,
    VALUES,
    Kinds,
    Operator,
    Signature,
)
from moce.reasoning.operators.operands import Column, Datum, Rows
from moce.reasoning.planner.leaves import (
    Leaf,
    Name,
    chosen_rows,
    sources_of,
)
from moce.reasoning.planner.links import Array, Links, words_of
from moce.reasoning.planner.nodes import Combinations, Node, Pool, best_first, pool_of
from moce.schema.backend import Embedder

LEAF_BEAMS = {
    **{"all rows": 8, "row": 20, "row across": 10, "group": 12, "measure": 24, "text column": 16},
    **{"entry": 14, "quoted": 18, "given": 6},
}
_TABLES = 4
_CONSIDERED = 800
"""Of a table's leaves, the best that are looked at."""
_TRIES = 5
"""For each plan that is kept."""
_HINTED, _NAMED = 0.35, 0.55
"""The strength of a link from which a row may be looked up, and may serve as a condition."""
_ROLE_WEIGHTS = {"title": 0.3, "sample": 0, "own header": 0.5, "sentence": 0.6, "heading": 0.6}


class Search:
    """All the plans that are worth ranking, for one question and some scenes."""

    def __init__(self, text: str, scenes: Sequence[Scene], embedder: Embedder) -> None:
        self.text, words = text, words_of(text)
        self.nodes: list[Node] = []
        self._by_kind: dict[str, list[Node]] = {}
        self._pools: dict[tuple[Kinds, int], Pool] = {}
        self._orders: dict[tuple[object, ...], Combinations] = {}
        self.answers: list[Node] = []
        """The nodes whose values are answers."""
        self.sources = sources_of(scenes)
        if not self.sources:
            return
        numbers = [
            Leaf("given", Datum(g.text, g.number, scale=g.scale), g.text, (Name("given", g.text),))
            for g in dict.fromkeys(givens(words))
        ]
        names = [name for _, leaves in self.sources for leaf in leaves for name in leaf.names]
        names.sort(key=lambda name: name.role in ("value", "sentence", "before", "after"))
        texts = [*(word.text for word in words), *(leaf.words for leaf in numbers)]
        self.links = Links(words, list(dict.fromkeys([*texts, *(n.text for n in names)])), embedder)
        self.printed = sorted({self.links.places[name.text] for name in names})
        """The names in `links` that the page has. The others are the question's own words."""
        self._start(numbers)
        for operator in OPERATORS.values():
            for signature in operator.signatures:
                self._extend(operator, signature)

    def _covers(self, leaves: Sequence[Leaf]) -> Array:
        names = [name for leaf in leaves for name in leaf.names or [Name("sample", "")]]
        weights = np.array([_ROLE_WEIGHTS.get(name.role, 1) for name in names], np.float32)
        covers = self.links.cover[[self.links.places.get(name.text, 0) for name in names]]
        starts = np.cumsum([0, *(len(leaf.names) or 1 for leaf in leaves[:-1])])
        return np.maximum.reduceat(covers * weights[:, None], starts)

    def _start(self, numbers: Sequence[Leaf]) -> None:
        """Keeps the leaves of each kind that the question comes closest to naming."""
        covers = [self._covers(leaves) for _, leaves in self.sources]
        fits = [
            float(cover.max(0).sum()) * (1 + scene.relevance) / 2
            for cover, (scene, _) in zip(covers, self.sources, strict=True)
        ]
        tables = [
            n
            for n, (_, leaves) in enumerate(self.sources)
            if not isinstance(leaves[0].value, Datum)
        ]
        dropped = sorted(tables, key=lambda n: -fits[n])[_TABLES:]
        offers = [
            (0.0, leaf, cover, 0.0, True)
            for leaf, cover in zip(numbers, self._covers(numbers) if numbers else (), strict=True)
        ]
        for n, (scene, leaves) in enumerate(self.sources):
            if n in dropped:
                continue
            found, cover = leaves, covers[n]
            if further := list(self._by_word(leaves)):
                found, cover = leaves + further, np.vstack([cover, self._covers(further)])
            bias = 0.4 * (fits[n] - max(fits))
            sums, distinct = cover.sum(1) + bias, self._distinctness(found)
            for at in np.argsort(-sums, kind="stable")[:_CONSIDERED].tolist():
                leaf = found[at]
                if leaf.by is None or (sums[at] > bias + 0.2 and distinct[at] > _HINTED):
                    priority, leaf = sums[at] + _standing(leaf), leaf._replace(scene=scene.index)
                    offers.append((priority, leaf, cover[at], bias, distinct[at] > _NAMED))
        kept = dict.fromkeys(LEAF_BEAMS, 0)
        for _, leaf, cover, bias, is_named in sorted(offers, key=lambda offer: -offer[0]):
            kept[leaf.kind] += 1
            if kept[leaf.kind] <= LEAF_BEAMS[leaf.kind]:
                node = Node(None, (), leaf.value, cover, bias + _standing(leaf) / 2, leaf)
                self._add(node, *_kinds(leaf, is_named))

    def _distinctness(self, leaves: Sequence[Leaf]) -> list[float]:
        """For each choice of rows, how well the question tells it from the others of its kind.

        A word that all of them have, such as a unit, names none. Other leaves need no name.
        """
        found = [float(leaf.kind not in NAMED) for leaf in leaves]
        alike: dict[object, list[tuple[int, int]]] = {}
        for at, leaf in enumerate(leaves):
            if isinstance(leaf.value, Rows) and leaf.kind in NAMED:
                for name in (name for name in leaf.names if name.role != "own header"):
                    key = (leaf.value.view, leaf.by, leaf.kind, name.role)
                    alike.setdefault(key, []).append((at, self.links.places[name.text]))
        for some in alike.values():
            strength = self.links.strength[[place for _, place in some]]
            shared = strength.min(0) if len(some) > 1 else 0
            for (at, _), own in zip(some, (strength - shared).max(1).tolist(), strict=True):
                found[at] = max(found[at], own)
        return found

    def _by_word(self, leaves: Sequence[Leaf]) -> Iterator[Leaf]:
        """The rows whose cells in some column differ, but share a word of the question."""
        links, asked = self.links, {word.text.lower() for word in self.links.question}
        grammar = max((own & asked for own in FUNCTION_WORDS.values()), key=len)
        content = np.array([word.text.lower() not in grammar for word in links.question])
        for column in (leaf.value for leaf in leaves if isinstance(leaf.value, Column)):
            if column.view.across and not column.naming:
                continue
            known = [
                (row, links.places[c.text])
                for row, c in enumerate(column.cells)
                if c and c.text in links.places
            ]
            strength, seen = links.strength[[name for _, name in known]] > _NAMED, set()
            for at in np.flatnonzero((strength.sum(0) > 1) & content).tolist():
                having = [known[n] for n in np.flatnonzero(strength[:, at]).tolist()]
                rows, word = tuple(row for row, _ in having), links.question[at]
                varied = len({name for _, name in having}) > 1 and len(rows) < len(column.cells)
                if varied and rows not in seen and words_of(word.text):
                    seen.add(rows)
                    yield chosen_rows(column.view, Name("word", word.text), column, rows)

    def _add(self, node: Node, *kinds: str) -> None:
        self.nodes.append(node)
        if kinds != GIVEN and not isinstance(node.value, Rows | Column):
            self.answers.append(node)
        if not isinstance(node.value, Datum) or node.value.number is not None:
            for kind in kinds:
                self._by_kind.setdefault(kind, []).append(node)

    def apply(self, operator: Operator, arguments: Sequence[Node]) -> Node | None:
        """One more plan, if its arguments are of the operator's types and it has a value."""
        types = get_type_hints(operator.run)
        wanted = [kind for name, kind in types.items() if name != "return"]
        values = [argument.value for argument in arguments]
        if [type(value) for value in values] != wanted or len(
            {a.view for a in arguments} - {None}
        ) > 1:
            return None
        if any(isinstance(value, Rows) and not value.at for value in values):
            return None
        cover = np.max([argument.cover for argument in arguments], axis=0)
        return self._run(operator, tuple(arguments), cover, 0)

    def _run(
        self, operator: Operator, arguments: tuple[Node, ...], cover: Array, bias: float
    ) -> Node | None:
        value = operator.value_of([argument.value for argument in arguments])
        if value is not None:
            self._add(Node(operator, arguments, value, cover, bias), operator.gives)
        return None if value is None else self.nodes[-1]

    def _pool(self, kinds: Kinds) -> Pool:
        nodes = [node for kind in kinds for node in self._by_kind.get(kind, ())]
        if (kinds, len(nodes)) not in self._pools:
            self._pools[kinds, len(nodes)] = pool_of(nodes)
        return self._pools[kinds, len(nodes)]

    def _extend(self, operator: Operator, signature: Signature) -> None:
        if any(self._by_kind.keys().isdisjoint(kinds) for kinds in signature.takes):
            return
        pools = [self._pool(kinds) for kinds in signature.takes]
        symmetric = operator.symmetric and signature.takes[-1] == signature.takes[-2]
        key = (symmetric, *map(id, pools))
        if key not in self._orders:
            self._orders[key] = best_first(pools, symmetric)
        room = signature.beam
        for arguments, cover, bias in self._orders[key].first(_TRIES * room + 20):
            if self._run(operator, arguments, cover, bias) and not (room := room - 1):
                break


def _kinds(leaf: Leaf, named: bool) -> Kinds:
    """What a leaf may stand for in an operator's signature."""
    if isinstance(leaf.value, Column):
        return (leaf.kind, *(NAMES if leaf.value.naming else VALUES))
    if not named:
        return UNNAMED_ROW if leaf.kind == "row" else ()
    return ("quoted" if leaf.kind == "entry" else leaf.kind,)


def _standing(leaf: Leaf) -> float:
    """Among leaves that the question does not name, totals, names and sure readings come first."""
    naming = isinstance(leaf.value, Column) and leaf.value.naming
    total = isinstance(leaf.value, Rows) and leaf.value.at[0] in leaf.value.view.totals
    return 0.2 * total + 0.7 * naming + 0.5 * (leaf.sureness - 1)
