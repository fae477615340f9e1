"""The stages after the evidence: plans, a Bloom draft, the answerer and the verdict."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from moce.documents.legibility import flaws, unread
from moce.evidence.geometry import Box, area, shared_area
from moce.evidence.records import Cell, Record, TextLine
from moce.evidence.scene import Scene
from moce.models.engine import text_engine
from moce.pipelines.config import Config
from moce.pipelines.context import QuestionContext
from moce.pipelines.gather import Gatherer
from moce.pipelines.records import RecordAnswerer
from moce.reasoning.asking import LIKELY, POSSIBLE, stands_alone, without_weak_absence
from moce.reasoning.bloom.base import DraftRequest, Verbalizer, as_text, levels_for
from moce.reasoning.bloom.composed import Composed
from moce.reasoning.bloom.generated import Generated, worked_step
from moce.reasoning.bloom.settle import settle
from moce.reasoning.candidate import Candidate
from moce.reasoning.confidence import Witnesses
from moce.reasoning.prompts import list_evidence, printed_text
from moce.reasoning.proposals.labels import read_answer
from moce.reasoning.proposals.propose import propose, quotation
from moce.reasoning.proposals.table_copy import COPY, copy_plan
from moce.reasoning.proposals.written_plans import write_plan
from moce.reasoning.router import UNSURE
from moce.reasoning.verdict import (
    SourceChecks,
    Verdict,
    hypothesis,
    is_rival,
    judge,
    judge_alone,
    rivals,
    with_record,
)
from moce.reasoning.weights import FittedWeights, shipped
from moce.schema.answer import Draft, Step
from moce.schema.backend import Backend, Prompt, Reply

_UNSURE_OF_TEXT = 0.8
_LIKELY_RECORD = 0.6
_LONG_ANSWER = 20


class Direct(NamedTuple):
    """What the model answers before it has read any draft, and the prompt that it was given."""

    prompt: Prompt
    reply: Reply


class Reasoner:
    def __init__(
        self, config: Config, writer: Backend, gatherer: Gatherer, small_model: bool
    ) -> None:
        """`small_model` is whether the answerer is the default one."""
        self._options, self._gatherer = config.answerer, gatherer
        self._engine = text_engine(config.runtime)
        self.small_model = small_model
        self._bloom = bloom = config.bloom
        self._composed = bloom.verbalizer == "composed"
        self._writer, self._records = writer, RecordAnswerer(gatherer)
        self._verbalizer: Verbalizer = (
            Composed()
            if self._composed
            else Generated(writer, grammar=bloom.grammar, max_tokens=bloom.max_tokens)
        )
        self.weights: FittedWeights = shipped()

    def by_record(self, context: QuestionContext) -> tuple[Verdict, list[Step]] | None:
        """From an invoice's, a receipt's or a statement's record, if that is likely to be right."""
        context.recorded = plan = self._records.plan(context)
        if plan is None or self._options.ask == "always" or plan.probability < _LIKELY_RECORD:
            return None
        verdict = judge_alone(plan, (), self.source_checks(context))
        if verdict.answer is None and verdict.doubts:
            return None
        context.ranked, context.trace.plan = [plan], plan.plan
        return verdict, self.steps(context, verdict, None)

    def answer(self, context: QuestionContext) -> tuple[Verdict, list[Step]]:
        """Planner, Bloom draft, answerer, verdict. A page seldom needs the model."""
        if verdict := self._copied_table(context):
            return verdict, self.steps(context, verdict, None)
        self.plan(context)
        if verdict := self._without_model(context):
            return verdict, self.steps(context, verdict, None)
        direct = self.direct_answer(context)
        draft = self.draft(context, direct.prompt)
        verdict = self._verdict(context, direct.reply, self._after_draft(context, direct, draft))
        return verdict, self.steps(context, verdict, draft)

    def _copied_table(self, context: QuestionContext) -> Verdict | None:
        """The answer to a request for a whole table. A model could only miscopy it."""
        (scene, *others), question = context.store.shown, context.question
        if others or context.query.letters or not (found := copy_plan(question, scene)):
            return None
        plan, tables = found
        for table in tables:
            if table.printed:
                context.store.use_printed(scene.index, table)
        context.trace.plan = plan.plan
        return replace(judge_alone(plan, (), self.source_checks(context)), confidence=None)

    def plan(self, context: QuestionContext) -> None:
        """Fills `context.ranked`."""
        write, store = None, context.store
        if self._bloom.plans and not self._composed:
            view = self._for_writer(context.answerer.view(self._options.edge or None, ""))
            asked = (self._bloom.max_tokens, context.question.text, context.warnings)
            write = partial(write_plan, self._writer, view, *asked)
        with context.timed("planning"):
            cards = self._gatherer.runner.cards
            asking = (context.query, context.question, store.scenes, cards)
            plans = propose(*asking, write, self._engine)
        if (recorded := context.recorded) and recorded.result.answer:
            plans = with_record(plans, recorded)
        context.ranked = [
            plan
            for plan in plans
            if plan.result.answer
            or (is_rival(plan, plans[0]) and self._may_be_absent(context, plan))
        ]
        for plan in context.ranked[:1]:
            context.trace.plan, scene = plan.plan, store.scenes[plan.image]
            read = set(plan.result.used)
            for table in scene.printed_tables if scene.shown and scene.genre != "chart" else ():
                if not read.isdisjoint((*table.items, *table.stubs)):
                    store.use_printed(scene.index, table)

    def _without_model(self, context: QuestionContext) -> Verdict | None:
        """The answer about a page or a chart, if the model's word would not change it."""
        plans = without_weak_absence(context.ranked)
        if not (plans and self._composed) or self._options.ask == "always":
            return None
        best, checks = plans[0], self.source_checks(context)
        if (genre := context.store.scenes[best.image].genre) == "photo":
            return None
        if best.ranked and best.probability >= self.weights.threshold:
            verdict = judge_alone(best, context.ranked, checks)
            if verdict.support == "supported":
                return verdict
        # On a chart, the model's agreement may yet make a sound plan `supported`.
        if not self.small_model or context.query.letters or (genre == "chart" and best.sound):
            return None
        if best.domain == "text" or best.probability < LIKELY:
            self._gatherer.second_round(context, sure=1.0)
        witnesses = self.witnesses(context, None)
        read = witnesses.read.probability if witnesses.read else 0
        only_text = all(picture.is_text for picture in context.query.pictures)
        if not stands_alone(best, max(best.probability, read / 2), only_text):
            return None
        rest = [plan for plan in context.ranked if plan is not best]
        return judge([best, *rest], witnesses, None, checks, self.weights)

    def direct_answer(self, context: QuestionContext) -> Direct:
        """If nothing is sure, the experts and then the model look closer."""

        def ask(edge: int) -> Direct:
            prompt = context.answerer.view(edge or None, _evidence_for_prompt(context))
            with context.timed("answerer"):
                return Direct(prompt, context.answerer.ask(prompt))

        direct = ask(self._options.edge)
        sure = 1.0 if context.question.want == "prose" else direct.reply.probability
        self._gatherer.second_round(context, sure=sure)
        if not self._needs_closer_look(context, direct.reply):
            return direct
        context.trace.routing.append(
            "answerer: a closer look, as neither it nor the evidence is sure"
        )
        return ask(self._options.closer_edge)

    def draft(self, context: QuestionContext, prompt: Prompt) -> Draft | None:
        """The Bloom steps for the best plan, or for none (Eq. 4)."""
        best = hypothesis(context.ranked)
        others = rivals(context.ranked, best) if best else []
        request = DraftRequest(
            context.query.question,
            levels_for(context.question),
            context.store,
            self._for_writer(prompt),
            best,
            [other.result.answer for other in others if other.result.answer],
            context.warnings,
            context.query.options,
        )
        with context.timed("draft"):
            draft = self._verbalizer.draft(request)
        if draft is not None:
            context.trace.draft, context.trace.worked = draft.text, worked_step(request)
        return draft

    def _after_draft(
        self, context: QuestionContext, direct: Direct, draft: Draft | None
    ) -> Reply | None:
        """Eq. 5. After a composed draft, it only shows whether the model still dissents."""
        best = hypothesis(context.ranked)
        if draft is None or (
            best and self._composed and (best.result.says(direct.reply.text) or not best.sound)
        ):
            return None
        guess = (best.result.answer or "") if best else ""
        with context.timed("answerer"):
            return context.answerer.ask(
                direct.prompt, self._to_read(draft), guess[:1].upper() + guess[1:]
            )

    def witnesses(self, context: QuestionContext, direct: Reply | None) -> Witnesses:
        scenes, plans = context.store.scenes, context.ranked
        read = None if context.query.letters else read_answer(scenes, self._gatherer.runner.cards)
        return Witnesses(direct, read, scenes[plans[0].image if plans else 0].genre == "chart")

    def _verdict(
        self, context: QuestionContext, direct: Reply, after_draft: Reply | None
    ) -> Verdict:
        plans, scenes = context.ranked, context.store.scenes
        if context.question.want == "prose":
            verdict = Verdict((after_draft or direct).text, "unsupported")
        else:
            witnesses, checks = self.witnesses(context, direct), self.source_checks(context)
            verdict = judge(plans, witnesses, after_draft, checks, self.weights)
            planned = verdict.candidate and verdict.candidate.result.says(verdict.answer)
            if (
                not planned
                and verdict.support == "unsupported"
                and (quoted := quotation(verdict.answer, scenes))
            ):
                verdict.candidate, verdict.doubts = quoted, list(quoted.doubts)
        if any(r and not r.finished and r.text == verdict.answer for r in (direct, after_draft)):
            context.warnings.append(cut_short(self._options.max_tokens))
        return verdict

    def steps(self, context: QuestionContext, verdict: Verdict, draft: Draft | None) -> list[Step]:
        """The working that the user sees."""
        question, written = context.question, None if self._composed else draft
        return settle(verdict, question.text, levels_for(question), context.store, written)

    def source_checks(self, context: QuestionContext) -> SourceChecks:
        return SourceChecks(partial(self._flaws, context), context.doubts)

    def _flaws(self, context: QuestionContext, plan: Candidate) -> list[str]:
        """Why the text that a plan rests on may be misread. Absence rests on the whole picture."""
        store, found = context.store, []
        by_scene: dict[int, list[Record]] = defaultdict(list)
        for record in plan.result.used:
            by_scene[store.scene_of(record, plan.image).index].append(record)
        for scene in map(store.scenes.__getitem__, by_scene):
            if plan.domain == "objects" or scene.genre == "chart" or scene.file is None:
                continue
            if not (picture := self._gatherer.picture(context, scene)).text:
                continue
            document = self._gatherer.document(context.files[scene.file])
            for page, boxes in _boxes_read(by_scene[scene.index], scene).items():
                shown = (
                    document.picture(page - 1, self._gatherer.reader(context)) if page else picture
                )
                found += flaws(shown, _lines_in(shown.lines, boxes))
            found += [] if plan.result.answer else unread(picture)
        elsewhere = any(isinstance(one, Cell) and one.page for one in plan.result.used)
        if context.page_named and elsewhere and not plan.plan.startswith(COPY):
            found.append("the question names one page, and the table has rows on others")
        return found

    def _may_be_absent(self, context: QuestionContext, plan: Candidate) -> bool:
        """Whether all was seen that could hold what a plan says is not there."""
        pages = sum(file.count for file in context.files)
        whole = context.page_named or len(context.chosen) >= pages
        return whole and not context.names and not self._flaws(context, plan)

    def _to_read(self, draft: Draft) -> str:
        """A composed draft says a long answer four times over. Its first and last steps suffice."""
        if self._composed and len(draft.steps[-1].text) > _LONG_ANSWER:
            return as_text([draft.steps[0], draft.steps[-1]])
        return draft.text

    def _for_writer(self, view: Prompt) -> Prompt:
        return replace(view, letters="", pictures=view.pictures if self._bloom.pictures else ())

    def _needs_closer_look(self, context: QuestionContext, direct: Reply) -> bool:
        planned = max((plan.probability for plan in context.ranked), default=0)
        photo = (scene := context.store.scenes[0]).genre == "photo"
        if self.small_model and not photo and planned >= POSSIBLE:
            # It reads print no better than the experts have, however closely it looks.
            return False
        reading = photo and bool(scene.lines) and not planned and context.question.want != "yesno"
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


def _boxes_read(records: Sequence[Record], scene: Scene) -> dict[int | None, set[Box]]:
    """Where a plan's lines, cells and row labels are. The picture's own page is `None`."""
    boxes: dict[int | None, set[Box]] = defaultdict(set)
    for record in records:
        if isinstance(record, TextLine):
            boxes[None].add(record.box)
        elif isinstance(record, Cell) and record.box:
            boxes[record.page].add(record.box)
            for table in (t for t in scene.printed_tables if any(record is c for c in t.items)):
                boxes[None].update(filter(None, table.label_boxes[record.row : record.row + 1]))
    return boxes


def _lines_in(lines: Sequence[TextLine], boxes: Collection[Box]) -> list[TextLine]:
    """A cell may have several lines, and a line may run through several cells."""
    return [
        line
        for line in lines
        if line.box in boxes
        or any(2 * shared_area(line.box, box) > min(area(line.box), area(box)) for box in boxes)
    ]


def cut_short(max_tokens: int) -> str:
    return f"the answer was cut at answerer.max_tokens = {max_tokens}"
