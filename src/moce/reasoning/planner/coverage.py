"""Whether a plan answers the whole question, and whether each of its names is the thing itself."""

from collections.abc import Iterator, Sequence

import numpy as np
from rapidfuzz import fuzz, process

from moce.evidence.dates import DATE, is_year, unaccented
from moce.evidence.values import read_amount
from moce.reasoning.language.identify import clearly_not, likeliest
from moce.reasoning.language.quantities import Form, is_measure, scale_word, unit_word
from moce.reasoning.language.words import FUNCTION_WORDS, LANGUAGES, NEGATIONS, THAN, Word, root
from moce.reasoning.operators.declare import NAMED
from moce.reasoning.operators.operands import Column, Datum, Rows
from moce.reasoning.planner.explain import cells_read
from moce.reasoning.planner.leaves import BOX
from moce.reasoning.planner.links import MATCHES, normalised
from moce.reasoning.planner.nodes import Node
from moce.reasoning.planner.search import Search
from moce.reasoning.planner.wording import converted
from moce.reasoning.weights import shipped

_NAMING = ("label", "section", "value", "word", "header", "outer header", "key")
_FUNCTION_WORDS = frozenset[str]().union(*FUNCTION_WORDS.values())
_SAME, _ALIKE = 0.8, 0.3
"""The strength of a link to the same word, and of one that may have guided a plan."""
_SPELT_ALIKE = 0.75
_TRANSLATED = 0.85
"""The cosine of a word with its translation. A wider or a narrower word reaches about 0.8."""


def unmet_words(search: Search, plan: Node, form: Form) -> list[int]:
    """The positions of the words that the plan neither links nor is known to account for.

    The ranker guesses this too. But a word that moce has never seen left out may set a condition.
    """
    words, steps = search.links.question, {step.step for step in plan.walk()}
    linked = search.links.strength[_places(search, plan)].max(0, initial=0) > _ALIKE
    met = {*form.rounding, *(form.converting if converted(plan.value, form) else ())}
    text = normalised(search.text)
    for date in DATE.finditer(text):
        # A column of 2019 is that of "31 December 2019".
        own = [at for at, word in enumerate(words) if date.start() <= word.start < date.end()]
        met.update(own if any(linked[at] and is_year(words[at].number) for at in own) else ())

    def accounted(word: Word) -> bool:
        if scale_word(word.text) or is_measure(word.text):
            return _prints(plan, word.text)
        return _idle(word, steps)

    unmet = (at for at, w in enumerate(words) if not (linked[at] or at in met or accounted(w)))
    return sorted({*unmet, *_skipped_conditions(search, plan)})


def _skipped_conditions(search: Search, plan: Node) -> list[int]:
    """The words that name some rows of the plan's table, and that it has only in the title."""
    links, views = search.links, {step.view for step in plan.walk()}
    offered = (node for node in search.nodes if node.step in NAMED and node.view in views)
    spelt_out = [
        place
        for node in offered
        for place in _places(search, node, ("label", "value"))
        if links.word_matched[links.starts[place] : links.starts[place + 1]].min(initial=1) > _SAME
    ]
    choosing, titled, used = (
        links.strength[places].max(0, initial=0) > _SAME
        for places in (spelt_out, _places(search, plan, ["title"]), _places(search, plan, _NAMING))
    )
    return np.flatnonzero(choosing & titled & ~used).tolist()


def _idle(word: Word, steps: set[str]) -> bool:
    """Whether it is grammar, or only asks for one of these steps."""
    if unaccented(word.text.lower()) in _FUNCTION_WORDS and not word.text[1:].isupper():
        return True
    wanted = shipped().lexicon.get(word.text.lower().removesuffix("'s"), ["unknown"])
    return not wanted or not steps.isdisjoint(wanted)


def is_named(search: Search, plan: Node) -> bool:
    """Whether a word of the question, other than grammar, is in one of the plan's names."""
    linked = search.links.strength[_places(search, plan, _NAMING)].max(0, initial=0) > _SAME
    words = (word for word, has in zip(search.links.question, linked, strict=True) if has)
    return any(word.text.lower() not in _FUNCTION_WORDS for word in words)


