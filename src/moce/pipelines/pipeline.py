"""One question in, one answer out."""

import os
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from hashlib import sha256
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

from moce.documents.open import Images, ImageSource, open_file
from moce.evidence.store import EvidenceStore
from moce.experts.cache import ExpertCache
from moce.experts.registry import build_expert
from moce.experts.runner import ExpertRunner
from moce.models.backends.transformers import TransformersBackend
from moce.models.embedder import shared_embedder
from moce.models.engine import engines_of, text_engine
from moce.models.threads import cores
from moce.pipelines.backends import UNRECORDED, build_backend
from moce.pipelines.claims.check import Checker
from moce.pipelines.claims.photos import Photos
from moce.pipelines.config import Config, load_config
from moce.pipelines.context import QuestionContext
from moce.pipelines.gather import Gatherer
from moce.pipelines.inputs import Inputs, check_claim, check_length, claim_to_check, open_inputs
from moce.pipelines.lock import PipelineLock
from moce.pipelines.reason import Reasoner, cut_short
from moce.pipelines.records import asks_record
from moce.pipelines.retrieve.figures import note_cited_pages
from moce.pipelines.retrieve.folder import FolderTable, with_names
from moce.pipelines.retrieve.retriever import Retriever
from moce.pipelines.tables import printed_tables
from moce.reasoning.answerer import Answerer
from moce.reasoning.language.question import Question
from moce.reasoning.length import Length, LengthClassifier
from moce.reasoning.prompts import list_evidence
from moce.reasoning.verdict import Verdict
from moce.records.questions.intents import exact_intent
from moce.retrieval.index import Indexes
from moce.schema.answer import Answer, CheckedAnswer, ParsedTable, Step, Trace
from moce.schema.backend import Backend, Embedder
from moce.schema.expert import Card, Expert
from moce.schema.extraction import Extraction
from moce.schema.progress import Progress
from moce.schema.query import Picture, Query
from moce.schema.tables import PrintedTable

if TYPE_CHECKING:
    from moce.pipelines.extraction.extractor import Extractor
    from moce.records.user_schema import SchemaSource


