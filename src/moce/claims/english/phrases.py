"""Finding the noun phrases of a sentence, from word order and each word's parts of speech."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from moce.claims.english import words
from moce.claims.english.classes import NAMES

_BOUNDS = ("<exactly>", "<at-least>", "<at-most>", "<more-than>", "<fewer-than>")
_SINGLE = ("a", "an", "another", "this", "that")
_JOINERS = ("and", ",")


@dataclass(frozen=True)
class Thing:
    """What a noun phrase names."""

    noun: str
    """In the singular, with the nouns that are compounded with it."""
    traits: tuple[str, ...] = ()
    determiner: str = ""
    number: int | None = None
    bound: str = ""
    """Such as `at least`, if the number comes with one."""
    plural: bool = False
    at: int = 0
    """Its place in the sentence, which tells two of a kind apart."""

    @property
    def definite(self) -> bool:
        return self.determiner in words.DEFINITE

    @property
    def name(self) -> str:
        return " ".join([*self.traits, self.noun])


Unit = Thing | str


def units(tokens: Sequence[str]) -> list[Unit]:
    """The sentence with each noun phrase as one `Thing`."""
    found: list[Unit] = []
    at = 0
    while at < len(tokens):
        thing, end = _phrase(tokens, at, found)
        if thing is None:
            found.append(tokens[at])
        elif thing.noun.split()[-1] in words.NOT_THINGS:
            found.append("-".join(tokens[at:end]))
        else:
            found.append(replace(thing, at=len(found)))
        at = end
    return found


def _phrase(tokens: Sequence[str], start: int, before: Sequence[Unit]) -> tuple[Thing | None, int]:
    """The noun phrase that begins at `start`, if one does, and where the next unit begins."""
    padded, at = [*tokens, "", ""], start
    if padded[at] in words.PEOPLE:
        return Thing("person", determiner="the" if padded[at] in ("he", "she") else "a"), at + 1
    relative = padded[at] == "that" and bool(before) and isinstance(before[-1], Thing)
    determiner = padded[at] if padded[at] in words.DETERMINERS and not relative else ""
    at += bool(determiner)
    at += padded[at] in ("other", "few")
    bound = padded[at].strip("<>").replace("-", " ") if padded[at] in _BOUNDS else ""
    at += bool(bound)
    number = words.number(padded[at])
    at += number is not None
    run = _run(padded, at)
    earlier = [unit for unit in before if isinstance(unit, Thing)]
    if earlier and determiner and run and padded[at + len(run)] in ("one", "ones"):
        return Thing(earlier[-1].noun, _traits(run), determiner), at + len(run) + 1
    marked = at > start or padded[start - 1] == "<count>"
    if not run or not (marked or _may_open(run[0], before)):
        return None, start + 1
    single = determiner in _SINGLE or number == 1
    run = run[: _length(run, padded[at + len(run)], tokens, before, at > start, single)]
    if not run:
        return None, start + 1
    first = len(run) - 1
    while first and _is_compounded(run[first - 1 :]):
        first -= 1
    head = words.singular(run[-1])
    # A lone "s" has no singular.
    noun = " ".join([*run[first:-1], head or run[-1]])
    thing = Thing(noun, _traits(run[:first]), determiner, number, bound, head != run[-1])
    return thing, at + len(run)


def _run(tokens: Sequence[str], start: int) -> list[str]:
    """The open words from `start`, with any "and" between two leading adjectives."""
    at = start
    while words.is_open(tokens[at]) or (
        tokens[at] in (*_JOINERS, "very")
        and (at > start or tokens[at] == "very")
        and all(words.may_be_adjective(w) or not words.is_open(w) for w in tokens[start:at])
        and words.may_be_adjective(tokens[at + 1])
    ):
        at += 1
    return list(tokens[start:at])


def _may_open(word: str, before: Sequence[Unit]) -> bool:
    """Whether a phrase with no determiner can begin here, or the word is a verb or predicate."""
    last = before[-1] if before else ""
    if isinstance(last, Thing) or words.is_adverb(word):
        return False
    if last in ("what", "which"):
        # "What animal" names a thing, and "what brand" a property.
        return _is_name([word])
    if last in ("who", "that", "it", "they", "you", "not") or last in words.AUXILIARIES:
        return False
    if last == "to" and words.may_be_verb(word) and word not in NAMES:
        return False
    return not words.is_participle(word) or last in ("", "with", "of") or _is_name([word])


def _length(
    run: Sequence[str],
    following: str,
    sentence: Sequence[str],
    before: Sequence[Unit],
    determined: bool,
    single: bool,
) -> int:
    """How many of some open words belong to the noun phrase. The rest are its predicate."""
    is_subject = not any(isinstance(unit, Thing) for unit in before) or before[-1] == "'s"
    if is_subject and not words.AUXILIARIES.isdisjoint(before):
        # "Does the floor look clean" has a bare verb after its subject.
        verbs = [n for n, word in enumerate(run) if n and _is_bare_verb(word)]
        run = run[: verbs[-1]] if verbs else run
    # "Is the cup red" ends in a predicate, and "is there a street light" does not.
    predicated = bool(before) and before[0] in words.COPULAS and before[1:2] != ["there"]
    verbless = words.FINITE.isdisjoint(sentence)
    end = 0
    for at, word in enumerate(run):
        after = run[at + 1] if at + 1 < len(run) else following
        if any(_is_name(run[first : at + 1]) for first in range(at)):
            end = at + 1
        elif end and words.singular(run[end - 1]) != run[end - 1] and not _is_name(run[at - 1 :]):
            break
        elif end and words.is_participle(word):
            if not (word.endswith("ed") and _is_noun(after)):
                break
        elif end and word.endswith("s") and words.may_be_verb(word) and not word.endswith("ss"):
            leads_on = after in words.PREPOSITIONS or words.is_adverb(after)
            if (
                single
                or after in words.DETERMINERS - {"that"}
                or (verbless and determined and leads_on)
            ):
                break
            end = at + 1
        elif _is_noun(word) or (end == at > 0 and not predicated and _may_end(word)):
            end = at + 1
    if end or not determined:
        return end or int(len(run) == 1 and _is_name(run) and run[0] not in words.COLOURS)
    # No word is a noun and nothing else, as in "the light" and "a tall building".
    heads = [at for at, word in enumerate(run) if words.may_be_noun(word)]
    if len(heads) > 1 and ((predicated and is_subject) or words.is_participle(run[heads[-1]])):
        keep = words.is_participle(run[heads[-1]]) and run[heads[-2]] in words.COLOURS
        heads = heads if keep else heads[:-1]
    return heads[-1] + 1 if heads else 0


def _is_name(run: Sequence[str]) -> bool:
    return " ".join([*run[:-1], words.singular(run[-1])]) in NAMES


def _is_compounded(run: Sequence[str]) -> bool:
    """Whether the first word is part of the noun, as in "living room" but not "smiling man"."""
    gerund = run[0].endswith("ing") and words.may_be_noun(run[0]) and not _is_name(run[1:])
    return _is_name(run) or _is_noun(run[0]) or gerund


def _is_noun(word: str) -> bool:
    """Whether it is a noun, and neither an adjective nor a participle."""
    other = words.may_be_adjective(word) or words.is_participle(word)
    return words.may_be_noun(word) and not other


def _may_end(word: str) -> bool:
    return words.may_be_noun(word) and word not in words.COLOURS


def _is_bare_verb(word: str) -> bool:
    plain = not (word.endswith("s") or words.is_participle(word) or words.may_be_adjective(word))
    return plain and words.may_be_verb(word)


def _traits(run: Sequence[str]) -> tuple[str, ...]:
    return tuple(word for word in run if words.is_open(word) and not words.is_adverb(word))
