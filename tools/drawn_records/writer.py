"""One document's language and habits: how it words a key, and writes amounts, dates and names."""

import datetime
import re
import string
from collections import Counter
from collections.abc import Sequence
from decimal import ROUND_HALF_UP, Decimal
from functools import cache
from random import Random
from typing import TypeVar

from babel import Locale
from babel.dates import format_date
from faker import Faker

from drawn_records.sheet import Block, bare, grid, lines, mark
from moce.records.vocabulary import lexicon, vocabularies

T = TypeVar("T")
_PLACES = {
    # A locale, with its share of the documents, its currency's signs and its tax rates.
    "en_US": (20, ["$", "$", "USD"], [5, 6.25, 7, 7.75, 8.25, 8.875, 10]),
    "en_GB": (9, ["£", "GBP", "€"], [20, 5, 0]),
    "en_AU": (4, ["$", "AUD"], [10]),
    "en_CA": (3, ["$", "CAD"], [5, 13, 9.975]),
    "en_IN": (8, ["₹", "Rs.", "INR", "RM", "AED", "R"], [9, 18, 6, 5, 15]),
    "id_ID": (4, ["Rp", "Rp."], [10, 11]),
    "de_DE": (13, ["€", "EUR"], [19, 7, 16]),
    "de_CH": (3, ["CHF", "Fr."], [7.7, 8.1, 2.5]),
    "fr_FR": (10, ["€", "EUR"], [20, 10, 5.5]),
    "es_ES": (7, ["€", "EUR"], [21, 10, 4]),
    "it_IT": (7, ["€", "EUR"], [22, 10, 4]),
    "nl_NL": (7, ["€", "EUR"], [21, 9, 6]),
    "pl_PL": (2, ["zł", "PLN"], [23, 8]),
    "cs_CZ": (2, ["Kč", "CZK"], [21, 15]),
    "pt_BR": (2, ["R$", "€"], [23, 18]),
}
_CODES = [
    "#####",
    "######",
    "####",
    "###",
    "##",
    "#",
    "########",
    "##########",
    "00####",
    "20##-###",
]
_CODES += ["???-####", "??######", "?#######", "20##/####", "??-20##-####", "??##/20##/#####"]
_CODES += [
    "???-###",
    "########-####",
    "??####?#-000#",
    "###-#######-#######",
    "??/###/##",
    "?? ####",
]


@cache
def _faker(place: str) -> Faker:
    return Faker(place, use_weighting=False)


@cache
def _words(language: str) -> dict[str, list[str]]:
    """By concept, the words that stand for it alone."""
    words = vocabularies()[language]["printed"]
    counts = Counter(word for listed in words.values() for word in listed)
    return {name: [w for w in listed if counts[w] == 1] or listed for name, listed in words.items()}


