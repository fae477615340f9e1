"""Bloom steps worded from operator results: no decoding, exact sums and true citations."""

from collections.abc import Iterable, Sequence

from moce.evidence.records import Record, TextLine
from moce.evidence.store import EvidenceStore
from moce.evidence.verbalize import verbalize
from moce.reasoning.bloom.base import Brief, as_text
from moce.reasoning.bloom.parse import inert
from moce.reasoning.operators.plan import Phrase
from moce.reasoning.planner.candidate import Candidate
from moce.schema.answer import Draft, Level, Step

_MOST_LISTED = 4
_RELEVANCE = {
    "table": "the table settles this",
    "objects": "the detected objects settle this",
    "text": "the printed text settles this",
}
NOT_IN_PICTURE = "not in the picture"


class Composed:
    def draft(self, brief: Brief) -> Draft | None:
        if brief.candidate is None:
            return None
        steps = compose(brief.levels, brief.store, brief.candidate, brief.rivals)
        return Draft(text=as_text(steps), steps=steps)


def compose(
    levels: Sequence[Level], store: EvidenceStore, candidate: Candidate, rivals: Sequence[str]
) -> list[Step]:
    result = candidate.result
    answer = result.answer or NOT_IN_PICTURE
    work = result.work or (("the matching entry is ", *result.name),)
    named = [part for sentence in work for part in sentence if not isinstance(part, str)]
    basis = _cites(list(dict.fromkeys(named or result.used))[:_MOST_LISTED])
    listed: list[Phrase] = [(_quoted(record), " ", record) for record in result.used[:_MOST_LISTED]]
    if rest := len(result.used) - len(listed):
        listed.append((f"{rest} more are used",))
    weighed = (
        f"it might also be {' or '.join(rivals)}" if rivals else "no other reading fits as well"
    )
    wording: dict[Level, list[Phrase]] = {
        "LIST": list(listed),
        "EXPLAIN": [(_RELEVANCE[candidate.domain], *basis)],
        "ILLUSTRATE": list(work),
        "COMPARE": [(weighed,), *((doubt,) for doubt in candidate.doubts)],
        "HYPOTHESIZE": [(f"the evidence points to {answer}", *basis)],
    }
    if "ILLUSTRATE" not in levels:
        wording[levels[0]] = [*work, *wording[levels[0]]]
    steps = [word_step(level, wording[level], store, candidate.image) for level in levels[:-1]]
    # The first step stands for all the evidence, including what is too much to spell out.
    every = [store.cite(candidate.image, record).id for record in result.used]
    steps[0].cites = list(dict.fromkeys(steps[0].cites + every))
    return [
        *steps,
        Step(level="FINAL", text=inert(answer), cites=steps[-1].cites if len(steps) > 1 else every),
    ]


def uncited(levels: Sequence[Level], answer: str | None, doubts: Sequence[str]) -> list[Step]:
    """The steps of an answer that the evidence does not prove."""
    why = _sentence(inert("; ".join(doubts))) if doubts else "No evidence settles this question."
    final = inert(answer or NOT_IN_PICTURE)
    wording: dict[Level, str] = {
        "LIST": "Nothing that the experts found proves an answer.",
        "EXPLAIN": why,
        "ILLUSTRATE": "There is no evidence to cite.",
        "COMPARE": "The answer could not be checked.",
        "HYPOTHESIZE": "What follows is unconfirmed.",
        "FINAL": final,
    }
    if "EXPLAIN" not in levels:
        wording[levels[0]] = why
    return [Step(level=level, text=wording[level]) for level in levels]


def word_step(level: Level, sentences: Iterable[Phrase], store: EvidenceStore, image: int) -> Step:
    cites: list[str] = []
    texts = []
    for sentence in sentences:
        text = ""
        for part in sentence:
            if isinstance(part, str):
                text += inert(part)
            else:
                cites.append(store.cite(image, part).id)
                text += f"[{cites[-1]}]"
        texts.append(_sentence(text))
    return Step(level=level, text=" ".join(texts), cites=list(dict.fromkeys(cites)))


def _sentence(text: str) -> str:
    return f"{text[:1].upper()}{text[1:]}."


def _quoted(record: Record) -> str:
    return f'"{record.text}"' if isinstance(record, TextLine) else verbalize(record).text


def _cites(records: Sequence[Record]) -> Phrase:
    return tuple(part for record in records for part in (" ", record))
