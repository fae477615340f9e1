"""The full mode: from evidence, through plans and a Bloom draft, to a verdict."""

from dataclasses import dataclass, replace
from functools import partial

from moce.documents.legibility import flaws, unread
from moce.evidence.records import Cell, TextLine
from moce.evidence.scene import Scene
from moce.pipelines.config import Config
from moce.pipelines.context import QuestionContext
from moce.pipelines.gather import Perception
from moce.reasoning.bloom.base import Brief, Verbalizer, as_text, levels_for
from moce.reasoning.bloom.composed import Composed
from moce.reasoning.bloom.generated import Generated, worked_step
from moce.reasoning.bloom.settle import settle
from moce.reasoning.language.question import Question
from moce.reasoning.planner.candidate import Candidate
from moce.reasoning.planner.label_plans import label_candidates
from moce.reasoning.planner.object_plans import partial_plan
from moce.reasoning.planner.planner import propose
from moce.reasoning.planner.ranker import Option, hypothesis, rank
from moce.reasoning.planner.written_plans import PlanWriter
from moce.reasoning.prompts import list_evidence, printed_text
from moce.reasoning.replies import same_answer
from moce.reasoning.router import UNSURE
from moce.reasoning.verdict import Sources, Verdict, judge, objections, rivals
from moce.reasoning.weights import Weights, shipped
from moce.schema.answer import Draft, Step
from moce.schema.backend import Backend, Prompt, Reply

_UNSURE_OF_TEXT = 0.8
_LONG_ANSWER = 20


@dataclass
class Study:
    """The plans for a question, and what the model answers without any draft."""

    view: Prompt
    witness: Reply
    candidates: list[Candidate]


@dataclass
class Hearing:
    """The ranked answers, the draft of the best, and what the model answers after reading it."""

    options: list[Option]
    witness: Reply
    draft: Draft | None
    informed: Reply | None


