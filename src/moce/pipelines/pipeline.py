"""One question in, one answer out."""

import os
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from hashlib import sha256
from importlib.metadata import version
from typing import Any

from moce.documents.open import Images, ImageSource, open_file
from moce.evidence.store import EvidenceStore
from moce.experts.cache import ExpertCache
from moce.experts.registry import build_expert
from moce.experts.runner import ExpertRunner
from moce.models.backends.transformers import TransformersBackend
from moce.models.embedder import SentenceEmbedder
from moce.models.engine import engines_of
from moce.pipelines.backends import UNRECORDED, build_backend
from moce.pipelines.claims.check import Checker
from moce.pipelines.claims.photos import Photos
from moce.pipelines.config import Config, load_config
from moce.pipelines.context import QuestionContext
from moce.pipelines.gather import Gatherer
from moce.pipelines.inputs import check_claim, check_length, claim_to_check, open_inputs
from moce.pipelines.lock import PipelineLock
from moce.pipelines.reason import Direct, Reasoner, cut_short
from moce.pipelines.retrieve.figures import note_cited_pages
from moce.pipelines.retrieve.folder import FolderTable, with_names
from moce.pipelines.retrieve.retriever import Retriever
from moce.pipelines.tables import printed_tables
from moce.reasoning.answerer import Answerer
from moce.reasoning.language.question import Question
from moce.reasoning.length import Length, LengthClassifier
from moce.reasoning.planner.candidate import Candidate
from moce.reasoning.prompts import list_evidence
from moce.reasoning.verdict import Verdict
from moce.retrieval.index import Indexes
from moce.schema.answer import Answer, CheckedAnswer, ParsedTable, Step, Trace
from moce.schema.backend import Backend, Embedder
from moce.schema.expert import Card, Expert
from moce.schema.progress import Progress
from moce.schema.query import Picture, Query
from moce.schema.tables import PrintedTable


