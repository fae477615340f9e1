"""Whether a picture or a document bears out an answer or a caption, whoever wrote it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from moce.claims import steps as wording
from moce.claims.english.reading import Reading, read_statement, sentences
from moce.claims.examiner import Examiner
from moce.claims.figures import Put, agrees, as_answer, as_question
from moce.claims.verdict import by_the_rule, false_premise
from moce.claims.weighing import Option, normal, weigh
from moce.pipelines.claims.photos import Outcome, Photos
from moce.pipelines.context import QuestionContext
from moce.reasoning.bloom.composed import word_step
from moce.reasoning.bloom.settle import settle
from moce.reasoning.candidate import Candidate, Phrase
from moce.reasoning.language.question import Question
from moce.reasoning.replies import bare
from moce.reasoning.verdict import SourceChecks, Verdict, objections
from moce.schema.answer import LEVELS, CheckedClaim, Step, Support
from moce.schema.backend import Reply

_LONGEST_PHRASE = 3
_LIKELY_PLAN = 0.25
_WORDS: dict[Support, str] = {
    "supported": "confirmed",
    "conflict": "refuted",
    "unsupported": "unconfirmed",
}


class Tested(NamedTuple):
    claim: CheckedClaim
    work: Sequence[Phrase] = ()


class Checker:
    def __init__(
        self,
        photos: Photos,
        by_plans: Callable[[QuestionContext], Outcome],
        sources: Callable[[QuestionContext], SourceChecks],
    ) -> None:
        self._photos, self._by_plans, self._sources = photos, by_plans, sources

    def check(self, context: QuestionContext, claim: str, *, asked: bool) -> Outcome:
        """Fills `context.claims`. If `asked`, the claim answers the context's question."""
        if self._photos.suits(context):
            examiner, reading = self._photos.subject(context)
            scene = examiner.grounds.scene
            if not (self._photos.is_read(scene, reading) and asked):
                return self._on_photo(context, examiner, reading if asked else None, claim)
        question = context.query.question
        puts = (
            [(claim, Put(question, as_answer(claim, question)))]
            if asked
            else [(s, as_question(s)) for s in sentences(claim)]
        )
        outcomes = [
            self._by_figures(context if asked else _asking(context, put.question), said, put)
            for said, put in puts
        ]
        context.claims = [checked for checked, _ in outcomes]
        support = _whole(context.claims)
        checked, steps = next(pair for pair in outcomes if pair[0].support == support)
        steps[-1] = Step(
            level="FINAL", text=f"The claim is {_WORDS[support]}.", cites=checked.cites
        )
        return Verdict(claim, support, alternatives=_found(context.claims)), steps

    def _by_figures(
        self, context: QuestionContext, said: str, put: Put
    ) -> tuple[CheckedClaim, list[Step]]:
        """A sound and likely plan for the value confirms it. Only a supported one refutes it."""
        verdict, steps = self._by_plans(context)
        for plan in context.ranked:
            # That someone else arrived at this value settles it between rival readings.
            if _gives(plan, put) and not objections(
                plan, (), self._sources(context), plan.probability >= _LIKELY_PLAN
            ):
                shown = Verdict(plan.result.answer, "supported", None, plan)
                steps = settle(shown, put.question, LEVELS, context.store, None)
                return CheckedClaim(text=said, support="supported", cites=_cites(steps)), steps
        refuted = verdict.support == "supported" and not (
            verdict.candidate and _gives(verdict.candidate, put)
        )
        found = verdict.answer or "nothing of the kind"
        why = f"the evidence gives {found}" if refuted else "no sound plan gives this"
        support: Support = "conflict" if refuted else "unsupported"
        checked = CheckedClaim(text=said, support=support, cites=_cites(steps), reason=why)
        return checked.model_copy(update={"found": verdict.answer if refuted else None}), steps

    def _on_photo(
        self, context: QuestionContext, examiner: Examiner, reading: Reading | None, claim: str
    ) -> Outcome:
        tested: list[Tested] = []
        rest = sentences(claim)
        if reading is not None:
            reply, rest = _reply_and_rest(rest)
            tested.append(self._answer(context, examiner, reading, reply))
        things = list(reading.things if reading else ())
        for sentence in rest:
            said = read_statement(sentence)
            things += said.things
            tested += self._statement(context, examiner, said, sentence)
        tested = list({one.claim.text: one for one in tested}.values())
        context.claims = claims = [one.claim for one in tested]
        support, index = _whole(claims), examiner.grounds.scene.index
        compared: list[Phrase] = [
            (f"{word}: {'; '.join(texts)}",)
            for mark, word in _WORDS.items()
            if (texts := [one.text for one in claims if one.support == mark])
        ]
        deciding = [phrase for one in tested if one.claim.support == support for phrase in one.work]
        listed = wording.sightings(examiner, things, reading or read_statement(claim))
        worked = [phrase for one in tested for phrase in one.work]
        shown: wording.Wording = {
            "LIST": listed or [("the experts found nothing to cite",)],
            "EXPLAIN": [
                ("each part of the claim was tested by itself", *wording.citations(listed))
            ],
            "ILLUSTRATE": worked or [("nothing could be measured",)],
            "COMPARE": compared,
            "HYPOTHESIZE": [(_conclusion(support), *wording.citations(deciding))],
        }
        steps = wording.as_steps(
            shown, LEVELS, context.store, index, f"The claim is {_WORDS[support]}."
        )
        chances = [one.probability for one in claims]
        known = [chance for chance in chances if chance is not None]
        confidence = (
            math.prod(known) if len(known) == len(chances) or support == "conflict" else None
        )
        return Verdict(claim, support, confidence, alternatives=_found(claims)), steps

    def _statement(
        self, context: QuestionContext, examiner: Examiner, said: Reading, sentence: str
    ) -> list[Tested]:
        tested = []
        for claim in said.claims:
            found = examiner.examine(claim, said.claims)
            if said.hedged:
                why = ("the sentence may not assert this",)
                found = replace(found, unrefuted=found.unrefuted + why)
            option = Option("yes", {}, [found], list(found.unproved))
            tested.append(
                self._tested(
                    context,
                    examiner,
                    claim.text,
                    option,
                    examiner.support(found),
                    found.probability,
                )
            )
        if said.unread or said.hedged or not said.claims:
            why_not = "not all of its words were understood"
            tested.append(
                Tested(CheckedClaim(text=sentence.strip(), support="unsupported", reason=why_not))
            )
        return tested

    def _answer(
        self, context: QuestionContext, examiner: Examiner, reading: Reading, reply: str
    ) -> Tested:
        """The reply is weighed like any rival of the answer that moce would give."""
        question, text = context.query.question, f"the answer is {bare(reply)}"
        measured = reading.task not in ("open", "neighbour")
        # Where boxes have little to say, the model's own answer is just a second opinion.
        own = self._photos.ask(context, examiner, reading) if measured else Reply(reply, 1.0)
        weighing = weigh(examiner, reading, question, own, [as_answer(reply, question)])
        best = false_premise(examiner, reading, weighing) or weighing.best
        claimed = weighing.named_in(reply)
        sure = not best.doubts and best.probability >= examiner.calibration.sure
        if sure and best.answer is None:
            why = "the question's premise is false"
            return self._tested(
                context, examiner, text, best, "conflict", 1 - best.probability, why
            )
        if claimed is None:
            return Tested(CheckedClaim(text=text, support="unsupported", reason="nothing tests it"))
        if sure and best is not claimed:
            why = f"the evidence gives {best.answer}"
            tested = self._tested(
                context, examiner, text, best, "conflict", claimed.probability, why
            )
            tested.claim.found = best.answer if tested.claim.support == "conflict" else None
            return tested
        for found in claimed.findings if reading.names_a_thing else ():
            if examiner.support(found) == "conflict":
                return self._tested(context, examiner, text, claimed, "conflict", found.probability)
        chance = claimed.probability if measured else None
        return self._tested(
            context, examiner, text, claimed, "supported" if sure else "unsupported", chance
        )

    def _tested(
        self,
        context: QuestionContext,
        examiner: Examiner,
        text: str,
        option: Option,
        support: Support,
        chance: float | None,
        refutation: str = "",
    ) -> Tested:
        """What is known of the files may still keep a claim from being confirmed or refuted."""
        index = examiner.grounds.scene.index
        there = support == "supported" and all(
            f.claim.kind != "count" and not f.claim.negated for f in option.findings
        )
        sources = self._photos.sources(context, option.answer if there else None)
        doubts = by_the_rule(index, option, (), sources).doubts
        support = "unsupported" if doubts else support
        work = [one.work for one in option.findings if one.work]
        step = word_step("ILLUSTRATE", work, context.store, index)
        open_ = "; ".join(dict.fromkeys([*option.doubts, *doubts])) or "the evidence is too weak"
        checked = CheckedClaim(
            text=text,
            support=support,
            probability=None if chance is None else round(chance, 2),
            cites=step.cites,
            reason=open_ if support == "unsupported" else refutation,
        )
        return Tested(checked, work)


