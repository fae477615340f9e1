"""The stages after the evidence: plans, a Bloom draft, the answerer and the verdict."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from moce.documents.legibility import flaws, unread
from moce.documents.scripts import UNKNOWN_LETTERS, UNREAD
from moce.evidence.geometry import Box, area, shared_area
from moce.evidence.records import Cell, TextLine
from moce.evidence.scene import Scene
from moce.pipelines.config import Config
from moce.pipelines.context import QuestionContext
from moce.pipelines.gather import Gatherer
from moce.reasoning.bloom.base import DraftRequest, Verbalizer, as_text, levels_for
from moce.reasoning.bloom.composed import Composed
from moce.reasoning.bloom.generated import Generated, worked_step
from moce.reasoning.bloom.settle import settle
from moce.reasoning.language.question import Question
from moce.reasoning.planner.candidate import Candidate
from moce.reasoning.planner.label_plans import label_candidates
from moce.reasoning.planner.object_plans import partial_plan
from moce.reasoning.planner.planner import propose
from moce.reasoning.planner.ranker import RankedAnswer, hypothesis, rank
from moce.reasoning.planner.table_copy import copy_plan
from moce.reasoning.planner.written_plans import PlanWriter
from moce.reasoning.prompts import list_evidence, printed_text
from moce.reasoning.replies import same_answer
from moce.reasoning.router import UNSURE
from moce.reasoning.verdict import SourceChecks, Verdict, judge, judge_copy, objections, rivals
from moce.reasoning.weights import FittedWeights, shipped
from moce.schema.answer import Draft, Step
from moce.schema.backend import Backend, Prompt, Reply

_UNSURE_OF_TEXT = 0.8
_LONG_ANSWER = 20


class Direct(NamedTuple):
    """What the model answers before it has read any draft, and the prompt that it was given."""

    prompt: Prompt
    reply: Reply


class Reasoner:
    def __init__(self, config: Config, writer: Backend, gatherer: Gatherer) -> None:
        self._options, self._gatherer = config.answerer, gatherer
        self._bloom = bloom = config.bloom
        self._composed = bloom.verbalizer == "composed"
        writes_plans = bloom.plans and not self._composed
        self._plan_writer = PlanWriter(writer, bloom.max_tokens) if writes_plans else None
        self._verbalizer: Verbalizer = (
            Composed()
            if self._composed
            else Generated(writer, grammar=bloom.grammar, max_tokens=bloom.max_tokens)
        )
        self.weights: FittedWeights = shipped()

    def copied_table(self, context: QuestionContext) -> Verdict | None:
        """The answer to a request for a whole table. A model could only miscopy it."""
        (scene, *others), question = context.store.shown, context.question
        if others or context.query.letters or not (found := copy_plan(question, scene)):
            return None
        plan, tables = found
        for table in tables:
            if table.printed:
                context.store.use_printed(scene.index, table)
        context.trace.plan = str(plan.plan)
        return judge_copy(plan, self.source_checks(context))

    def direct_answer(self, context: QuestionContext, edge: int) -> Direct:
        prompt = context.answerer.view(edge or None, _evidence_for_prompt(context))
        with context.timed("answerer"):
            return Direct(prompt, context.answerer.ask(prompt))

    def plans(self, context: QuestionContext, direct: Direct) -> list[Candidate]:
        further = partial(self._further_plans, context, direct.prompt)
        with context.timed("planning"):
            scenes, said = context.store.scenes, direct.reply.text
            plans = propose(context.query, context.question, scenes, said, further)
        plans = [plan for plan in plans if not _garbled(plan)]
        with context.timed("answerer"):
            return [
                p
                for p in plans
                if p.result.answer or self._may_be_absent(context, direct.prompt, p)
            ]

    def rank(self, context: QuestionContext, plans: list[Candidate], direct: Direct) -> Direct:
        """Fills `context.ranked`. If nothing is sure, the model looks closer and answers anew."""
        with context.timed("planning"):
            context.ranked = rank(plans, direct.reply, self.weights.ranker)
        if self._needs_closer_look(context, direct.reply):
            context.trace.routing.append(
                "answerer: a closer look, as neither it nor the evidence is sure"
            )
            direct = self.direct_answer(context, self._options.closer_edge)
            context.ranked = rank(plans, direct.reply, self.weights.ranker)
        return direct

    def draft(self, context: QuestionContext, prompt: Prompt) -> Draft | None:
        """The Bloom steps for the best plan, or for none (Eq. 4)."""
        best = hypothesis(context.ranked)
        plan = best.candidate if best else None
        request = DraftRequest(
            context.query.question,
            levels_for(context.question),
            context.store,
            self._for_writer(prompt),
            plan,
            [o.answer for o in rivals(context.ranked, best) if o.answer] if best else [],
            context.warnings,
        )
        with context.timed("draft"):
            draft = self._verbalizer.draft(request)
        if draft is not None:
            context.trace.draft = draft.text
            context.trace.plan = str(plan.plan) if plan else None
            context.trace.worked = worked_step(request)
        return draft

    def answer_after_draft(
        self, context: QuestionContext, direct: Direct, draft: Draft | None
    ) -> Reply | None:
        """Eq. 5."""
        best = hypothesis(context.ranked)
        if best and self._composed and same_answer(best.answer, direct.reply.text):
            # The model said so unprompted: reading a draft that agrees would not change its mind.
            return direct.reply
        if draft is None:
            return None
        with context.timed("answerer"):
            return context.answerer.ask(direct.prompt, self._to_read(draft), _as_said(best))

    def verdict(
        self, context: QuestionContext, direct: Reply, after_draft: Reply | None
    ) -> Verdict:
        checks = self.source_checks(context)
        if context.question.want == "prose":
            verdict = Verdict((after_draft or direct).text, "unsupported")
        else:
            verdict = judge(context.ranked, direct, after_draft, checks, self.weights)
        if any(r and not r.finished and r.text == verdict.answer for r in (direct, after_draft)):
            context.warnings.append(cut_short(self._options.max_tokens))
        plans = (partial_plan(context.question, scene) for scene in context.store.shown)
        if verdict.candidate is None and (plan := next(filter(None, plans), None)):
            doubts = list(objections(RankedAnswer(None, 1.0, plan), (), checks))
            verdict.candidate, verdict.doubts = (
                plan,
                doubts or ["boxes do not settle this question"],
            )
        return verdict

    def steps(self, context: QuestionContext, verdict: Verdict, draft: Draft | None) -> list[Step]:
        """The working that the user sees."""
        question, written = context.question, None if self._composed else draft
        return settle(verdict, question.text, levels_for(question), context.store, written)

    def source_checks(self, context: QuestionContext) -> SourceChecks:
        return SourceChecks(partial(self._flaws, context), context.searches, context.doubts)

    def _flaws(self, context: QuestionContext, plan: Candidate) -> list[str]:
        """Why the text that a plan rests on may be misread. Absence rests on the whole picture."""
        scene = context.store.scenes[plan.image]
        if plan.domain == "objects" or scene.genre == "chart" or scene.file is None:
            return []
        if not (picture := self._gatherer.picture(context, scene)).text:
            return []
        document, found = self._gatherer.document(context.files[scene.file]), []
        for page, boxes in _boxes_read(plan, scene).items():
            shown = document.picture(page - 1, self._gatherer.reader(context)) if page else picture
            found += flaws(shown, _lines_in(shown.lines, boxes))
        elsewhere = any(isinstance(one, Cell) and one.page for one in plan.result.used)
        if context.page_named and elsewhere and plan.plan.operator != "copy_of":
            found.append("the question names one page, and the table has rows on others")
        return found if plan.result.answer else found + unread(picture)

    def _may_be_absent(self, context: QuestionContext, prompt: Prompt, plan: Candidate) -> bool:
        """Whether all was seen that could hold what a plan says is not there."""
        if context.query.pictures[plan.image].frame.pages > 1 or context.names:
            return False
        if plan.domain == "objects":
            # The detector misses things, so it takes the model's word too.
            return not context.answerer.sees(prompt, plan.result.items[0])
        return not self._flaws(context, plan)

    def _to_read(self, draft: Draft) -> str:
        """A composed draft says a long answer four times over. Its first and last steps suffice."""
        if self._composed and len(draft.steps[-1].text) > _LONG_ANSWER:
            return as_text([draft.steps[0], draft.steps[-1]])
        return draft.text

    def _further_plans(
        self, context: QuestionContext, view: Prompt, question: Question, scene: Scene
    ) -> list[Candidate]:
        plans = label_candidates(question, scene, self._gatherer.runner.cards)
        if self._plan_writer:
            view = self._for_writer(view)
            plans += self._plan_writer.candidates(
                question, scene, context.store, view, context.warnings
            )
        return plans

    def _for_writer(self, view: Prompt) -> Prompt:
        return replace(view, letters="", pictures=view.pictures if self._bloom.pictures else ())

    def _needs_closer_look(self, context: QuestionContext, direct: Reply) -> bool:
        plans = (o for o in context.ranked if o.candidate and not o.candidate.quotes)
        planned = max((option.probability for option in plans), default=0)
        lettered = context.store.scenes[0].genre == "photo" and bool(context.store.scenes[0].lines)
        reading = lettered and not planned and context.question.want != "yesno"
        return (
            0 < self._options.edge < self._options.closer_edge
            and max(planned, direct.probability) < (_UNSURE_OF_TEXT if reading else UNSURE)
            and context.question.want != "prose"
            and len(context.query.pictures + context.query.option_pictures) == 1
        )


def _evidence_for_prompt(context: QuestionContext) -> str:
    question, store = context.query.question, context.store
    if context.question.want == "prose":
        sure = [item for item in store.items if item.score is None or item.score >= 0.9]
        return list_evidence(sure, question, context.warnings)[0]
    # Out of a chart or a photo, scraps of text mislead the model more than they help it.
    pages = [s for s in store.shown if s.genre == "document"]
    return printed_text(pages, question, context.warnings)


def _garbled(plan: Candidate) -> bool:
    """Whether it reads a line in a script that OCR lacks. The model may well do better."""
    used = (one for one in plan.result.used if isinstance(one, TextLine))
    doubted = (re.findall(r"[a-z]{4,}", o.text.lower()) for o in used if o.flaw == UNKNOWN_LETTERS)
    # A worn fax is doubted too, but its words are real ones.
    nonsense = any(not any(map(plan.question.embedder.knows, words)) for words in doubted)
    return UNREAD in (plan.result.answer or "") or nonsense


def _boxes_read(plan: Candidate, scene: Scene) -> dict[int | None, set[Box]]:
    """Where a plan's lines, cells and row labels are. The picture's own page is `None`."""
    boxes: dict[int | None, set[Box]] = defaultdict(set)
    labels = scene.table.label_boxes if scene.table else ()
    for record in plan.result.used:
        if isinstance(record, TextLine):
            boxes[None].add(record.box)
        elif isinstance(record, Cell) and record.box:
            boxes[record.page].add(record.box)
            boxes[None].update(filter(None, labels[record.row : record.row + 1]))
    return boxes


def _lines_in(lines: Sequence[TextLine], boxes: Collection[Box]) -> list[TextLine]:
    """A cell may have several lines, and a line may run through several cells."""
    return [
        line
        for line in lines
        if line.box in boxes
        or any(2 * shared_area(line.box, box) > min(area(line.box), area(box)) for box in boxes)
    ]


def _as_said(option: RankedAnswer | None) -> str:
    """A hypothesis as the model would write it."""
    answer = (option.answer or "") if option else ""
    return answer[:1].upper() + answer[1:]


def cut_short(max_tokens: int) -> str:
    return f"the answer was cut at answerer.max_tokens = {max_tokens}"
