"""Positive grounds for saying that a page or a table lacks what is asked for.

To find no key or no row is not enough: the page may be in another language, or have another word.
"""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from moce.documents.layout import line_above
from moce.evidence.dates import is_year, moment, read_date
from moce.evidence.records import Table, TextLine
from moce.evidence.totals import entries
from moce.evidence.values import PATTERNS, squash
from moce.reasoning.language import lexicon
from moce.reasoning.language.fields import FIELDS
from moce.reasoning.language.question import Question
from moce.reasoning.language.words import stems
from moce.reasoning.planner.coverage import content_words, gist
from moce.reasoning.planner.entries import labelish
from moce.reasoning.planner.text_links import Sought

_ENGLISH = 0.75
"""The least share of a page's words that are in the embedder's vocabulary."""
_RELATED = 0.5
_SAME_CLASS = 0.3
_SAME_THING = 0.65
"""Cosines between embeddings."""
_CODE = re.compile(r"(?<![\w.,])(?=[\w/-]*\d{3})[\w/-]{4,}(?: \d+)*(?![.,]?\w)")


def in_english(question: Question, texts: Sequence[str]) -> bool:
    """Whether most of the words are in the embedder's vocabulary."""
    words = {word for text in texts for word in re.findall(r"[^\W\d_]{4,}", text.lower())}
    return sum(map(question.embedder.knows, words)) >= _ENGLISH * len(words) > 0


def lacks_field(question: Question, sought: Sought, lines: Sequence[TextLine], direct: str) -> bool:
    """Whether a page has no word like the field's name, and no value that could be the field's.

    `direct` is the model's own answer, which may have found a value that has no key.
    """
    field, texts = sought.field, [line.text for line in lines]
    asked = [question.typed[at].stem for at in content_words(question)]
    is_field = sought.quoted or (sought.exact_field and field is not None and bool(field.keys))
    is_field |= sought.named and labelish(" ".join(asked)) > 0
    known = sought.exact_field or all(map(question.embedder.knows, asked))
    if not (is_field and asked and known):
        return False
    if not in_english(question, texts):
        return False
    kind = next((lexicon.HEADS[word] for word in asked if word in lexicon.HEADS), None)
    telling = [word for word in asked if word not in lexicon.HEADS]
    if sought.exact_field and field:
        kind, telling = field.value, [*telling, *(w for key in field.keys for w in gist(key))]
    if kind in ("phone", "email") and not any(True for _ in _keys_of(PATTERNS[kind], lines)):
        # Whatever its key might be, no value has that form.
        return kind == "phone" or "@" not in " ".join(texts)
    printed = {word for text in texts for word in stems(text) if word.isalpha() and len(word) > 1}
    if sought.quoted and printed >= set(asked):
        return False
    others = {gist(key) for other in FIELDS if other is not field for key in other.keys}
    if sought.exact_field and field:
        # "Tel" is much like "fax", and is known to be the key of another field.
        taken = {word for key in others if len(key) == 1 for word in key} - set(asked)
        printed, telling = printed - taken, [word for word in telling if word not in taken]
    if telling and _nearest(question, telling, sorted(printed - lexicon.GRAMMAR)) > _RELATED:
        return False
    if any(len(word) > 3 and word in squash(" ".join(texts)) for word in telling):
        return False
    if kind in (None, "amount"):
        # Such a value has no form to be known by, so the model's find has to be something else.
        said = re.compile(re.escape(direct), re.IGNORECASE)
        return bool(telling) and all(
            labelish(k) or gist(k) in others - {frozenset()} for k in _keys_of(said, lines)
        )
    # "Order date" is known to be another date. "Pay by" may be this one.
    heads = {word for word, other in lexicon.HEADS.items() if other == kind or kind == "code"}
    keys = list(_keys_of(PATTERNS.get(kind, _CODE), lines))
    if kind in ("phone", "email") and any(gist(key) <= gist(question.text) for key in keys):
        # A bare "Phone" does not say whose it is, so it may be the one that is asked for.
        return False
    return all(bool(telling) and heads & set(stems(key)) for key in keys)


def missing_entry(question: Question, table: Table, printed: set[str]) -> list[int]:
    """The words of a year or a name that a whole table's rows or columns are known to exclude."""
    if not (table.complete and table.sound) or question.want not in ("number", "any"):
        return []
    unseen = [at for at in content_words(question) if question.stems[at] not in printed]
    for axis in ("row", "column"):
        names = list(entries(table, axis).values())
        years = [when[0] for name in names if (when := moment(name))]
        if len(years) == len(names) > 1:
            # A season such as "2019/20" reaches into the next year.
            last = max(years) + any(re.search(r"\d[-/]\d", name) for name in names)
            asked = [at for at in unseen if is_year(question.words[at].number)]
            if len(asked) == 1 and not min(years) <= (question.words[asked[0]].number or 0) <= last:
                return asked
    words = [at for at in unseen if at and question.typed[at].text.istitle()]
    name, labels = question.quote(words), list(entries(table, "row").values())
    if not words or not in_english(question, [name]) or any(map(moment, labels)):
        return []
    return words if _SAME_CLASS < _nearest(question, [name], labels) < _SAME_THING else []


def key_before(lines: Sequence[TextLine], line: TextLine, start: int) -> str:
    """The words that lead up to a place in a line, or that stand to its left or over it."""
    left = [other.text for other in lines if other.row == line.row and other.box[0] < line.box[0]]
    above = line_above(lines, line)
    heads = above is not None and labelish(above.text)
    before = line.text[:start].strip() or (
        left[-1] if left else above.text if above and heads else ""
    )
    return re.split(r"\d\W*", before)[-1].strip()


def _keys_of(pattern: re.Pattern[str], lines: Sequence[TextLine]) -> Iterator[str]:
    for line in lines:
        for found in pattern.finditer(line.text):
            # A date has the form of a phone number too.
            if pattern is not PATTERNS["phone"] or not read_date(found[0]):
                yield key_before(lines, line, found.start())


def _nearest(question: Question, ours: Sequence[str], theirs: Sequence[str]) -> float:
    vectors = question.embedder.embed([*ours, *theirs])
    return float(np.max(vectors[: len(ours)] @ vectors[len(ours) :].T, initial=0))
