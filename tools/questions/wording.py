"""Templates put into words. data/en.toml explains their notation."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from random import Random

from babel.numbers import format_decimal

from questions.names import Name, load

CHOICE = re.compile(r"\[([^\[\]]*)\]")
SHARED = re.compile(r"<(\w+)>")
SLOT = re.compile(r"\{(\w+)\}")


@dataclass(frozen=True)
class Phrase:
    template: str
    slots: Mapping[str, "Slot"] = field(default_factory=dict)


Slot = str | int | Decimal | Name | Phrase | list[Name]


def write_number(number: Decimal, language: str, grouped: bool = True) -> str:
    """The number in a language's notation, with the decimal places that it has."""
    places = max(0, -int(number.as_tuple().exponent))
    pattern = ("#,##0" if grouped else "0") + ("." + "0" * places if places else "")
    return format_decimal(number, pattern, language).replace("\u202f", " ")


@dataclass
class Writer:
    """Writes in one language, and remembers which names it has mentioned."""

    rng: Random
    language: str
    tags: str = ""
    exact: bool = False
    replaced: dict[Name, Slot] = field(default_factory=dict)
    mentioned: set[Name] = field(default_factory=set)

    def wording(self, category: str) -> str:
        """One of the category's templates that suits the tags."""
        lines = load(self.language)["questions"][category].splitlines()
        tagged = [line.split(": ", 1) if line[1:3] == ": " else ("", line) for line in lines]
        return str(self.rng.choice([text for tag, text in tagged if tag in self.tags]))

    def write(self, slot: Slot) -> str:
        match slot:
            case Phrase(template, slots):
                text = SLOT.sub(lambda found: self.write(slots[found[1]]), self._choose(template))
                return re.sub(r" (?=[,.?]( |$))", "", " ".join(text.split()))
            case Name():
                return self._name(slot)
            case Decimal():
                return write_number(slot, self.language, self.exact or self.rng.random() < 0.5)
            case list():
                *rest, last = map(self.write, slot)
                return f"{', '.join(rest)} {self._choose('<and>')} {last}" if rest else last
        return str(slot)

    def _choose(self, template: str) -> str:
        phrases = load(self.language)["phrases"]
        while True:
            template, count = CHOICE.subn(self._pick, template)
            if not count:
                template, count = SHARED.subn(lambda found: f"[{phrases[found[1]]}]", template)
            if not count:
                return template

    def _pick(self, found: re.Match[str]) -> str:
        options = [
            option for option in found[1].split("|") if option[:1] not in {"+", "-"} - {*self.tags}
        ]
        return self.rng.choice(options).lstrip("+-")

    def _name(self, name: Name) -> str:
        self.mentioned.add(name)
        if name in self.replaced:
            other = self.replaced.pop(name)
            text = self.write(other)
            self.replaced[name] = other
            return text
        ways = name.ways(self.language)
        text = ways[0] if self.exact or self.rng.random() < 0.5 else self.rng.choice(ways)
        if not self.exact and self.rng.random() < 0.6:
            text = re.sub(r" \(.*?\)|, net\w*$", "", text)
        common = not name.proper and self.language != "de" and text[1:2].islower()
        if common and (self.exact or self.rng.random() < 0.7):
            return text[0].lower() + text[1:]
        return text

    def sentence(self, phrase: Phrase) -> str:
        """The phrase with its language's contractions and a capital at its start."""
        text = self.write(phrase)
        for pattern, replacement in load(self.language).get("contractions", []):
            text = re.sub(pattern, replacement, text)
        start = int(text.startswith("¿"))
        return text[:start] + text[start].upper() + text[start + 1 :]

    def roughen(self, question: str) -> str:
        """The question as someone might type it: with a preamble, a request, or a slip."""
        rng = self.rng
        if rng.random() < 0.12:
            preamble = self.sentence(Phrase("<preamble>"))
            if preamble.endswith(","):
                question = question[0].lower() + question[1:]
            question = f"{preamble} {question}"
        if rng.random() < 0.07:
            question = self.append(question, "<closing>")
        if rng.random() < 0.04 and (words := re.findall(r"\b[a-z]{6,}\b", question)):
            word = rng.choice(words)
            at = rng.randrange(2, len(word) - 2)
            slip = rng.choice([word[at + 1], word[at + 1] + word[at]])
            question = question.replace(word, word[:at] + slip + word[at + 2 :], 1)
        if rng.random() < 0.12:
            question = question.lower()
        if rng.random() < 0.12:
            question = question.rstrip("?.").replace("¿", "")
        return question

    def append(self, question: str, template: str) -> str:
        stop = "" if question.endswith(("?", ".", ")")) else "."
        return f"{question}{stop} {self.sentence(Phrase(template))}"