def picks_unnamed(search: Search, plan: Node) -> bool:
    """Whether it takes some rows, or one series of several, that the question does not name."""

    def is_choice(step: Node) -> bool:
        if isinstance(value := step.value, Rows):
            return len(value.at) < len(value.view.paths)
        if isinstance(value, Column) and not value.naming:
            return sum(not column.naming for column in value.view.columns) > 1
        return False

    def named(step: Node) -> bool:
        places = _places(search, step, (*_NAMING, "colour"))
        return bool(search.links.strength[places].max(initial=0) > _SAME)

    return any(step.leaf and is_choice(step) and not named(step) for step in plan.walk())


def hedges(search: Search, plan: Node) -> Iterator[str]:
    """What a sentence says around a value, and the question does not. It may change the sense."""
    links = search.links
    for leaf in (step.leaf for step in plan.walk() if step.leaf and step.leaf.kind == "quoted"):
        for name in (name for name in leaf.names if name.role in ("before", "after", "sentence")):
            place = links.places[name.text]
            matched = links.word_matched[links.starts[place] : links.starts[place + 1]]
            left = [w for w, m in zip(links.words[place], matched, strict=True) if m < _SAME]
            plain = {unaccented(w.text.lower()): w for w in left if w.text.isalpha()}
            content = [w for w in plain if w not in _FUNCTION_WORDS and scale_word(w) is None]
            if name.role == "sentence":
                content = [word for word in plain if word in NEGATIONS]
            elif name.role == "after":
                content = [word for word in content if not _idle(plain[word], set())]
            if len(content) > (name.role == "after"):
                yield f'the sentence also says "{" ".join(content)}"'


def other_keys(search: Search, plan: Node) -> Iterator[str]:
    """An entry's key may say more than the question, or stand on the page more than once."""
    links = search.links
    for step in (step for step in plan.walk() if step.step == "entry"):
        assert step.leaf is not None
        for name in (name for name in step.leaf.names if name.role in ("key", "heading")):
            place = links.places[name.text]
            matched = links.word_matched[links.starts[place] : links.starts[place + 1]]
            left = (w for w, m in zip(links.words[place], matched, strict=True) if m < _ALIKE)
            named = name.role == "key" or matched.max() > _SAME
            if named and any(word.text.isalpha() and not _idle(word, set()) for word in left):
                yield f'"{name.text.strip(" :")}" may not be what was asked for'
        assert isinstance(step.value, Datum)
        for other in (node for node in search.nodes if node.step == "entry"):
            assert other.leaf is not None and isinstance(other.value, Datum)
            # On another page it is a rival like any other.
            elsewhere = (
                other.leaf.scene == step.leaf.scene
                and other.value.records[-1] is not step.value.records[-1]
            )
            twin = other.leaf.names[0] == step.leaf.names[0] and other.value.text != step.value.text
            if elsewhere and twin and other.cover.sum() > step.cover.sum() - _ALIKE / 2:
                yield f'"{step.leaf.names[0].text}" is printed more than once'


def named_headings(search: Search, plan: Node) -> list[str]:
    """The headings of the plan's entries that share a word with the question."""
    links, texts = search.links, list(search.links.places)
    entries = (step for step in plan.walk() if step.step == "entry")
    places = (place for step in entries for place in _places(search, step, ["heading"]))
    return [texts[place] for place in places if links.strength[place].max() > _ALIKE]


def longer_names(search: Search, plan: Node) -> Iterator[str]:
    """Labels of which the question gives only a part, as "Sudan" is of "South Sudan"."""
    links, texts = search.links, list(search.links.places)
    for place in dict.fromkeys(_places(search, plan, ("label", "value"))):
        matched = links.word_matched[links.starts[place] : links.starts[place + 1]]
        # What a label adds in brackets is a unit or a note.
        end = (normalised(texts[place]) + "(").index("(", 1)
        words = zip(links.words[place], matched, strict=True)
        left = (word for word, m in words if m < _ALIKE and word.start < end)
        if matched.max(initial=0) > _SAME and any(
            word.text.isalpha() and word.text.istitle() and not _idle(word, set()) for word in left
        ):
            yield f'"{texts[place]}" may not be what was asked for'