def _gives(plan: Candidate, put: Put) -> bool:
    return any(agrees(put.answer, own) for own in (plan.result.answer, *plan.result.spellings))


def _reply_and_rest(said: list[str]) -> tuple[str, list[str]]:
    """The part that answers the question, and the sentences that are claims in their own right."""
    first, *others = said
    lead, _, more = first.partition(",")
    if normal(lead) in ("yes", "no"):
        return lead, [*filter(str.strip, [more]), *others]
    return first, said if len(first.split()) > _LONGEST_PHRASE else others


def _asking(context: QuestionContext, text: str) -> QuestionContext:
    """Another question about the same evidence."""
    query = replace(context.query, question=text)
    question = Question(text, context.question.embedder)
    answerer = context.answerer.about(query, yes_or_no=text.startswith("Is it true"))
    return replace(
        context, query=query, question=question, answerer=answerer, ranked=[], recorded=None
    )


def _whole(claims: Sequence[CheckedClaim]) -> Support:
    marks = {one.support for one in claims}
    return (
        "conflict"
        if "conflict" in marks
        else "supported"
        if marks == {"supported"}
        else "unsupported"
    )


def _conclusion(support: Support) -> str:
    return {
        "supported": "the evidence confirms every part",
        "conflict": "the evidence refutes a part",
        "unsupported": "the evidence refutes no part, but does not confirm them all",
    }[support]


def _found(claims: Sequence[CheckedClaim]) -> list[str]:
    return list(dict.fromkeys(one.found for one in claims if one.found))


def _cites(steps: Sequence[Step]) -> list[str]:
    return list(dict.fromkeys(cite for step in steps for cite in step.cites))
