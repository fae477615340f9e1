"""Gathering evidence: the router picks experts, and what they find goes into the store."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property, partial

from cachetools import LRUCache

from moce.claims.grounding import aimed
from moce.documents.charts.ground import ground
from moce.documents.charts.panels import plotted_share
from moce.documents.document import PageTables, ParsedDocument, Read
from moce.documents.scripts import script_warnings
from moce.documents.transforms import turned, with_text
from moce.evidence.records import Document, Kind, Table, TextLine, TextLines
from moce.evidence.scene import Scene
from moce.experts.runner import ExpertRunner
from moce.pipelines.config import Config
from moce.pipelines.context import ChosenPage, QuestionContext
from moce.reasoning.picture_kind import PAGE, Glance, Opinion, genre, opinion_of, texture
from moce.reasoning.router import Router, choose
from moce.reasoning.structured import Malformed
from moce.schema.backend import Backend, Prompt
from moce.schema.errors import InputError
from moce.schema.expert import Card, Request, Route
from moce.schema.progress import Progress
from moce.schema.query import TEXT_LAYER, Pages, Picture, TextSource


class Gatherer:
    def __init__(
        self, config: Config, runner: ExpertRunner, answerer: Backend, writer: Backend
    ) -> None:
        self._config, self.runner = config, runner
        self._answerer, self._writer = answerer, writer
        self._documents: LRUCache[Pages, ParsedDocument] = LRUCache(2)

    @cached_property
    def _router(self) -> Router:
        return Router(self.runner.cards, self._config.router.budget)

    def providers(self, *kinds: Kind) -> list[Card]:
        return self._router.providers(*kinds)

    def glance(self, progress: Progress, picture: Picture) -> Glance:
        if picture.is_text:
            return PAGE
        once, edge = self.runner.once, self._config.answerer.edge or None

        def ask() -> Opinion:
            with progress.timed("load"):
                self._answerer.load()
            with progress.timed("glance"):
                return opinion_of(picture, self._answerer, edge)

        def plotted(lines: tuple[TextLine, ...]) -> float:
            return once((picture.digest, lines), partial(plotted_share, picture.image, lines))

        pixels = once((picture.digest, "texture"), partial(texture, picture))
        return Glance(pixels, partial(once, (picture.digest, "opinion"), ask), plotted)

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

    def picture(self, context: QuestionContext, scene: Scene) -> Picture:
        """A scene's picture with its text. A further page is drawn only now."""
        return context.query.pictures[scene.index] if scene.shown else context.drawn[scene.index]()

    def first_round(self, context: QuestionContext) -> None:
        """The scenes that are shown get their experts' evidence. Then further pages are read."""
        self.runner.trimmer.trim()
        for scene, picture in zip(context.store.shown, context.query.pictures, strict=True):
            _add_text(context, scene, picture.text, picture.lines)
            look = self.glance(context, picture)
            if scene.lines and (picture.frame.page or look.printed):
                self._find_tables(context, scene)
            routes = self._first_routes(context, scene.index, look)
            self._run_routes(context, scene.index, aimed(routes, context.question.text, scene))
            scene.genre = genre(look, scene, context.question)
            if scene.genre != "photo":
                context.warnings += script_warnings(scene.lines or ())
            if scene.genre == "document" and scene.lines and scene.table is None:
                self._find_tables(context, scene)
        for page in context.chosen[len(context.query.pictures) :]:
            try:
                self._add_page(context, page)
            except InputError as error:
                context.warnings.append(f"{error}, so it was not read")

    def printed_scene(self, context: QuestionContext, index: int) -> Scene:
        """The scene of one page of the only file, with its text, before any round has run."""
        picture, scene = context.query.pictures[0], context.store.scenes[0]
        if index == (picture.frame.page or 1) - 1:
            _add_text(context, scene, picture.text, picture.lines)
            return scene
        context.chosen = [context.chosen[0], *(p for p in context.chosen[1:] if p.index != index)]
        self._add_page(context, ChosenPage(0, index))
        return context.store.scenes[-1]

    def second_round(self, context: QuestionContext, *, sure: float | None) -> None:
        for scene in context.store.shown if self._config.router.rounds > 1 else ():
            routes = self._router.second_round(context.question, scene, sure=sure)
            self._run_routes(context, scene.index, aimed(routes, context.question.text, scene))

    def follow(self, context: QuestionContext, image: int, route: Route) -> None:
        """A call that a claim turns out to need. It belongs to the second round."""
        router = self._config.router
        chosen = router.by == "rules" or route.card.name in context.experts
        if chosen and router.rounds > 1 and route.card.cost <= router.budget:
            self._run_routes(context, image, [route])

    def _add_page(self, context: QuestionContext, page: ChosenPage) -> None:
        """A scene of a page's print alone. It is drawn only if OCR has to read it."""
        file, read, store = context.files[page.file], self.reader(context), context.store
        document, layer = self.document(file), file.layer(page.index)
        if layer and not page.with_ocr:
            size, frame, lines = layer.page.size, layer.frame, layer.page.lines
            text: Sequence[TextSource] = [TextSource(TEXT_LAYER, layer.identity, lines)]
            with context.timed("tables"):
                found = document.printed_tables(layer.page, read)
            draw = partial(file.picture, page.index)
        else:
            draw = partial(document.picture, page.index, read)
            picture = draw()
            size, frame, lines, text = (
                picture.image.size,
                picture.frame,
                picture.lines,
                picture.text,
            )
            found = self.tables(context, file, picture)
        if not lines:
            return
        # A table that runs over several pages belongs to the first scene that has it.
        known = {t.printed for s in store.scenes if s.file == page.file for t in s.printed_tables}
        tables = [
            table
            for table in found.tables
            if table.printed not in known or not any(cell.page for cell in table.items)
        ]
        scene = store.add_scene(size, frame, page.file, shown=False)
        scene.genre, scene.relevance, scene.headings = "document", page.relevance, page.headings
        context.drawn[scene.index] = draw
        _add_text(context, scene, text, lines)
        store.set_printed(scene.index, tables, found.frames)

    def _find_tables(self, context: QuestionContext, scene: Scene) -> None:
        picture, lines = context.query.pictures[scene.index], scene.lines or ()
        if lines != picture.lines:
            # An expert that the router called has read it since.
            picture = replace(picture, text=(TextSource("", "", lines),))
        file = context.files[context.chosen[scene.index].file]
        context.store.set_printed(scene.index, *self.tables(context, file, picture))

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


def _add_text(
    context: QuestionContext, scene: Scene, text: Sequence[TextSource], lines: tuple[TextLine, ...]
) -> None:
    """`lines` are those of all the sources, in reading order."""
    for part in text:
        context.store.add(scene.index, part.reader, TextLines(part.lines))
        context.experts[part.reader] = part.identity
        scene.lines = lines
