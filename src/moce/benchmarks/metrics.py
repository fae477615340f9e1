"""How right one answer is, from 0 to 1, by each benchmark's rule."""

import re
from collections.abc import Callable, Sequence

from rapidfuzz.distance import Levenshtein

from moce.evidence.values import NUMBER_WORDS

_MARKS = r""";/[]"{}()=+\_-><@`,?!"""
_DIGITS = {"none": "0"} | {word: str(number) for word, number in NUMBER_WORDS.items()}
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
    # By the time it is compared, a reply has been read as a letter.
    "choice": exact,
}