class Pipeline:
    """Answers questions about images. Models load when first needed, and stay loaded.

    Settings come from `preset`, then the TOML file `config`, then `overrides` with dotted keys.
    `backend`, `writer`, `embedder` and `experts` replace the parts that the settings would build.
    It may be called from several threads. Questions then overlap while their models compute.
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
        self._embedder = embedder or shared_embedder(
            settings.embedder.model, settings.embedder.revision, text_engine(settings.runtime)
        )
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
        small = settings.answerer.model == _DEFAULT.answerer.model and not backend
        self.reasoner = Reasoner(settings, drafter, self.gatherer, small)
        self.photos = Photos(settings, self._answerer, drafter, self.gatherer)
        self._checker = Checker(self.photos, self.reasoner.answer, self.reasoner.source_checks)
        self.replaced = bool(backend or writer or embedder or experts)
        """Whether it has parts that its settings would not build."""
        own = bool(backend or writer or embedder)
        self.calibrated = not own and _fitted_part(settings) == _fitted_part(_DEFAULT)
        """Whether answers carry a `confidence`, unless an expert that is no default took part."""
        self._other_answerer = not (own or self.calibrated) and _but_for_models(settings)
        self.other_experts = set(experts or ()) | {
            name for name in self.experts if settings.experts[name] != _DEFAULT.experts.get(name)
        }
        writing = self.writer if settings.writes else None
        self._models = {"answerer": self.backend} | ({"writer": writing} if writing else {})
        self.remote = max(model.abilities.concurrency for model in self._models.values()) > 1
        """Whether a model that answers or writes takes many prompts at once."""
        overlaps = small and not self.replaced and settings.runtime.engine == "auto" and cores() > 1
        self.concurrency = max(
            1 + overlaps, *(m.abilities.concurrency for m in self._models.values())
        )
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

    def extract(self, file: ImageSource, schema: "SchemaSource") -> Extraction:
        """A file's typed fields and rows.

        `schema` is `invoice`, `receipt` or `statement`; a JSON Schema or its path; or a pydantic
        model. Under the first three, only a scan needs more than the embedder: OCR.
        """
        return self.extractor.extract(file, self.extractor.prepare(schema))

    @cached_property
    def extractor(self) -> "Extractor":
        """Imported when first needed, so that a question does not wait for it."""
        from moce.pipelines.extraction.extractor import Extractor

        return Extractor(self.config, self.gatherer, self._embedder, self._lock, self.run)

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
            check_length(length)
            inputs = open_inputs(image, question, options, option_images)
            begin = partial(self._begin, inputs, watch, length)
            settled = None
            if checked and claim is None and asks_record(inputs):
                settled = self.reasoner.by_record(context := begin(search=False))
            if not settled:
                context = begin()
                settled = (
                    self._reason(context, claim, asked) if checked else self._unchecked(context)
                )
            verdict, steps = settled
            context.trace.generated_tokens = self._lock.generated_tokens()
            context.timings["total"] = time.perf_counter() - started
        answer = self._as_answer(context, verdict, steps)
        note_cited_pages(context, answer)
        return with_names(answer, context.names) if context.names else answer, context

    def _reason(
        self, context: QuestionContext, claim: str | None, asked: bool
    ) -> tuple[Verdict, list[Step]]:
        """A record, or else router, experts, evidence, planner, Bloom draft, answerer, verdict."""
        if claim is None and (settled := self.reasoner.by_record(context)):
            return settled
        self.gatherer.first_round(context)
        if context.names:
            self._folder.add_scene(context)
        if claim is not None:
            return self._checker.check(context, claim, asked=asked)
        return self.photos.answer(context, self.reasoner.answer)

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
        """Check the input, and retrieve. Each model loads when it is first asked."""
        check_length(length)
        return self._begin(open_inputs(image, question, options, option_images), watch, length)

    def _begin(
        self,
        inputs: Inputs,
        watch: Callable[[str], None] | None,
        length: str | None,
        search: bool = True,
    ) -> QuestionContext:
        """Without a `search`, the first page stands for the file."""
        progress = Progress(watch=watch)
        length = length or self.config.answerer.length
        prose = not (inputs.options or inputs.option_pictures) and (
            self._wants_prose(inputs.question) if length == "auto" else length == "long"
        )
        asked = Question(inputs.question, self._embedder, prose=prose)
        chosen, parsed = self._retriever.pages(progress, inputs, asked, search)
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

    def _wants_prose(self, question: str) -> bool:
        """A plain question for a record's field is known to be short, without the embedder."""
        return not exact_intent(question, ["fields"]) and self._lengths.wants_prose(question)

    def load(self) -> None:
        """Load the answerer and the embedder now. An expert loads when it is first called."""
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
        fresh = Pipeline(
            overrides=settings,
            backend=self.backend,
            writer=self.writer,
            embedder=self._embedder,
            experts=self.experts,
        )
        fresh.reasoner.small_model = self.reasoner.small_model
        return fresh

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
        usual = not context.failed and self.other_experts.isdisjoint(context.experts)
        confidence = verdict.confidence if self.calibrated and usual else None
        if self._other_answerer and verdict.support == "supported" and usual:
            confidence = self.photos.calibration.for_other_models(self.photos.suits(context))
        called = {name: self.experts.get(name) for name in context.experts}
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
            engines=engines_of(self._models | called | {"embedder": self._embedder}),
            timings={stage: round(seconds, 3) for stage, seconds in context.timings.items()},
        )
        return CheckedAnswer(**dict(answer), claims=context.claims) if context.claims else answer


def _fitted_part(config: Config) -> dict[str, Any]:
    """The settings on which the calibration of `confidence` depends, but for the experts."""
    return config.model_dump(
        exclude={
            "cache": True,
            "extract": True,
            "runtime": True,
            "answerer": {"max_tokens", "bare_edge", "length", "ask"},
            "router": {"experts"},
            "experts": True,
        }
    )


def _but_for_models(config: Config) -> bool:
    """Whether another model answers, over the same evidence as by default."""
    fitted, usual = _fitted_part(config), _fitted_part(_DEFAULT)
    free = ("preset", "answerer", "writer", "bloom")
    other = fitted["answerer"].get("model") != usual["answerer"]["model"]
    return other and all(fitted[key] == usual[key] for key in usual if key not in free)


_DEFAULT = load_config()