class Writer:
    def __init__(self, chance: Random, till: bool) -> None:
        self.chance = chance
        (self.place,) = chance.choices(list(_PLACES), [entry[0] for entry in _PLACES.values()])
        _, signs, rates = _PLACES[self.place]
        self.fake = _faker(self.place)
        self.fake.seed_instance(chance.getrandbits(32))
        own = self.place[:2]
        self.language = own if own in vocabularies() and self.odds(0.93) else "en"
        foreign = own not in (*vocabularies(), "id")
        self._unknown = self.pick([0.3, 0.6, 1]) if foreign else self.pick([0, 0.02, 0.05, 0.12])
        self.sign, self.rates = self.pick(signs), [Decimal(str(rate)) for rate in rates]
        self.whole = own == "id" or self.odds(0.04)
        """Whether amounts have no cents."""
        self._places = 3 if own == "en" and self.odds(0.02) else 2
        self._bilingual = self.odds(0.05)
        self._trimmed = self.odds(0.04)
        self._marks = self.pick(
            [",.", ",.", "_."] if own == "en" else [".,", ".,", " ,", "_,", "_."]
        )
        self._marks = {"de_CH": "'.", "id_ID": self.pick([".,", ",."])}.get(self.place, self._marks)
        self._money = self.pick(
            ["{s}{n}", "{s} {n}"] + ["{n} {s}", "{n} {s}", "{n}{s}"] * (own != "en")
        )
        self.signs = self.pick([0, 0, 1, 2, 2] + [0, 1] * till)
        """0 for no currency signs, 1 for one on the total, and 2 for one on every amount."""
        self._minus = self.pick(["-{}"] * 6 + ["({})", "{}-"])
        self._case = self.pick(
            [str.title, str.capitalize, str.capitalize, *[str.upper] * (1 + 2 * till)]
        )
        self.shouts = self.odds(0.55 if till else 0.15)
        self.colon = self.pick([":", ":", ":", "", "", " :"])
        numeric = ["MM/dd/yyyy", "M/d/yy", "MM/dd/yy"] if self.place == "en_US" else []
        numeric = numeric or ["dd/MM/yyyy", "dd.MM.yyyy", "dd-MM-yyyy", "dd.MM.yy", "dd/MM/yy"]
        self._date = self.pick([*numeric, *numeric, "yyyy-MM-dd", "long", "medium", "dd-MMM-yy"])
        self.today = datetime.date(2010, 1, 1) + datetime.timedelta(chance.randrange(6000))

    def odds(self, probability: float) -> bool:
        return self.chance.random() < probability

    def pick(self, options: Sequence[T]) -> T:
        return self.chance.choice(options)

    def early(self, options: Sequence[T]) -> T:
        """One of the options, and more often one of the first."""
        return self.chance.choices(options, [1 / (at + 1.5) for at in range(len(options))])[0]

    def shuffled(self, options: Sequence[T]) -> list[T]:
        return self.chance.sample(list(options), len(options))

    def word(self, concept: str) -> str:
        if concept == "?" or self.odds(self._unknown):
            return self.fake.word() if self.odds(0.7) else self.fake.last_name().lower()
        language = self.language if self.odds(0.95) else "en"
        return self.early(_words(language).get(concept) or _words("en")[concept])

    def key(self, patterns: str, rate: Decimal | None = None) -> str:
        """One of the rows of concepts between "|". "?" is any word, "%" a rate, "$" a currency."""
        parts = self.early(patterns.split("|")).split()
        words = [self.word(part) for part in parts if part not in "%$"]
        if self.language in ("fr", "es", "it") and len(words) == 2:
            words = [words[1], *[{"it": "di"}.get(self.language, "de")] * self.odds(0.3), words[0]]
        elif self.language in ("de", "nl") and len(words) == 2 and self.odds(0.6):
            words = [self.pick(["", "-"]).join(words)]
        if words and self.odds(0.05):
            words.insert(self.pick([0, len(words)]), self.word("?"))
        text = self._case(" ".join(words))
        if self._bilingual:
            text += f" / {self.fake.word().title()}"
        if "%" in parts and rate is not None:
            text = self.pick(["{} {}", "{} ({})", "{1} {0}", "{} @ {}"]).format(
                text, self.percent(rate)
            )
        return f"{text} {self.pick(['{}', '({})']).format(self.sign)}" if "$" in parts else text

    def concepts(self, key: str) -> frozenset[str]:
        return lexicon(self.language).key(key).concepts

    def number(self, value: Decimal, places: int = 2) -> str:
        text = f"{abs(value):,.{places}f}".translate(str.maketrans(",.", self._marks))
        return text.replace("_", "")

    def percent(self, rate: Decimal, role: str = "tax_rate") -> str:
        places = max(-int(rate.normalize().as_tuple().exponent), self.pick([0, 0, 0, 1, 2]))
        return mark(role, self.number(rate, places) + self.pick(["%", "%", " %"]))

    def cents(self, value: Decimal) -> Decimal:
        return value.quantize(Decimal(1 if self.whole else "0.01"), ROUND_HALF_UP)

    def price(self, low: float, high: float) -> Decimal:
        size = low * (high / low) ** self.chance.random()
        if self.place == "id_ID":
            return Decimal(max(round(size * 2), 1) * 500)
        return self.cents(Decimal(max(round(size, self.pick([0, 0, 1, 2, 2])), 1)))

    def money(self, value: Decimal, roles: str = "", level: int = 2) -> str:
        short = self.whole or (self._trimmed and value % 1 == 0)
        text = self.number(value, 0 if short else self._places)
        text = self._money.format(s=self.sign, n=text) if self.signs >= level else text
        return mark(roles, self._minus.format(text) if value < 0 else text)

    def date(self, days: int = 0, roles: str = "", form: str = "") -> str:
        day = self.today + datetime.timedelta(days)
        locale = self.place if self.place[:2] == self.language else self.language
        return mark(roles, format_date(day, form or self._date, locale))

    def time(self, roles: str = "") -> str:
        seconds = self.pick(["", "", ":07", " PM"])
        return mark(
            roles, f"{self.chance.randint(7, 22):02}:{self.chance.randrange(60):02}{seconds}"
        )

    def code(self, roles: str = "", form: str = "") -> str:
        return mark(roles, self.fake.bothify(form or self.pick(_CODES), string.ascii_uppercase))

    def phone(self, roles: str = "") -> str:
        return mark(roles, self.fake.phone_number().partition("x")[0])

    def tax_number(self, roles: str = "") -> str:
        if hasattr(self.fake, "vat_id") and self.odds(0.7):
            return mark(roles, self.fake.vat_id())
        return self.code(
            roles, self.pick(["#########", "##-#######", "## ### ### ###", "##?????####?#?#"])
        )

    def iban(self, roles: str = "") -> str:
        text = self.fake.iban()
        return mark(roles, " ".join(re.findall(".{1,4}", text)) if self.odds(0.6) else text)

    def person(self) -> str:
        return f"{self.fake.first_name()} {self.fake.last_name()}"

    def company(self) -> str:
        stem = self.pick([self.fake.last_name(), self.fake.word().title(), self.fake.city()])
        trade = self.pick([self.word("business"), self.fake.word(), "", ""]).title()
        form = self.word("legal_form").title() if self.odds(0.55) else ""
        name = " ".join(filter(None, [self.code(form="##") * self.odds(0.03), stem, trade, form]))
        name = self.fake.company().replace(" - ", " ") if self.odds(0.3) else name
        return name.upper() if self.odds(0.7 if self.shouts else 0.1) else name

    def address(self, roles: str = "") -> list[str]:
        rows = self.fake.address().split("\n")
        if len(rows) == 1:
            rows = rows[0].split(", ", 1)
        if self.odds(0.15):
            rows.insert(1, f"{self.word('street')} {self.fake.last_name()},".title())
        if self.odds(0.15):
            house = self.code(form=self.pick(["##", "###-?", "##? & ##?", "#"]))
            start = f"{self.key('number|street')}. {house}"
            rows[0] = f"{start}, {self.fake.street_name()} {self.code(form='##/#')},"
        if self.odds(0.25):
            rows.append(Locale(self.language).territories[self.place[3:]])
        rows = [", ".join(rows)] if self.odds(0.12) else rows
        return [mark(roles, row.upper() if self.shouts else row) for row in rows]

    def domain(self, name: str) -> str:
        stem = re.sub("[^a-z]", "", "".join(bare(name).lower().split()[:2])) or "mail"
        return (stem if self.odds(0.8) else self.fake.domain_word()) + ".com"

    def product(self, longest: int = 5) -> str:
        words = [self.fake.word() for _ in range(self.chance.randint(1, longest))]
        if self.odds(0.15):
            likely = ["fee", "period", "business", "delivery", "card", "item", "shipping", "total"]
            words[-1] = self.word(self.early(likely))
        if self.odds(0.25):
            size = self.code(
                form=self.pick(["###g", "#L", "?#", "##", "#x#", "20##", "#.#", "??-###"])
            )
            words.insert(self.chance.randint(1, len(words)), size)
        return " ".join(words).upper() if self.shouts else " ".join(words).capitalize()

    def aside(self) -> str:
        """A remark with a date, a code or an amount that is no field."""
        date, year = self.date(self.chance.randint(-400, 60)), str(self.today.year)
        remarks = [
            self.sentence(f"{self.word('date')} {date}", words=5),
            self.sentence(date, self.word("until"), self.date(self.chance.randint(5, 90)), words=5),
            f"{self.product(3)} {self.key('invoice|document|?')} © {self.code(form='???')} {year}",
            self.pair(self.key("? ?|?"), f"{self.code(form='#.#')} {self.word('date')} {date}"),
            self.pair(
                self.key("?|? ?|? number"),
                self.pick([self.code(), self.product(4), self.company()]),
            ),
            self.pair(self.key("?|? price|? amount"), self.money(self.price(1, 9000))),
            self.pair(self.key("?|? date"), f"{date} {self.time()}"),
        ]
        return self.pick(remarks)

    def sentence(self, *parts: str, words: int = 8) -> str:
        """Words of no importance, with `parts` among them in this order."""
        filler = [self.fake.word() for _ in range(self.chance.randint(words // 2, words))]
        if self.odds(0.5):
            likely = [
                "payment",
                "invoice",
                "customer",
                "terms",
                "tax",
                "greeting",
                "order",
                "seller",
            ]
            filler[self.chance.randrange(len(filler))] = self.word(self.pick(likely))
        places = sorted(self.chance.randint(1, len(filler)) for _ in parts)
        for at, part in reversed(list(zip(places, parts, strict=True))):
            filler.insert(at, part)
        return " ".join([filler[0].title(), *filler[1:]]) + "."

    def pair(self, key: str, value: str) -> str:
        return f"{key}{self.colon} {value}".strip(" :")

    def pairs(self, pairs: list[tuple[str, str]], style: str = "", width: float = 0) -> Block:
        """Keys with values: in one line each, in two columns, one over the other, or across."""
        style = style or self.early(["columns", "inline", "across", "stacked"])
        if not pairs or style == "inline":
            return lines([self.pair(*pair) for pair in pairs], self.pick([0, 0, 1]))
        if style == "columns":
            rows = [[key and key + self.colon, value] for key, value in pairs]
            aligns = self.pick([[0, 1], [0, 1], [1, 1]] + [[0, 0], [0, 0], [1, 0]] * (not width))
            return grid(rows, aligns, width, self.pick([1, 1, 1.2, 1.6]))
        block, align = Block(), self.pick([0, 0, 0.5, 1])
        twice = bool(width) and style == "across" and self.odds(0.15)
        count = self.pick([3, 4, 6, 6]) if style == "across" else 1
        for at in range(0, len(pairs), count):
            keys, values = map(list, zip(*pairs[at : at + count], strict=True))
            keys = [key.replace(" ", "\n", self.odds(0.1) * ("⟦" not in key)) for key in keys]
            rows = grid(
                [keys, values] + [values] * twice,
                [align] * len(keys),
                width,
                self.pick([1, 1, 1.4]),
            )
            block.add(rows, gap=0.5 * (at > 0))
        return block