class Pipeline:
    """Answers questions about images. Models load when first needed, and stay loaded.

    Settings come from `preset`, then the TOML file `config`, then `overrides` with dotted keys.
    `backend`, `writer`, `embedder` and `experts` replace the parts that the settings would build.
    Calls from several threads are answered one at a time, or overlap if a back end has concurrency.
    """

    def __init__(
        self,
        preset: str | None = None,
        *,
        config: str | os.PathLike[str] | None = None,
        overrides: Mapping[str, Any] | None = None,
        backend: Backend | None = None,
        writer: Backend | None = None,
        embedder: Embedder | None = None,
        experts: Mapping[str, Expert] | None = None,
    ) -> None:
        self.config = settings = load_config(preset, config, overrides, list(experts or ()))
        self.backend = backend or build_backend(settings.answerer, settings.runtime)
        self.writer = writer or (
            build_backend(settings.writer, settings.runtime) if settings.writer else None
        )
        """The model that writes drafts, plans and routes, if that is not the answerer."""
        self._embedder = embedder or SentenceEmbedder(settings.embedder)
        self._lengths = LengthClassifier(self._embedder)
        self.experts = {
            name: (experts or {}).get(name)
            or build_expert(name, settings.experts[name], settings.runtime)
            for name in settings.router.experts
        }
        self._lock = PipelineLock()
        self._answerer = self._lock.share(self.backend)
        drafter = self._lock.share(self.writer or self.backend)
        cache = settings.cache
        disk = ExpertCache(cache.folder, cache.megabytes) if cache.enabled else None
        runner = ExpertRunner(self.experts, settings.experts, settings.runtime, disk)
        self.gatherer = Gatherer(settings, runner, self._answerer, drafter)
        self._retriever = Retriever(settings, self.gatherer, Indexes(self._embedder, disk))
        self._folder = FolderTable(self.gatherer, self._embedder)
        self.reasoner = Reasoner(settings, drafter, self.gatherer)
        self.photos = Photos(settings, self._answerer, drafter, self.gatherer)
        self._checker = Checker(self.photos, self._by_plans, self.reasoner.source_checks)
        self.replaced = bool(backend or writer or embedder or experts)
        """Whether it has parts that its settings would not build."""
        self.calibrated = not self.replaced and _fitted_part(settings) == _FITTED
        """Whether answers carry a `confidence`."""
        self._other_answerer = not (self.replaced or self.calibrated) and _but_for_models(settings)
        writing = self.writer if settings.writes else None
        self._models = {"answerer": self.backend} | ({"writer": writing} if writing else {})
        self.concurrency = max(model.abilities.concurrency for model in self._models.values())
        """How many questions are worth asking at once, each from its own thread."""

    def answer(
        self,
        image: Images,
        question: str,
        *,
        options: Sequence[str] = (),
        option_images: Sequence[ImageSource] = (),
        length: Length | None = None,
    ) -> Answer:
        """`image` is a path, bytes, a PIL image or an array, or a list of these, or a folder.

        `length` takes the place of the setting `answerer.length` for this question.
        """
        return self.trace(
            image, question, options=options, option_images=option_images, length=length
        )[0]

    def trace(
        self,
        image: Images,
        question: str,
        *,
        options: Sequence[str] = (),
        option_images: Sequence[ImageSource] = (),
        length: Length | None = None,
    ) -> tuple[Answer, Trace]:
        """The answer, and how it came about: the router's reasons, the plan and the draft."""
        from moce.report.view import fragment, preview_query

        answer, context = self.run(image, question, options, option_images, length=length)
        answer.display_as(partial(fragment, preview_query(context.query, context.trace)))
        return answer, context.trace

    def check(self, image: Images, claim: str, question: str | None = None) -> CheckedAnswer:
        """Whether the picture or document bears out a caption, or an answer to `question`."""
        from moce.report.view import fragment, preview_query

        check_claim(claim)
        result, context = self.run(image, question or "", claim=claim)
        result.display_as(partial(fragment, preview_query(context.query, context.trace)))
        assert isinstance(result, CheckedAnswer)
        return result

    def tables(
        self,
        file: ImageSource,
        *,
        page: int | None = None,
        watch: Callable[[int, int], None] | None = None,
    ) -> list[PrintedTable]:
        """The tables that a file prints, or that one page does. Only a scan needs a model: OCR.

        `watch` is told how many of how many pages are done.
        """
        with self._lock.hold():
            return printed_tables(self.gatherer, open_file(file), page, watch)

    def run(
        self,
        image: Images,
        question: str,
        options: Sequence[str] = (),
        option_images: Sequence[ImageSource] = (),
        watch: Callable[[str], None] | None = None,
        *,
        length: str | None = None,
        claim: str | None = None,
    ) -> tuple[Answer, QuestionContext]:
        """The answer, which keeps no picture for a notebook, and the question's whole state.

        A `claim` is checked in place of answering, and the question may then be empty.
        """
        checked, asked = self.config.mode == "full" and self.config.bloom.operators, bool(question)
        if claim is not None:
            claim = claim_to_check(claim, options, option_images, checked)
            question, options, length = question or claim, (), "short"
        with self._lock.hold():
            started = time.perf_counter()
            context = self.begin(image, question, options, option_images, watch, length=length)
            verdict, steps = (
                self._reason(context, claim, asked) if checked else self._unchecked(context)
            )
            context.trace.generated_tokens = self._lock.generated_tokens()
            context.timings["total"] = time.perf_counter() - started
        answer = self._as_answer(context, verdict, steps)
        note_cited_pages(context, answer)
        return with_names(answer, context.names) if context.names else answer, context

    def _reason(
        self, context: QuestionContext, claim: str | None, asked: bool
    ) -> tuple[Verdict, list[Step]]:
        """Router, experts, evidence, planner, Bloom draft, answerer, verdict."""
        self.gatherer.first_round(context)
        if context.names:
            self._folder.add_scene(context)
        if claim is not None:
            return self._checker.check(context, claim, asked=asked)
        return self.photos.answer(context, self._by_plans)

    def _by_plans(self, context: QuestionContext) -> tuple[Verdict, list[Step]]:
        if copied := self.reasoner.copied_table(context):
            return copied, self.reasoner.steps(context, copied, None)
        direct, plans = self.propose(context)
        direct = self.reasoner.rank(context, plans, direct)
        draft = self.reasoner.draft(context, direct.prompt)
        after_draft = self.reasoner.answer_after_draft(context, direct, draft)
        verdict = self.reasoner.verdict(context, direct.reply, after_draft)
        return verdict, self.reasoner.steps(context, verdict, draft)

    def propose(self, context: QuestionContext) -> tuple[Direct, list[Candidate]]:
        """The model's direct answer, any evidence that its doubt calls for, and the plans."""
        direct = self.reasoner.direct_answer(context, self.config.answerer.edge)
        sure = 1.0 if context.question.want == "prose" else direct.reply.probability
        self.gatherer.second_round(context, sure=sure)
        return direct, self.reasoner.plans(context, direct)

    def _unchecked(self, context: QuestionContext) -> tuple[Verdict, list[Step]]:
        """The model's word is final: alone, on the evidence, or on a draft as in the paper."""
        mode, options, evidence = self.config.mode, self.config.answerer, ""
        if mode != "bare":
            self.gatherer.first_round(context)
            self.gatherer.second_round(context, sure=None)
        if mode == "experts":
            items, question = context.store.items, context.query.question
            evidence, _ = list_evidence(items, question, context.warnings)
        edge = options.bare_edge if mode == "bare" else options.edge
        prompt = context.answerer.view(edge or None, evidence)
        draft = self.reasoner.draft(context, prompt) if mode == "full" else None
        with context.timed("answerer"):
            reply = context.answerer.ask(prompt, draft.text if draft else "")
        if not reply.finished:
            context.warnings.append(cut_short(options.max_tokens))
        verdict = Verdict(reply.text, "unsupported", doubts=["no code checks this answer"])
        return verdict, self.reasoner.steps(context, verdict, draft) if mode == "full" else []

    def begin(
        self,
        image: Images,
        question: str,
        options: Sequence[str] = (),
        option_images: Sequence[ImageSource] = (),
        watch: Callable[[str], None] | None = None,
        *,
        length: str | None = None,
    ) -> QuestionContext:
        """Check the input, only then load the models that every question needs, and retrieve."""
        check_length(length)
        inputs, progress = (
            open_inputs(image, question, options, option_images),
            Progress(watch=watch),
        )
        with progress.timed("load"), self.gatherer.preloading_ocr(filter(None, inputs.pictures)):
            self.load()
        length = length or self.config.answerer.length
        prose = not (inputs.options or inputs.option_pictures) and (
            self._lengths.wants_prose(inputs.question) if length == "auto" else length == "long"
        )
        asked = Question(inputs.question, self._embedder, prose=prose)
        chosen, parsed = self._retriever.pages(progress, inputs, asked)
        pictures, store = tuple(p.picture for p in chosen if p.picture), EvidenceStore(inputs.names)
        for page, picture in zip(chosen, pictures, strict=False):
            scene = store.add_scene(picture.image.size, picture.frame, page.file, shown=True)
            scene.headings = page.headings
        wording = inputs.question if parsed is asked else parsed.text
        query = Query(pictures, inputs.question, inputs.options, inputs.option_pictures)
        return QuestionContext(
            **vars(progress),
            files=inputs.files,
            names=inputs.names,
            unopened=len(inputs.unread),
            chosen=chosen,
            query=query,
            question=parsed,
            answerer=Answerer(
                self._answerer,
                replace(query, question=wording),
                prose=prose,
                yes_or_no=parsed.want == "yesno",
                max_tokens=self.config.answerer.max_tokens,
            ),
            store=store,
        )

    def load(self) -> None:
        """Load the models that every question needs. An expert loads when it is first called."""
        for model in self._models.values():
            model.load()
        self._embedder.load()

    def settings(self) -> dict[str, Any]:
        """Every setting that can change an answer."""
        weights = (
            self.reasoner.weights.model_dump_json() + self.photos.calibration.model_dump_json()
        )
        fitted = sha256(weights.encode()).hexdigest()[:12]
        own = {"release": version("moce"), "weights": fitted}
        idle: dict[str, Any] = {"cache": True, "answerer": UNRECORDED, "writer": UNRECORDED}
        return self.config.model_dump(mode="json", exclude=idle) | own

    @property
    def cards(self) -> list[Card]:
        """What each expert says of itself, under the name that the settings give it."""
        return self.gatherer.runner.cards

    @property
    def lookahead(self) -> int:
        """How many pictures are worth passing to `expect` at once."""
        return self.backend.lookahead if isinstance(self.backend, TransformersBackend) else 1

    def expect(self, pictures: Sequence[Picture]) -> None:
        """Encode in one batch the pictures that the next questions are about, one each."""
        options = self.config.answerer
        edge = options.bare_edge if self.config.mode == "bare" else options.edge
        if isinstance(self.backend, TransformersBackend) and len(pictures) > 1:
            with self._lock.hold():
                self.backend.encode(pictures, edge or None)

    def afresh(self, overrides: Mapping[str, Any] | None = None) -> "Pipeline":
        """A pipeline with the same loaded models that has seen no picture, and uses no cache."""
        for model in self._models.values():
            model.forget()
        settings = self.config.model_dump() | {"cache.enabled": False, **(overrides or {})}
        return Pipeline(
            overrides=settings,
            backend=self.backend,
            writer=self.writer,
            embedder=self._embedder,
            experts=self.experts,
        )

    def _as_answer(self, context: QuestionContext, verdict: Verdict, steps: list[Step]) -> Answer:
        """Also completes the trace."""
        warnings = context.warnings + [
            search.warning
            for search in context.searches
            if search.warning and verdict.support != "supported"
        ]
        if verdict.answer == "":
            warnings.append("the model gave an empty reply")
        context.trace.rationale = context.answerer.rationale
        context.trace.tables = [
            ParsedTable.of(scene.table, scene, context.store)
            for scene in context.store.shown
            if scene.table and scene.table.items
        ]
        confidence = verdict.confidence if self.calibrated and not context.failed else None
        if self._other_answerer and verdict.support == "supported" and not context.failed:
            confidence = self.photos.calibration.for_other_models(self.photos.suits(context))
        answer = Answer(
            answer=verdict.answer or None,
            support=verdict.support,
            confidence=None if confidence is None else round(confidence, 2),
            alternatives=verdict.alternatives,
            warnings=list(dict.fromkeys(warnings)),
            steps=steps,
            evidence=context.store.items,
            experts=list(context.experts),
            models={role: model.identity for role, model in self._models.items()} | context.experts,
            engines=engines_of(self._models | {n: self.experts.get(n) for n in context.experts}),
            timings={stage: round(seconds, 3) for stage, seconds in context.timings.items()},
        )
        return CheckedAnswer(**dict(answer), claims=context.claims) if context.claims else answer


def _fitted_part(config: Config) -> dict[str, Any]:
    """The settings on which the calibration of `confidence` depends."""
    unused = set(config.experts) - set(config.router.experts)
    return config.model_dump(
        exclude={
            "cache": True,
            "runtime": True,
            "answerer": {"max_tokens", "bare_edge", "length"},
            "experts": unused,
        }
    )


def _but_for_models(config: Config) -> bool:
    """Whether another model answers, over the same evidence as by default."""
    fitted, free = _fitted_part(config), ("preset", "answerer", "writer", "bloom")
    other = fitted["answerer"].get("model") != _FITTED["answerer"]["model"]
    return other and all(fitted[key] == _FITTED[key] for key in _FITTED if key not in free)


_FITTED = _fitted_part(load_config())
