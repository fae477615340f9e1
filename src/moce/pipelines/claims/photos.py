"""The path of a question about a photo: claims, their evidence, the model's answer, the steps."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from moce.claims import steps as wording
from moce.claims.calibration import shipped
from moce.claims.choices import choose
from moce.claims.descriptions import check_description
from moce.claims.english.reading import Reading, named_picture, read_question
from moce.claims.examiner import Examiner
from moce.claims.grounding import Grounds
from moce.claims.opinions import Opinions
from moce.claims.verdict import false_premise, judge
from moce.claims.weighing import Option, Weighing, weigh
from moce.evidence.scene import Scene
from moce.pipelines.backends import TransformersAnswerer
from moce.pipelines.config import Config
from moce.pipelines.context import QuestionContext
from moce.pipelines.gather import Gatherer
from moce.pipelines.reason import cut_short
from moce.reasoning.bloom.base import DraftRequest, as_text, levels_for
from moce.reasoning.bloom.composed import word_step
from moce.reasoning.bloom.generated import Generated, worked_step
from moce.reasoning.bloom.settle import with_written
from moce.reasoning.prompts import list_evidence
from moce.reasoning.verdict import SourceChecks, Verdict
from moce.schema.answer import Draft, Step
from moce.schema.backend import Backend, Prompt, Reply

Outcome = tuple[Verdict, list[Step]]
_SURE_OF_OBJECT = 0.9


class Photos:
    def __init__(
        self, config: Config, answerer: Backend, writer: Backend, gatherer: Gatherer
    ) -> None:
        self._config, self._answerer, self._gatherer = config, answerer, gatherer
        bloom = config.bloom
        self._writer = (
            Generated(writer, grammar=bloom.grammar, max_tokens=bloom.max_tokens)
            if bloom.verbalizer == "generated"
            else None
        )
        self.calibration = shipped()
        self._other_model = config.answerer.model != TransformersAnswerer().model

    def answer(
        self, context: QuestionContext, by_plans: Callable[[QuestionContext], Outcome]
    ) -> Outcome:
        """`by_plans` answers about charts, pages, and a photo's text, labels or passages."""
        if not self.suits(context):
            return by_plans(context)
        examiner, reading = self.subject(context)
        if context.question.want == "prose":
            return self._describe(context, examiner, reading)
        if not self.is_read(examiner.grounds.scene, reading):
            direct = self.ask(context, examiner, reading)
            if not examiner.grounds.scene.objects and reading.task == "open":
                self._gatherer.second_round(context, sure=direct.probability)
            if not self.is_read(examiner.grounds.scene, reading):
                return self._weighed(context, examiner, reading, direct)
        verdict, steps = by_plans(context)
        if verdict.candidate is None and verdict.answer:
            weighing = weigh(examiner, replace(reading, task="open"), "", Reply(verdict.answer, 1))
            shown = wording.of_answer(examiner, reading, weighing, weighing.best, verdict, {})
            return verdict, self._steps(context, examiner, shown, verdict)
        return verdict, wording.with_sightings(examiner, reading, verdict, steps, context.store)

    @staticmethod
    def suits(context: QuestionContext) -> bool:
        scenes = context.store.scenes
        return all(s.genre == "photo" for s in scenes) and not context.query.option_pictures

    @staticmethod
    def is_read(scene: Scene, reading: Reading) -> bool:
        """Whether the answer may be in the photo's print, or in what a plug-in says of it."""
        read = bool(scene.lines) and not (reading.is_about_boxes or reading.is_measurable)
        return read or any(scene.labels.values()) or any(scene.passages.values())

    def examiner(self, context: QuestionContext, scene: Scene) -> Examiner:
        picture, options = context.query.pictures[scene.index], self._config.answerer
        follow = partial(self._gatherer.follow, context, scene.index)
        grounds = Grounds(context.store, scene, picture, self._gatherer.runner.cards, follow)
        view = Prompt((picture,), "", edge=options.edge or None)
        opinions = Opinions(self._answerer, view, context, options.max_tokens)
        return Examiner(grounds, opinions, self.calibration)

    def subject(self, context: QuestionContext) -> tuple[Examiner, Reading]:
        """The picture that is named, or else the one that shows the question's things best."""
        scenes = context.store.scenes
        named, text = named_picture(context.question.text, len(scenes))
        reading = read_question(text)
        examiners = [self.examiner(context, s) for s in scenes if named in (None, s.index)]
        if len(examiners) == 1:
            return examiners[0], reading
        best = max(
            examiners, key=lambda e: sum(e.grounds.search(t.noun).score for t in reading.things)
        )
        # One picture can show that a thing is there, but no more than that.
        there = reading.is_measurable and all(
            c.kind == "presence" and not c.negated for c in reading.claims
        )
        return best, reading if there else replace(reading, task="open", hedged=True)

    def ask(self, context: QuestionContext, examiner: Examiner, reading: Reading) -> Reply:
        """The model's own answer. It is shown no options where boxes can choose among them."""
        answerer = context.answerer
        if context.query.options and reading.is_about_boxes:
            plain = answerer.about(replace(context.query, options=()))
            with context.timed("answerer"):
                reply = plain.ask(plain.view(self._config.answerer.edge or None))
            return reply
        prompt = answerer.view(self._config.answerer.edge or None)
        with context.timed("answerer"):
            reply = answerer.ask(prompt)
        examiner.opinions.remember(prompt, reply)
        return reply

    def weighing(
        self, context: QuestionContext, examiner: Examiner, reading: Reading, direct: Reply
    ) -> tuple[Weighing, str]:
        """The answers weighed, and the model's own in their form."""
        query = context.query
        if not query.options:
            return weigh(examiner, reading, query.question, direct), direct.text
        options = dict(zip(query.letters, query.options, strict=True))
        lettered = partial(self.ask, context, examiner, replace(reading, task="open"))
        plain = direct if reading.is_about_boxes else None
        return choose(
            examiner, reading, query.question, options, plain, lettered if plain else lambda: direct
        )

    def _weighed(
        self, context: QuestionContext, examiner: Examiner, reading: Reading, direct: Reply
    ) -> Outcome:
        query = context.query
        weighing, own = self.weighing(context, examiner, reading, direct)
        best = (not query.options and false_premise(examiner, reading, weighing)) or weighing.best
        proved = not best.doubts and best.probability >= self.calibration.sure
        options = dict(zip(query.letters, query.options, strict=True))
        view = context.answerer.view(self._config.answerer.edge or None)

        def staged(best: Option) -> tuple[Verdict, list[Step]]:
            verdict = judge(examiner, weighing, best, own, self.sources(context, best.answer))
            shown = wording.of_answer(examiner, reading, weighing, best, verdict, options)
            return verdict, self._steps(context, examiner, shown, verdict)

        if self._other_model and not proved:
            if self._writer is None and weighing.named_in(own) is not best:
                with context.timed("answerer"):
                    direct = context.answerer.ask(view, as_text(staged(best)[1]))
                own = direct.text
            # The weights were fitted to one small model. Only proof overrules another.
            best = weighing.named_in(own) or Option(
                own, {}, [], ["the evidence does not settle it"]
            )
        verdict, steps = staged(best)
        if verdict.candidate and verdict.candidate.result.work:
            context.trace.plan = str(verdict.candidate.plan)
            work, index = verdict.candidate.result.work, examiner.grounds.scene.index
            context.trace.worked = word_step("ILLUSTRATE", work, context.store, index)
        context.trace.draft = as_text(steps)
        if draft := self._written(context, view, verdict):
            # Eq. 5. It decides only what the evidence has left open.
            with context.timed("answerer"):
                direct = context.answerer.ask(view, draft.text)
            if best.doubts and best.answer and direct.text != verdict.answer:
                verdict = Verdict(direct.text, "unsupported", doubts=verdict.doubts)
                steps[-1] = Step(level="FINAL", text=wording.final(verdict))
            steps = with_written(steps, draft, verdict, context.store)
        if not direct.finished and direct.text == verdict.answer:
            context.warnings.append(cut_short(self._config.answerer.max_tokens))
        return verdict, steps

    def sources(self, context: QuestionContext, answer: str | None) -> SourceChecks:
        several = (
            len(context.store.scenes) > 1
            and named_picture(context.question.text, len(context.store.scenes))[0] is None
        )
        paged = (
            any(picture.frame.pages > 1 for picture in context.query.pictures)
            and not context.page_named
        )
        partly = ["one picture does not show what the others hold"] * (
            (several or paged or bool(context.names)) and answer != "yes"
        )
        return SourceChecks(lambda plan: partly, context.doubts)

    def _describe(self, context: QuestionContext, examiner: Examiner, reading: Reading) -> Outcome:
        items = [
            i for i in context.store.items if i.score is not None and i.score >= _SURE_OF_OBJECT
        ]
        evidence, _ = list_evidence(items, context.query.question, context.warnings)
        view = context.answerer.view(self._config.answerer.edge or None, evidence)
        draft = self._written(context, view, Verdict(None, "unsupported"))
        with context.timed("answerer"):
            reply = context.answerer.ask(view, draft.text if draft else "")
        if not reply.finished:
            context.warnings.append(cut_short(self._config.answerer.max_tokens))
        checked = check_description(examiner, reply.text, prune=len(context.store.scenes) == 1)
        if checked.refuted:
            nouns = ", ".join(found.claim.thing.noun for found in checked.refuted)
            context.warnings.append(f"the model also described what was not detected: {nouns}")
        verdict = Verdict(checked.text, "unsupported", doubts=["only its objects were checked"])
        shown = wording.of_description(examiner, reading, checked)
        steps = self._steps(context, examiner, shown, verdict)
        return verdict, with_written(steps, draft, verdict, context.store) if draft else steps

    def _written(self, context: QuestionContext, view: Prompt, verdict: Verdict) -> Draft | None:
        """Eq. 4, where a model writes the draft."""
        if self._writer is None:
            return None
        pictures = view.pictures if self._config.bloom.pictures else ()
        plan = verdict.candidate if verdict.candidate and verdict.candidate.result.work else None
        request = DraftRequest(
            context.query.question,
            levels_for(context.question),
            context.store,
            replace(view, letters="", pictures=pictures),
            plan,
            verdict.alternatives,
            context.warnings,
            context.query.options,
        )
        with context.timed("draft"):
            draft = self._writer.draft(request)
        context.trace.draft = draft.text if draft else None
        context.trace.worked = worked_step(request)
        return draft

    @staticmethod
    def _steps(
        context: QuestionContext, examiner: Examiner, shown: wording.Wording, verdict: Verdict
    ) -> list[Step]:
        image, levels = examiner.grounds.scene.index, levels_for(context.question)
        return wording.as_steps(shown, levels, context.store, image, wording.final(verdict))
