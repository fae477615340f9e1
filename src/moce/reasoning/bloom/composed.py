"""Bloom steps worded from operator results: no decoding, exact sums and true citations."""

from collections.abc import Iterable, Sequence

from moce.evidence.records import Record, TextLine
from moce.evidence.store import EvidenceStore
from moce.evidence.verbalize import verbalize
from moce.reasoning.bloom.base import DraftRequest, as_text
from moce.reasoning.bloom.parse import inert
from moce.reasoning.candidate import Candidate, Phrase, in_words, listed
from moce.reasoning.language.question import FILLER
from moce.reasoning.language.words import stems
from moce.schema.answer import Draft, Level, Step

_MOST_LISTED = 4
_SOURCES = {"table": "the table", "objects": "the detected objects", "text": "the printed text"}
_SETTLES = {domain: f"{source} settles this" for domain, source in _SOURCES.items()}
_SETTLES["objects"] = "the detected objects settle this"
NOT_IN_PICTURE = "not in the picture"


class Composed:
    def draft(self, request: DraftRequest) -> Draft | None:
        if request.candidate is None:
            return None
        steps = compose(request.levels, request.store, request.candidate, request.rivals)
        return Draft(text=as_text(steps), steps=steps)


def compose(
    levels: Sequence[Level],
    store: EvidenceStore,
    candidate: Candidate,
    rivals: Sequence[str],
    doubts: Sequence[str] = (),
) -> list[Step]:
    """A plan's working. With `doubts`, the steps say what is unconfirmed and claim no more."""
    result = candidate.result
    answer = result.answer or NOT_IN_PICTURE
    work = result.work
    named = [part for sentence in work for part in sentence if not isinstance(part, str)]
    basis = _cites(list(dict.fromkeys(named or result.used))[:_MOST_LISTED])
    others = [
        rival for rival in dict.fromkeys(rivals) if rival != answer and not result.says(rival)
    ]
    weighed = [f"it might also be {in_words(others, 'or')}"] if others else []
    weighed += [f"unconfirmed: {'; '.join(doubts)}"] if doubts else []
    source = _SOURCES[candidate.domain]
    relevance = f"{source} may bear on this" if doubts else _SETTLES[candidate.domain]
    brief = "the table as copied" if "\n" in answer else answer
    conclusion = f"the evidence {'may point' if doubts else 'points'} to {brief}"
    if result.answer is None:
        conclusion = f"so the picture {'may' if doubts else 'does'} not give an answer"
    wording: dict[Level, list[Phrase]] = {
        "LIST": _recalled(result.used),
        "EXPLAIN": [(relevance, *basis)],
        "ILLUSTRATE": list(work),
        "COMPARE": [(text,) for text in weighed or ["no other reading fits as well"]],
        "HYPOTHESIZE": [(conclusion, *basis)],
    }
    if "COMPARE" not in levels and weighed:
        wording["HYPOTHESIZE"] += wording["COMPARE"]
    if "ILLUSTRATE" not in levels:
        wording[levels[0]] = [*work, *wording[levels[0]]]
    steps = [word_step(level, wording[level], store, candidate.image) for level in levels[:-1]]
    # The first step stands for all the evidence, including what is too much to spell out.
    every = [store.cite(record, candidate.image).id for record in result.used]
    steps[0].cites = list(dict.fromkeys(steps[0].cites + every))
    return [
        *steps,
        Step(level="FINAL", text=inert(answer), cites=steps[-1].cites if len(steps) > 1 else every),
    ]


def without_plan(
    levels: Sequence[Level], store: EvidenceStore, question: str, doubts: Sequence[str]
) -> list[Step]:
    """The steps before `FINAL` where no plan fits. They cite the evidence nearest the question."""
    asked = set(stems(question)) - FILLER
    shared = {item.id: len(asked & set(stems(item.text))) for item in store.items}
    found = [item for item in store.items if item.ref.bbox or item.ref.cell]
    found.sort(key=lambda item: -shared[item.id])
    nearest = [item for item in found if shared[item.id] or not shared[found[0].id]][:_MOST_LISTED]
    quoted = in_words([f'"{inert(item.text)}" [{item.id}]' for item in nearest])
    seen = f"The experts found {quoted}." if nearest else "The experts found nothing to cite."
    why = _sentence(inert("; ".join(doubts)) or "no plan leads from the evidence to an answer")
    wording: dict[Level, str] = {
        "LIST": "",
        "EXPLAIN": why,
        "ILLUSTRATE": "Nothing was looked up or worked out.",
        "COMPARE": "No other answer could be weighed.",
        "HYPOTHESIZE": "The answer is the model's own, and is unconfirmed.",
    }
    if "EXPLAIN" not in levels:
        wording[levels[0]] = f"{why} {wording[levels[0]]}"
    wording[levels[0]] = f"{seen} {wording[levels[0]]}".strip()
    steps = [Step(level=level, text=wording[level]) for level in levels[:-1]]
    steps[0].cites = [item.id for item in nearest]
    return steps


def word_step(level: Level, sentences: Iterable[Phrase], store: EvidenceStore, image: int) -> Step:
    cites: list[str] = []
    texts = []
    for sentence in sentences:
        text = ""
        for part in sentence:
            if isinstance(part, str):
                text += inert(part)
            else:
                cites.append(store.cite(part, image).id)
                text += f"[{cites[-1]}]"
        texts.append(_sentence(text))
    return Step(level=level, text=" ".join(texts), cites=list(dict.fromkeys(cites)))


def _sentence(text: str) -> str:
    return f"{text[:1].upper()}{text[1:]}{'.' * (not text.endswith('.'))}"


def _recalled(used: Sequence[Record]) -> list[Phrase]:
    """The first few records. Lines of print share one sentence."""
    first, rest = used[:_MOST_LISTED], len(used[_MOST_LISTED:])
    lines = [(f'"{one.text}" ', one) for one in first if isinstance(one, TextLine)]
    said: list[Phrase] = [("the print reads ", *listed(lines))] if lines else []
    said += [(verbalize(one).text, " ", one) for one in first if not isinstance(one, TextLine)]
    more = "one more piece of evidence is" if rest == 1 else f"{rest} more pieces of evidence are"
    return [*said, (f"{more} used",)] if rest else said


def _cites(records: Sequence[Record]) -> Phrase:
    return tuple(part for record in records for part in (" ", record))
