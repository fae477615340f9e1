"""Words as a search compares them, and what a set of texts holds of them."""

import re
import tomllib
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from importlib.resources import files

from moce.evidence.dates import full_year
from moce.reasoning.language.words import FUNCTION_WORDS, root

VOCABULARY = tomllib.loads((files(__package__) / "vocabulary.toml").read_text("utf-8"))

_WORD = re.compile(r"\d+(?:[.,]\d+)*|[qh][1-4]\b|[a-z]{1,3}&[a-z]\b|[^\W\d_]+")
_FISCAL_YEAR = re.compile(r"\bfy ?['\u2019]?(\d\d|\d{4})\b")
_ACCENTS = re.compile("[\u0300-\u036f\xad\x02\ufffe]")
"""Also the marks with which a text layer joins a word that is broken over two lines."""
_BRACKETED = re.compile(r"\((?:the )?[\"\u201c]?([A-Z][A-Za-z&]{0,6}[A-Z])s?[\"\u201d]?\)")
_CAPITALS = re.compile(r"\b[A-Z][A-Z&]{1,5}[A-Z]\b")
_LETTERED = re.compile(r"[^\W\d_](?:[&'-]?[^\W\d_])+")
_OPENING = 3
"""Words of one family agree in so many first letters, so only such words are stemmed."""
_LABEL_WORDS = 9
_FUNCTION_SHARE = 0.4


def words_in(text: str) -> list[str]:
    """In lower case and without accents. "R&D" is one word, and "FY21" is 2021."""
    text = text.casefold()
    if not text.isascii() or "\x02" in text:
        text = _ACCENTS.sub("", unicodedata.normalize("NFKD", text))
    if "fy" in text:
        text = _FISCAL_YEAR.sub(lambda m: m[1] if m[1][2:] else str(full_year(int(m[1]))), text)
    return _WORD.findall(text)


def languages_of(counts: Counter[str]) -> list[str]:
    """Those whose function words are commonest among some words. English if there are none."""
    found = {name: sum(counts[word] for word in own) for name, own in FUNCTION_WORDS.items()}
    most = max(found.values())
    return [name for name, n in found.items() if n > _FUNCTION_SHARE * most] or ["english"]


def function_words(languages: Sequence[str]) -> set[str]:
    return set().union(*(FUNCTION_WORDS[name] for name in languages))


def initials(words: Sequence[str]) -> str:
    return "".join(word[0] for word in words)


class Corpus:
    """The words of some texts, such as the pages of a file or of a folder."""

    def __init__(self, texts: Sequence[str]) -> None:
        self.texts = texts
        self.counts = [Counter(words_in(text)) for text in texts]
        self.lengths = [counts.total() for counts in self.counts]
        self.holding: dict[str, list[int]] = defaultdict(list)
        """The texts that have each word."""
        totals = Counter[str]()
        for number, counts in enumerate(self.counts):
            totals.update(counts)
            for word in counts:
                self.holding[word].append(number)
        self.holding = dict(self.holding)
        self.languages = languages_of(totals)
        self.function_words = function_words(self.languages)
        self._by_opening: dict[str, list[str]] = defaultdict(list)
        for word in self.holding:
            self._by_opening[word[:_OPENING]].append(word)

    def opening_like(self, word: str) -> Sequence[str]:
        return self._by_opening.get(word[:_OPENING], ())

    def family(self, word: str) -> list[str]:
        """The words here that have its stem."""
        return [
            other
            for other in self.opening_like(word)
            if any(root(word, name) == root(other, name) for name in self.languages)
        ]

    def content(self, text: str) -> list[str]:
        return [word for word in words_in(text) if word not in self.function_words]

    @cached_property
    def labels(self) -> dict[str, list[int]]:
        """Each short row, such as a heading, without its figures. And the texts that have it."""
        found: dict[str, list[int]] = {}
        for number, text in enumerate(self.texts):
            for row in text.splitlines():
                words = _LETTERED.findall(row)
                # The last line of a paragraph is short too, but starts within a sentence.
                if 0 < len(words) <= _LABEL_WORDS and not words[0].islower():
                    found.setdefault(" ".join(words).lower(), []).append(number)
        return found

    @cached_property
    def capitals(self) -> set[str]:
        """The words that are only ever printed in capitals, and so may be abbreviations."""
        whole = "\n".join(self.texts)
        usual = set(re.findall(r"\b[A-Z]?[a-z]{2,6}\b", whole))
        found = {word.lower() for word in _CAPITALS.findall(whole)}
        return {word for word in found if word not in usual and word.title() not in usual}

    @cached_property
    def abbreviations(self) -> dict[str, list[str]]:
        """The content words that each stands for. A text's own definition comes first."""
        known = {short: self.content(text) for short, text in VOCABULARY["abbreviations"].items()}
        return known | dict(self._defined())

    def _defined(self) -> Iterator[tuple[str, list[str]]]:
        """As in "research and development (R&D)": the last words whose initials spell it."""
        for text in self.texts:
            for found in _BRACKETED.finditer(text):
                short = found[1].lower()
                letters = short.replace("&", "")
                before = text[max(found.start() - 120, 0) : found.start()]
                for words in (self.content(before), words_in(before)):
                    if initials(run := words[-len(letters) :]) == letters:
                        yield short, [word for word in run if word not in self.function_words]
                        break
