"""Gathering evidence: the router picks experts, and what they find goes into the store."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property, partial

from cachetools import LRUCache

from moce.claims.grounding import aimed
from moce.documents.charts.ground import ground
from moce.documents.document import PageTables, ParsedDocument, Read
from moce.documents.scripts import script_warnings
from moce.documents.transforms import turned, with_text
from moce.evidence.records import Document, Kind, Table, TextLines
from moce.experts.ocr import Ocr
from moce.experts.runner import ExpertRunner
from moce.pipelines.config import Config
from moce.pipelines.context import QuestionContext
from moce.reasoning.picture_kind import Glance, genre, glance, texture
from moce.reasoning.retrieval import choose_table
from moce.reasoning.router import Router, choose
from moce.reasoning.structured import Malformed
from moce.schema.backend import Backend, Prompt
from moce.schema.expert import Card, Request, Route
from moce.schema.progress import Progress
from moce.schema.query import Pages, Picture, TextSource


class Gatherer:
    def __init__(
        self, config: Config, runner: ExpertRunner, answerer: Backend, writer: Backend
    ) -> None:
        self._config, self.runner = config, runner
        self._answerer, self._writer = answerer, writer
        self._ocr_loaded = False
        self._documents: LRUCache[Pages, ParsedDocument] = LRUCache(1)

    @cached_property
    def _router(self) -> Router:
        return Router(self.runner.cards, self._config.router.budget)

    @contextmanager
    def preloading_ocr(self, pictures: Iterable[Picture]) -> Iterator[None]:
        """While other models load, load OCR on another core, if a picture is sure to need it."""
        ocr, first, self._ocr_loaded = self.runner.experts.get("ocr"), not self._ocr_loaded, True
        wanted = first and isinstance(ocr, Ocr) and self._config.mode != "bare"
        with ThreadPoolExecutor(1) as pool:
            if ocr and wanted and any(not p.text and texture(p)[0] for p in pictures):
                # Two threads must not import it at once. A failure shows when OCR is called.
                import torch  # noqa: F401

                pool.submit(ocr.load)
            yield

    def providers(self, *kinds: Kind) -> list[Card]:
        return self._router.providers(*kinds)

    def glance(self, progress: Progress, picture: Picture) -> Glance:
        if picture.beside_charts:
            return Glance(chart=0, document=1, flat=True, coloured=False)
        edge = self._config.answerer.edge or None
        with progress.timed("glance"):
            return self.runner.once(
                (picture.digest,), partial(glance, picture, self._answerer, edge)
            )

    def read(
        self, progress: Progress, picture: Picture, why: str, straighten: bool = True
    ) -> Picture:
        """The picture with its text, if an expert can read that. It is turned upright first."""
        for card in self.providers("text", "document")[:1]:
            request = Request(straighten=straighten and not picture.text)
            seen = self.runner.observe(progress, picture, Route(card, why, request))
            if isinstance(seen, TextLines) and seen.tilt:
                progress.trace.routing.append(f"the picture is turned by {seen.tilt:g} degrees")
                with progress.timed("straightening"):
                    upright = turned(picture, seen.tilt)
                return self.read(progress, upright, why, straighten=False)
            if isinstance(seen, TextLines | Document):
                return with_text(
                    picture, TextSource(card.name, progress.experts[card.name], seen.items)
                )
        return picture

    def reader(self, progress: Progress) -> Read:
        return lambda picture: self.read(progress, picture, "a page has no text layer")

    def document(self, file: Pages) -> ParsedDocument:
        if file not in self._documents:
            self._documents[file] = ParsedDocument(file)
        return self._documents[file]

    def tables(self, progress: Progress, file: Pages, picture: Picture) -> PageTables:
        with progress.timed("tables"):
            return self.document(file).tables(picture, self.reader(progress))

    def use_table(self, context: QuestionContext, image: int, table: Table) -> None:
        """Make one of a picture's printed tables its evidence."""
        context.store.add_printed(image, table, self._tables_in(context, image).frames)

    def first_round(self, context: QuestionContext) -> None:
        self.runner.trimmer.trim()
        for scene, picture in zip(context.store.scenes, context.query.pictures, strict=True):
            for part in picture.text:
                context.store.add(scene.index, part.reader, TextLines(part.lines))
                context.experts[part.reader] = part.identity
                scene.lines = picture.lines
            look = self.glance(context, picture)
            if scene.lines and (look.printed or picture.frame.page):
                scene.printed_tables = self._tables_in(context, scene.index).tables
            routes = self._first_routes(context, scene.index, look)
            self._run_routes(context, scene.index, aimed(routes, context.question.text, scene))
            scene.genre = genre(look, scene, context.question)
            if scene.genre != "photo":
                context.warnings += script_warnings(scene.lines or ())
            if scene.genre == "document" and scene.lines and scene.table is None:
                scene.printed_tables = self._tables_in(context, scene.index).tables
                if table := choose_table(context.question, scene.printed_tables):
                    self.use_table(context, scene.index, table)

    def second_round(self, context: QuestionContext, *, sure: float | None) -> None:
        for scene in context.store.scenes if self._config.router.rounds > 1 else ():
            routes = self._router.second_round(context.question, scene, sure=sure)
            self._run_routes(context, scene.index, aimed(routes, context.question.text, scene))

    def follow(self, context: QuestionContext, image: int, route: Route) -> None:
        """A call that a claim turns out to need. It belongs to the second round."""
        router = self._config.router
        if router.rounds > 1 and route.card.cost <= router.budget:
            self._run_routes(context, image, [route])

    def _tables_in(self, context: QuestionContext, image: int) -> PageTables:
        picture, lines = context.query.pictures[image], context.store.scenes[image].lines or ()
        if lines != picture.lines:
            # An expert that the router called has read it since.
            picture = replace(picture, text=(TextSource("", "", lines),))
        return self.tables(context, context.files[image], picture)

    def _first_routes(self, context: QuestionContext, image: int, look: Glance) -> Iterable[Route]:
        config, question, scene = self._config, context.question, context.store.scenes[image]
        if config.router.by == "model" and self.runner.cards:
            pictures = context.query.pictures[image : image + 1] if config.bloom.pictures else ()
            view = Prompt(pictures, "", edge=config.answerer.edge or None)
            try:
                with context.timed("router"):
                    return choose(self._writer, view, question, self.runner.cards, scene)
            except Malformed as error:
                context.warnings.append(f"the model's choice of experts {error}, so rules chose")
        return self._router.first_round(question, look, scene)

    def _run_routes(self, context: QuestionContext, image: int, routes: Iterable[Route]) -> None:
        picture, scene = context.query.pictures[image], context.store.scenes[image]
        for route in routes:
            name = route.card.name
            if (image, name, route.request) in context.routes:
                continue
            context.routes.add((image, name, route.request))
            if (observation := self.runner.observe(context, picture, route)) is None:
                continue
            if isinstance(observation, Table) and scene.lines is not None:
                with context.timed("grounding"):
                    observation = self.runner.once(
                        (picture.digest, name, route.request, scene.lines),
                        partial(ground, observation, scene.lines, picture.image),
                    )
            context.store.add(image, name, observation)