class Deliberation:
    def __init__(self, config: Config, writer: Backend, perception: Perception) -> None:
        self._options = config.answerer
        self._bloom = bloom = config.bloom
        writes = bloom.plans and bloom.verbalizer == "generated"
        self._plan_writer = PlanWriter(writer, bloom.max_tokens) if writes else None
        self._perception = perception
        self._verbalizer: Verbalizer = (
            Composed()
            if bloom.verbalizer == "composed"
            else Generated(writer, grammar=bloom.grammar, max_tokens=bloom.max_tokens)
        )
        self.weights: Weights = shipped()

    def decide(self, context: QuestionContext) -> tuple[Verdict, list[Step]]:
        if not self._bloom.operators:
            return self._without_operators(context)
        hearing = self.hear(context, self.study(context))
        if context.question.want == "prose" and not context.query.letters:
            heard = hearing.informed or hearing.witness
            verdict = Verdict(heard.text, "unsupported", None)
        else:
            verdict = judge(
                hearing.options, hearing.witness, hearing.informed, sources(context), self.weights
            )
        if any(
            r and not r.finished and r.text == verdict.answer
            for r in (hearing.witness, hearing.informed)
        ):
            context.warnings.append(cut_short(self._options.max_tokens))
        if verdict.candidate is None:
            plans = (partial_plan(context.question, scene) for scene in context.store.scenes)
            if plan := next(filter(None, plans), None):
                verdict.candidate = plan
                verdict.doubts += objections(Option(None, 1.0, plan), (), sources(context))
                verdict.doubts = verdict.doubts or ["boxes do not settle this question"]
        context.options = hearing.options
        written = hearing.draft if isinstance(self._verbalizer, Generated) else None
        return verdict, _steps(context, verdict, written)

    def study(self, context: QuestionContext) -> Study:
        self._perception.first_round(context)
        view, witness = self._witness(context, self._options.edge)
        sure = 1.0 if context.question.want == "prose" else witness.probability
        self._perception.second_round(context, sure=sure)
        with context.timed("planning"):
            candidates = propose(
                context.query,
                context.question,
                context.store.scenes,
                witness.text,
                lambda question, scene: self._further_plans(context, view, question, scene),
            )
        with context.timed("answerer"):
            candidates = [c for c in candidates if c.result.answer or _absent(context, view, c)]
        return Study(view, witness, candidates)

    def hear(self, context: QuestionContext, study: Study) -> Hearing:
        view, witness = study.view, study.witness
        with context.timed("planning"):
            options = rank(study.candidates, witness, self.weights.ranker)
        if self._needs_closer_look(context, options, witness):
            context.trace.routing.append(
                "answerer: a closer look, as neither it nor the evidence is sure"
            )
            view, witness = self._witness(context, self._options.closer_edge)
            options = rank(study.candidates, witness, self.weights.ranker)
        best = hypothesis(options)
        others = [o.answer for o in rivals(options, best) if o.answer] if best else []
        draft = self._draft(context, view, best.candidate if best else None, others)
        informed = None
        if (
            best
            and isinstance(self._verbalizer, Composed)
            and same_answer(best.answer, witness.text)
        ):
            # The model said so unprompted: reading a draft that agrees would not change its mind.
            informed = witness
        elif draft is not None:
            with context.timed("answerer"):
                informed = context.answerer.ask(view, self._to_read(draft), _as_said(best))
        return Hearing(options, witness, draft, informed)

    def _without_operators(self, context: QuestionContext) -> tuple[Verdict, list[Step]]:
        """The paper's flow: evidence, a draft, and an answer that nothing checks (Eq. 1 to 5)."""
        self._perception.first_round(context)
        self._perception.second_round(context, sure=None)
        view = context.answerer.view(self._options.edge or None)
        draft = self._draft(context, view, None, [])
        with context.timed("answerer"):
            reply = context.answerer.ask(view, draft.text if draft else "")
        if not reply.finished:
            context.warnings.append(cut_short(self._options.max_tokens))
        verdict = Verdict(reply.text, "unsupported", None, doubts=["no code checks this answer"])
        return verdict, _steps(context, verdict, draft)

    def _to_read(self, draft: Draft) -> str:
        """A composed draft says a long answer four times over. Its first and last steps suffice."""
        if isinstance(self._verbalizer, Composed) and len(draft.steps[-1].text) > _LONG_ANSWER:
            return as_text([draft.steps[0], draft.steps[-1]])
        return draft.text

    def _further_plans(
        self, context: QuestionContext, view: Prompt, question: Question, scene: Scene
    ) -> list[Candidate]:
        plans = label_candidates(question, scene, self._perception.cards)
        if self._plan_writer:
            view = self._for_writer(view)
            plans += self._plan_writer.candidates(
                question, scene, context.store, view, context.warnings
            )
        return plans

    def _for_writer(self, view: Prompt) -> Prompt:
        return replace(view, letters="", pictures=view.pictures if self._bloom.pictures else ())

    def _draft(
        self, context: QuestionContext, view: Prompt, candidate: Candidate | None, others: list[str]
    ) -> Draft | None:
        brief = Brief(
            context.query.question,
            levels_for(context.question),
            context.store,
            self._for_writer(view),
            candidate,
            others,
            context.warnings,
        )
        with context.timed("draft"):
            draft = self._verbalizer.draft(brief)
        if draft is not None:
            context.trace.draft = draft.text
            context.trace.plan = str(candidate.plan) if candidate else None
            context.trace.worked = worked_step(brief)
        return draft

    def _witness(self, context: QuestionContext, edge: int) -> tuple[Prompt, Reply]:
        view = context.answerer.view(edge or None, self._context(context))
        with context.timed("answerer"):
            return view, context.answerer.ask(view)

    def _context(self, context: QuestionContext) -> str:
        question, store = context.query.question, context.store
        if context.question.want == "prose":
            sure = [item for item in store.items if item.score is None or item.score >= 0.9]
            return list_evidence(sure, question, context.warnings)[0]
        # Out of a chart or a photo, scraps of text mislead the model more than they help it.
        pages = [s for s in store.scenes if s.genre == "document"]
        return printed_text(pages, question, context.warnings)

    def _needs_closer_look(
        self, context: QuestionContext, options: list[Option], witness: Reply
    ) -> bool:
        plans = (o for o in options if o.candidate and not o.candidate.quotes)
        planned = max((option.probability for option in plans), default=0)
        lettered = context.store.scenes[0].genre == "photo" and bool(context.store.scenes[0].lines)
        reading = lettered and not planned and context.question.want != "yesno"
        return (
            0 < self._options.edge < self._options.closer_edge
            and max(planned, witness.probability) < (_UNSURE_OF_TEXT if reading else UNSURE)
            and context.question.want != "prose"
            and len(context.query.pictures + context.query.option_pictures) == 1
        )


def sources(context: QuestionContext) -> Sources:
    return Sources(partial(_flaws, context), context.searches, context.doubts)


def _flaws(context: QuestionContext, plan: Candidate) -> list[str]:
    """Why the text that a plan rests on may be misread. Absence rests on the whole picture."""
    picture, scene = context.query.pictures[plan.image], context.store.scenes[plan.image]
    if plan.domain == "objects" or scene.genre == "chart" or not picture.text:
        return []
    boxes = {r.box for r in plan.result.used if isinstance(r, TextLine | Cell)}
    if scene.table and (rows := {r.row for r in plan.result.used if isinstance(r, Cell)}):
        boxes |= {box for row, box in enumerate(scene.table.label_boxes) if row in rows}
    found = flaws(picture, [line for line in picture.lines if line.box in boxes])
    return found if plan.result.answer else found + unread(picture)


def _absent(context: QuestionContext, view: Prompt, plan: Candidate) -> bool:
    """Whether all was seen that could hold what a plan says is not there."""
    picture = context.query.pictures[plan.image]
    if plan.domain == "objects":
        # The detector misses things, so it takes the model's word too.
        return picture.frame.pages == 1 and not context.answerer.sees(view, plan.result.items[0])
    return picture.frame.pages == 1 and not _flaws(context, plan)


def _steps(context: QuestionContext, verdict: Verdict, written: Draft | None) -> list[Step]:
    question = context.question
    return settle(verdict, question.text, levels_for(question), context.store, written)


def _as_said(option: Option | None) -> str:
    """A hypothesis as the model would write it."""
    answer = (option.answer or "") if option else ""
    return answer[:1].upper() + answer[1:]


def cut_short(max_tokens: int) -> str:
    return f"the answer was cut at answerer.max_tokens = {max_tokens}"
