"""From weighed answers to a `Verdict`, by the one rule for `supported`."""

from collections.abc import Sequence

from moce.claims.english.reading import Reading
from moce.claims.examiner import Examiner
from moce.claims.weighing import Option, Weighing, normal
from moce.reasoning.candidate import Candidate, Result
from moce.reasoning.verdict import UNLIKELY, SourceChecks, Verdict, judge_alone

_RIVAL = 0.25


def by_the_rule(
    image: int, option: Option, doubts: Sequence[str], sources: SourceChecks
) -> Verdict:
    """Claims have accounted for the words and the rivals, so all that is open is in `doubts`."""
    findings = option.findings
    result = Result(
        option.answer,
        tuple(found.work for found in findings if found.work),
        tuple(dict.fromkeys(record for found in findings for record in found.records)),
    )
    plan = f"claims({', '.join(repr(found.claim.text) for found in findings)})"
    return judge_alone(Candidate("objects", image, plan, result, 1, doubts=doubts), (), sources)


def false_premise(examiner: Examiner, reading: Reading, weighing: Weighing) -> Option | None:
    """The answer `None`, if the question asks about "the" thing and there is none."""
    for found in () if reading.task in ("yesno", "count") or reading.hedged else weighing.premises:
        thing, chance = found.claim.thing, found.probability
        asked = found.claim.kind == "presence" and thing.definite and thing == reading.subject
        absent = chance is not None and chance <= examiner.calibration.false_premise
        if asked and absent and not found.unrefuted:
            whole = examiner.grounds.search(thing.noun).whole
            doubts = [] if whole else [f'the detector does not find every "{thing.noun}"']
            return Option(None, {}, [found], doubts, 1 - (chance or 0))
    return None


def judge(
    examiner: Examiner,
    weighing: Weighing,
    best: Option,
    own: str,
    sources: SourceChecks,
) -> Verdict:
    """`own` is the model's answer, in the form of the options' answers."""
    agreed = best.answer is not None and normal(best.answer) == normal(own)
    doubts = best.doubts or [UNLIKELY] * (best.probability < examiner.calibration.sure)
    verdict = by_the_rule(examiner.grounds.scene.index, best, doubts, sources)
    verdict.confidence = None if sources.doubts else best.probability
    verdict.alternatives = [
        option.answer
        for option in weighing.options
        if option is not best and option.answer and best.answer and option.probability >= _RIVAL
    ]
    if verdict.doubts == [UNLIKELY] and best.answer and not agreed:
        verdict.support, verdict.alternatives = "conflict", [own]
    elif agreed and _refuted(examiner, best):
        others = sorted(weighing.options, key=lambda option: -option.probability)[1:2]
        verdict.support, verdict.alternatives = "conflict", [o.answer for o in others if o.answer]
    return verdict


def _refuted(examiner: Examiner, option: Option) -> bool:
    """Whether the model's answer wins although the evidence, taken alone, is against it."""
    verdicts = [examiner.support(found) for found in option.findings]
    if option.answer == "no":
        return not option.doubts and set(verdicts) == {"supported"}
    return option.answer == "yes" and "conflict" in verdicts and len(verdicts) == 1
