"""Bloom steps for a photo: what was found and where, how the answers compare, what is open."""

from collections.abc import Iterable, Mapping, Sequence

from moce.claims.claim import Finding
from moce.claims.descriptions import Checked
from moce.claims.english.phrases import Thing
from moce.claims.english.reading import Reading
from moce.claims.examiner import Examiner
from moce.claims.weighing import Option, Weighing
from moce.evidence.geometry import area, shared_area
from moce.evidence.records import TextLine
from moce.evidence.store import EvidenceStore
from moce.evidence.verbalize import LIKELY, with_article
from moce.reasoning.bloom.composed import NOT_IN_PICTURE, word_step
from moce.reasoning.bloom.parse import inert
from moce.reasoning.candidate import Phrase, in_words, listed
from moce.reasoning.verdict import Verdict
from moce.schema.answer import Level, Step

Wording = dict[Level, list[Phrase]]
_MOST_CITED = 4
_MOST_LISTED = 8
_WORTH_NAMING = 0.05


def final(verdict: Verdict) -> str:
    return inert(verdict.answer or NOT_IN_PICTURE)


def as_steps(
    wording: Wording, levels: Sequence[Level], store: EvidenceStore, image: int, answer: str
) -> list[Step]:
    """The steps of `levels`. The first also has what earlier levels would list or work out."""
    kept = {level: wording[level] for level in levels[:-1]}
    earlier: tuple[Level, ...] = ("LIST", "ILLUSTRATE", "COMPARE")
    skipped = [one for level in earlier if level not in kept for one in wording[level]]
    kept[levels[0]] = [*skipped, *kept[levels[0]]]
    steps = [word_step(level, dict.fromkeys(said), store, image) for level, said in kept.items()]
    return [*steps, Step(level="FINAL", text=answer, cites=steps[-1].cites)]


def of_answer(
    examiner: Examiner,
    reading: Reading,
    weighing: Weighing,
    best: Option,
    verdict: Verdict,
    options: Mapping[str, str],
) -> Wording:
    def named(option: Option) -> str:
        answer = option.answer or NOT_IN_PICTURE
        return f'{answer}, "{options[answer]}",' if answer in options else f'"{answer}"'

    rivals = sorted(weighing.options, key=lambda option: -option.probability)
    rivals = [one for one in rivals if options or one.probability >= _WORTH_NAMING]
    compared: list[Phrase] = []
    for option in rivals if len(rivals) > 1 and best.answer else ():
        own = [f.work for f in option.findings if options and f.work][:2]
        reasons = [part for at, work in enumerate(own) for part in (("; ", ": ")[not at], *work)]
        compared.append(
            (f"{named(option)} has a probability of {option.probability:.2f}", *reasons)
        )
    if best.answer is None:
        conclusion = f"the question assumes that {best.findings[0].claim.text}, which seems false"
    elif any(found.work for found in best.findings):
        points = "may point" if verdict.doubts else "points"
        conclusion = f"the evidence {points} to {named(best).rstrip(',')}"
    else:
        conclusion = f"the answer {named(best)} is the model's own, and is unconfirmed"
    findings = best.findings or [
        f for f in weighing.premises if f.claim.kind != "presence" and f.work
    ]
    things = [*reading.things, *(found.claim.thing for found in best.findings)]
    return assemble(
        sightings(examiner, things, reading), findings, compared, conclusion, verdict.doubts
    )


def of_description(examiner: Examiner, reading: Reading, checked: Checked) -> Wording:
    shown = [found.work for found in checked.confirmed] or sightings(
        examiner, reading.things, reading
    )
    basis = citations(shown)
    missing = in_words([f'"{found.claim.thing.noun}"' for found in checked.doubtful], "or")
    return {
        "LIST": shown,
        "EXPLAIN": [("each thing that the answer names was sought", *basis)],
        "ILLUSTRATE": [
            (f'what it said of "{f.claim.thing.noun}" is refuted, as ', *f.work)
            for f in checked.refuted
        ]
        or [("the evidence refutes none of them",)],
        "COMPARE": [
            *[(f"nothing was found for {missing}",)] * bool(missing),
            ("what is said about the things is unconfirmed",),
        ],
        "HYPOTHESIZE": [
            ("the words are the model's own, and only their objects were checked", *basis)
        ],
    }


def assemble(
    shown: Sequence[Phrase],
    findings: Sequence[Finding],
    compared: Sequence[Phrase],
    conclusion: str,
    doubts: Sequence[str],
) -> Wording:
    """`findings` are the tests of the answer, and `compared` weighs it against its rivals."""
    worked = [found.work for found in findings if found.work]
    basis = citations(worked) or citations(shown)
    claims = ", and whether ".join(dict.fromkeys(found.claim.text for found in findings))
    relevance = "these are what the question is about" if basis else "only the model can judge this"
    unconfirmed = [(f"unconfirmed: {'; '.join(doubts)}",)] if doubts else []
    return {
        "LIST": list(shown) or [("the experts found nothing to cite",)],
        "EXPLAIN": [(f"this turns on whether {claims}" if claims else relevance, *basis)],
        "ILLUSTRATE": list(worked) or [("boxes and pixels show no more than that",)],
        "COMPARE": [*compared, *unconfirmed] or [("no other answer fits as well",)],
        "HYPOTHESIZE": [(conclusion, *basis)],
    }


def citations(phrases: Iterable[Phrase]) -> Phrase:
    """The first few records of some phrases, to follow a sentence."""
    records = dict.fromkeys(part for one in phrases for part in one if not isinstance(part, str))
    return tuple(part for record in list(records)[:_MOST_CITED] for part in (" ", record))


def sightings(examiner: Examiner, things: Iterable[Thing], reading: Reading) -> list[Phrase]:
    """Where each thing was found. If none was, the main objects say what the picture is of."""
    distinct = list({thing.name: thing for thing in things}.values())[:_MOST_LISTED]
    searches = [(thing, examiner.grounds.search(thing.noun)) for thing in distinct]
    shown = [examiner.sighting(t, reading.claims) for t, search in searches if search.expert]
    if any(search.found for _, search in searches) or (shown and reading.is_measurable):
        return shown
    seen = [one for one in examiner.grounds.everything() if one.score >= LIKELY]
    largest = sorted(seen, key=lambda one: -area(one.box))[:_MOST_CITED]
    main = listed([(f"{with_article(one.label)} ", one) for one in largest])
    return [*shown, ("the picture shows ", *main)] if main else shown


def with_sightings(
    examiner: Examiner, reading: Reading, verdict: Verdict, steps: list[Step], store: EvidenceStore
) -> list[Step]:
    """Steps about a photo's print, which now also say which named thing that print is on."""
    used = verdict.candidate.result.used if verdict.candidate else ()
    shown: list[Phrase] = []
    placed: list[Phrase] = []
    for thing in reading.things[:_MOST_CITED]:
        if (found := examiner.meant(thing, reading.claims)[0]) is None:
            continue
        shown.append(examiner.sighting(thing, reading.claims))
        for line in used:
            if isinstance(line, TextLine) and 2 * shared_area(line.box, found.box) > area(line.box):
                placed.append((f'"{line.text}" ', line, f" is printed on the {thing.noun} ", found))
    for step, phrases in zip(steps[:-1], (shown, placed), strict=False):
        more = word_step(step.level, phrases, store, examiner.grounds.scene.index)
        step.text = f"{more.text} {step.text}".strip()
        step.cites = list(dict.fromkeys(more.cites + step.cites))
    return steps