def misfits(search: Search, closed: bool) -> list[bool]:
    """For each answer, whether the question's form rules it out. A `closed` one wants yes or no."""
    words = search.links.question
    than = next((at for at, word in enumerate(words) if word.text.lower() in THAN), None)

    def misfit(plan: Node) -> bool:
        said = plan.value.text.lower() if isinstance(plan.value, Datum) else ""
        if said not in ("yes", "no"):
            return closed
        if plan.step in ("greater", "less") and than is not None:
            # What is compared stands before "than", and what it is compared with after it.
            a, b = (one.cover for one in plan.arguments)
            return bool((b - a)[than:].clip(0).sum() <= (a - b)[than:].clip(0).sum())
        return not closed and plan.leaf is not None and plan.leaf.words.startswith(BOX)

    return list(map(misfit, search.answers))


def _prints(plan: Node, word: str) -> bool:
    """Whether the plan's own values are in the scale or the unit that a word names."""
    data = (
        one
        for step in plan.walk()
        for one in (step.value, *cells_read(step))
        if isinstance(one, Datum)
    )
    stated = ((one, read_amount(one.text)) for one in data if one.records)
    return any(
        scale_word(word) in (one.scale or -1, amount.scale if amount and amount.scale else -1)
        or (unit_word(word) and unit_word(word) == unit_word(one.unit))
        for one, amount in stated
    )


def _places(search: Search, plan: Node, roles: Sequence[str] | None = None) -> list[int]:
    names = (name for step in plan.walk() if step.leaf for name in step.leaf.names)
    wanted = (name for name in names if (name.role in roles if roles else name.role != "sample"))
    return [search.links.places[name.text] for name in wanted]


def near_names(search: Search, plan: Node) -> Iterator[str]:
    """Names that a word of the question only resembles, as "Nigeria" does "Niger"."""
    links, texts, names = search.links, list(search.links.places), _places(search, plan, _NAMING)
    same, short, *_ = np.moveaxis(links.matches[_places(search, plan)], -1, 0).max(1, initial=0)
    steps, words = {step.step for step in plan.walk()}, enumerate(links.question)
    loose = [at for at, word in words if not (same[at] or short[at] or _idle(word, steps))]
    for place in dict.fromkeys([*names, *_places(search, plan, ["title"])]):
        matched = links.word_matched[links.starts[place] : links.starts[place + 1]]
        left = [w for w, m in zip(links.words[place], matched, strict=True) if _ALIKE < m < 0.85]
        for at in (at for at in loose if left and links.strength[place, at] > _ALIKE):
            word, by = links.question[at], dict(zip(MATCHES, links.matches[place, at], strict=True))
            # A title has many words, and some are bound to be of like meaning.
            if place not in names and by["spelling"] < _SPELT_ALIKE:
                continue
            # A name is not inflected, or "Nigeria" would be a form of "Niger".
            named = at > 0 and word.text.istitle() and not search.text.istitle()
            roots = (
                (root(word.stem, n), root(o.stem, n)) for o in left for n in LANGUAGES.values()
            )
            inflected = any(a == b for a, b in roots) and (
                not named or likeliest(search.text) == "de"
            )
            if not inflected and not (by["meaning"] > _TRANSLATED and in_other_language(search)):
                alike = process.extractOne(word.text, [one.text for one in left], scorer=fuzz.ratio)
                yield texts[place] if place in names or not alike else alike[0]


def in_other_language(search: Search) -> bool:
    """Whether the page is clearly in another language than the question."""
    links = search.links
    texts = list(links.places)
    printed = [texts[at] for at in search.printed if texts[at][:1].isalpha()]
    return clearly_not(likeliest(search.text), " ".join(printed))
