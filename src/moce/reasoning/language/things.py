"""The things that a question names, for a detector that can be prompted with any."""

from collections.abc import Sequence

from moce.evidence.colours import NAMES as COLOURS
from moce.reasoning import vocabulary
from moce.reasoning.language import lexicon, nouns
from moce.reasoning.language.question import Question
from moce.reasoning.language.words import Word, stem, word_set

_MOST = 8
_OPENERS = (lexicon.DETERMINERS - {"this", "that"}) | word_set("objects", "before_noun")
_BREAKS = (
    lexicon.FILLER
    | nouns.SEEING
    | frozenset(COLOURS)
    | frozenset(lexicon.CARDINALS)
    | word_set("objects", "after_noun")
)
_NO_SINGULAR = vocabulary.load("objects.en")["no_singular"]


def things(question: Question) -> tuple[str, ...]:
    """Each run of content words after an article or the like, in the singular."""
    runs: list[list[Word]] = []
    expected = inside = False
    for word in question.words:
        ends = word.stem in _BREAKS or word.number is not None
        # In "a person riding" the noun is over, unlike in "a building" or "a dining table".
        if ends or (inside and word.stem.endswith("ing")):
            expected = word.stem in _OPENERS or (expected and word.stem in COLOURS)
            inside = False
        elif inside:
            runs[-1].append(word)
        elif expected:
            runs.append([word])
            expected, inside = False, True
    return tuple(dict.fromkeys(_singular(question, run) for run in runs))[:_MOST]


def _singular(question: Question, run: Sequence[Word]) -> str:
    *modifiers, head = run
    typed = _spelt(head)
    keep = typed in _NO_SINGULAR or not question.embedder.knows(head.stem)
    return " ".join([*map(_spelt, modifiers), typed if keep else head.stem])


def _spelt(word: Word) -> str:
    """As typed, unless a typing error was mended."""
    return word.text.lower() if stem(word.text) == word.stem else word.stem
