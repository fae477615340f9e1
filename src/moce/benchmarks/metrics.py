"""How right one answer is, from 0 to 1, by each benchmark's rule."""

import re
from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal

from rapidfuzz.distance import Levenshtein

from moce.evidence.dates import DATE, Date, read_date
from moce.evidence.values import (
    CURRENCY,
    MAYBE_SCALES,
    NUMBER_WORDS,
    Amount,
    Mark,
    read_amount,
    squash,
)

_MARKS = r""";/[]"{}()=+\_-><@`,?!"""
_DIGITS = {"none": "0"} | {word: str(n) for word, n in NUMBER_WORDS.items()}
_NUMBER = re.compile(
    rf"(?P<number>(?:(?<!\w)(?:[-\u2212\u2013]|\( ?))?(?:{CURRENCY.pattern}\s?[-\u2212(]?)?"
    r"(?:\d+(?:[.,'\u2019\s]\d+)*|(?<![\w.])\.\d+)(?:-$)?)"
    r"(?P<close>[^\d()]{0,12}\))?(?P<word>\s?[^\W\d]+)?"
)
_CONTRACTIONS = {
    word.replace("'", ""): word
    for word in re.findall(
        r"\S+",
        """ain't aren't can't could've couldn't didn't doesn't don't hadn't hasn't haven't he'd
        how'd how'll isn't it'd it'll ma'am mightn't might've mustn't must've needn't not've
        o'clock oughtn't shan't should've shouldn't somebody'll someone'd someone'll something'd
        something'll there'd there're they'd they'll they're they've 'twas wasn't we've weren't
        what'll what're what've where'd where've who'd who'll who've why'll why're won't would've
        wouldn't y'all you'd you'll you're you've he's how's somebody's someone's that's there's
        what's when's where's who's why's""",
    )
}


def read_yes_no(reply: str) -> str | None:
    """The reply's opening yes or no, or else the only one of the two that it holds."""
    words = re.findall(r"[a-z']+", reply.lower())
    said = {"yes", "no"} & set(words)
    if words[:1] in (["yes"], ["no"]) and words[1:3] not in (["or", "no"], ["and", "no"], ["no"]):
        return str(words[0])
    return said.pop() if len(said) == 1 else None


def yes_no(answer: str, golds: Sequence[str]) -> float:
    return float(read_yes_no(answer) in {gold.strip().lower() for gold in golds})


def exact(answer: str, golds: Sequence[str]) -> float:
    """Equal but for case, surrounding space, a final full stop, and digits for number words."""

    def plain(text: str) -> str:
        text = " ".join(text.lower().split()).removesuffix(".")
        return _DIGITS.get(text, text)

    return float(plain(answer) in map(plain, golds))


def relaxed(answer: str, golds: Sequence[str], tolerance: float = 0.05) -> float:
    """ChartQA's rule, quirks included: "2%" is not "2", and 2008 is within 5% of 2010."""
    answer = answer.strip()

    def close(gold: str) -> bool:
        ours, theirs = _float(answer), _float(gold)
        if ours is not None and theirs:
            return abs(ours - theirs) / abs(theirs) <= tolerance
        return answer.lower() == gold.lower()

    return float(any(close(gold.strip()) for gold in golds))


def strict(answer: str, golds: Sequence[str]) -> float:
    return relaxed(answer, golds, tolerance=0)


def _float(text: str) -> float | None:
    try:
        return float(text.rstrip("%")) / 100 if text.endswith("%") else float(text)
    except ValueError:
        return None


def number(answer: str, golds: Sequence[str]) -> float:
    """The answer holds one number, which is the label's at the coarser of their roundings.

    That is never coarser than one decimal, unless the label is. A scale word may apply or not.
    """
    if (said := _only_amount(answer)) is None:
        return 0.0

    def equal(ours: Decimal, label: Decimal) -> bool:
        ours_step, label_step = (int(size.as_tuple().exponent) for size in (ours, label))
        step = max(label_step, min(ours_step, -1))
        rounded = (size.scaleb(-step).to_integral_value("ROUND_HALF_UP") for size in (ours, label))
        return len(set(rounded)) == 1

    labels = [size for gold in map(_only_amount, golds) if gold for size in _sizes(gold, ".")]
    # "1.234" may be German, but "1,234" is no rounding of 1.2.
    return float(
        any(equal(ours, label) for ours in _sizes(said, ".") for label in labels)
        or any(ours in labels for ours in _sizes(said, ","))
    )


def _only_amount(text: str) -> Amount | None:
    found = list(_NUMBER.finditer(_DIGITS.get(text.lower().strip(" ."), text)))
    if len(found) != 1:
        return None
    digits, close, word = found[0].groups("")
    if not (amount := read_amount(digits + ")" * bool(close))):
        return None
    scaled = read_amount(f"1 {close.rstrip(')').strip() or word}")
    return amount._replace(scale=scaled.scale or MAYBE_SCALES.get(scaled.unit, 0) if scaled else 0)


def _sizes(amount: Amount, mark: Mark) -> Iterator[Decimal]:
    size = amount.readings.get(mark, next(iter(amount.readings.values())))
    for scale in (0, amount.scale):
        yield (-size if amount.negative else size).scaleb(scale)


def date(answer: str, golds: Sequence[str]) -> float:
    """The answer holds one date, which is the label's day with either the day or month first."""

    def days(text: str) -> set[Date]:
        text = re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3", " ".join(text.split()))
        found = [match[0] for match in DATE.finditer(text)]
        return set(read_date(found[0]).values()) if len(found) == 1 else set()

    return float(any(days(answer) & days(gold) for gold in golds))


def printed(answer: str, golds: Sequence[str]) -> float:
    """The label's letters and digits in any case, and at most three characters more than it."""
    return float(any(squash(answer) == squash(g) and len(answer) <= len(g) + 3 for g in golds))


def anls(answer: str, golds: Sequence[str]) -> float:
    """As in lmms-eval and VLMEvalKit: lengths count spaces as given, and 0.5 itself is kept."""

    def similarity(gold: str) -> float:
        edits = Levenshtein.distance(*(" ".join(text.lower().split()) for text in (answer, gold)))
        return 1 - edits / max(len(answer), len(gold), 1)

    best = max(map(similarity, golds))
    return best if best >= 0.5 else 0.0


def vqa(answer: str, golds: Sequence[str]) -> float:
    """The mean, over leaving each person out, of min(1, matches among the others / 3)."""
    said = normalise(answer)
    hits = [normalise(gold) == said for gold in golds]
    return sum(min(1, (sum(hits) - hit) / 3) for hit in hits) / len(hits)


def normalise(text: str) -> str:
    text = re.sub("[,?]", "", text.lower()).replace("'s", " 's")
    text = original = re.sub("[\t\n]", " ", text).strip()
    for mark in _MARKS:
        beside_space = f"{mark} " in original or f" {mark}" in original
        text = text.replace(mark, "" if beside_space else " ")
    words = (_DIGITS.get(word, word) for word in re.sub(r"\.(?!\d)", "", text).split())
    return " ".join(_CONTRACTIONS.get(w, w) for w in words if w not in ("a", "an", "the"))


METRICS: dict[str, Callable[[str, Sequence[str]], float]] = {
    "yesno": yes_no,
    "exact": exact,
    "relaxed": relaxed,
    "strict": strict,
    "anls": anls,
    "vqa": vqa,
    "number": number,
    "date": date,
    "printed": printed,
    # By the time it is compared, a reply has been read as a letter.
    "choice": exact,
}
