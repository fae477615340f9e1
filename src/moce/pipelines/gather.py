"""Running the experts that the router picks, once for each picture, into an evidence store."""

import logging
from collections import OrderedDict
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cached_property, partial
from typing import Any, TypeVar

from moce.documents.charts.ground import ground
from moce.evidence.records import Document, Kind, Observation, Passages, Table, TextLines
from moce.experts.cache import ExpertCache
from moce.experts.conformance import faults
from moce.experts.ocr import Ocr
from moce.models.heap import MemoryTrimmer
from moce.models.libraries import first_line
from moce.pipelines.config import Config
from moce.pipelines.context import Progress, QuestionContext
from moce.reasoning.picture_kind import Glance, genre, glance, texture
from moce.reasoning.retrieval import choose_table
from moce.reasoning.router import Route, Router, choose
from moce.reasoning.structured import Malformed
from moce.schema.backend import Backend, Prompt
from moce.schema.errors import MoceError
from moce.schema.expert import Card, Expert
from moce.schema.query import Picture

log = logging.getLogger(__name__)

T = TypeVar("T")
_REMEMBERED = 512


class _Failed(Exception):
    """An expert that had loaded could not deal with one picture."""


class Perception:
    def __init__(
        self, config: Config, experts: Mapping[str, Expert], backend: Backend, writer: Backend
    ) -> None:
        self._config = config
        self._anticipated = False
        self._heap = MemoryTrimmer()
        self._experts = experts
        self._backend = backend
        self._writer = writer
        self._disk = (
            ExpertCache(config.cache.folder, config.cache.megabytes)
            if config.cache.enabled
            else None
        )
        self._memory: OrderedDict[tuple[Any, ...], Any] = OrderedDict()

    @cached_property
    def cards(self) -> list[Card]:
        return [e.card.model_copy(update={"name": name}) for name, e in self._experts.items()]

    @cached_property
    def _router(self) -> Router:
        return Router(self.cards, self._config.router.budget)

    @contextmanager
    def anticipating(self, pictures: Iterable[Picture]) -> Iterator[None]:
        """While other models load, load OCR on another core, if a picture is sure to need it."""
        ocr, first, self._anticipated = self._experts.get("ocr"), not self._anticipated, True
        wanted = first and isinstance(ocr, Ocr) and self._config.mode != "bare"
        with ThreadPoolExecutor(1) as pool:
            if ocr and wanted and any(not p.text and texture(p)[0] for p in pictures):
                # Two threads must not import it at once. A failure shows when OCR is called.
                import torch  # noqa: F401

                pool.submit(ocr.load)
            yield

    def readers(self, *kinds: Kind) -> list[Card]:
        return self._router.providers(*kinds)

    def glance(self, progress: Progress, picture: Picture) -> Glance:
        if picture.beside_charts:
            return Glance(chart=0, document=1, flat=True, coloured=False)
        edge = self._config.answerer.edge or None
        with progress.timed("glance"):
            return self.once((picture.digest,), partial(glance, picture, self._backend, edge))

    def first_round(self, context: QuestionContext) -> None:
        self._heap.trim()
        for scene, picture in zip(context.store.scenes, context.query.pictures, strict=True):
            for part in picture.text:
                context.store.add(scene.index, part.reader, TextLines(part.lines))
                context.experts[part.reader] = part.identity
                scene.lines = picture.lines
            look = self.glance(context, picture)
            self._follow(context, scene.index, self._first_routes(context, scene.index, look))
            scene.genre = genre(look, scene, context.question)
            unread = scene.genre == "document" and scene.table is None
            if unread and (table := choose_table(context.question, picture)):
                context.store.add(scene.index, picture.text[0].reader, table)

    def second_round(self, context: QuestionContext, *, sure: float | None) -> None:
        for scene in context.store.scenes if self._config.router.rounds > 1 else ():
            self._follow(
                context,
                scene.index,
                self._router.second_round(context.question, scene, sure=sure),
            )

    def _first_routes(self, context: QuestionContext, image: int, look: Glance) -> Iterable[Route]:
        config, question, scene = self._config, context.question, context.store.scenes[image]
        if config.router.by == "model" and self.cards:
            pictures = context.query.pictures[image : image + 1] if config.bloom.pictures else ()
            view = Prompt(pictures, "", edge=config.answerer.edge or None)
            try:
                with context.timed("router"):
                    return choose(self._writer, view, question, self.cards, scene)
            except Malformed as error:
                context.warnings.append(f"the model's choice of experts {error}, so rules chose")
        return self._router.first_round(question, look, scene)

    def _follow(self, context: QuestionContext, image: int, routes: Iterable[Route]) -> None:
        picture, scene = context.query.pictures[image], context.store.scenes[image]
        for route in routes:
            name = route.card.name
            if (image, name, route.request) in context.routes:
                continue
            context.routes.add((image, name, route.request))
            if (observation := self.observe(context, picture, route)) is None:
                continue
            if isinstance(observation, Table) and scene.lines is not None:
                with context.timed("grounding"):
                    observation = self.once(
                        (picture.digest, name, route.request, scene.lines),
                        partial(ground, observation, scene.lines, picture.image),
                    )
            context.store.add(image, name, observation)

    def observe(self, progress: Progress, picture: Picture, route: Route) -> Observation | None:
        """`None`, and a warning, if the expert fails on this picture."""
        name = route.card.name
        if (picture.digest, name) in progress.failed:
            return None
        if (said := f"{name}: {route.reason}") not in progress.trace.routing:
            log.debug("Calling %s", said)
            progress.trace.routing.append(said)
        key = (picture.digest, name, route.request)
        try:
            observation = self.once(key, partial(self._observe, progress, picture, route))
        except _Failed as error:
            log.debug("%s failed", name, exc_info=True)
            progress.warnings.append(f"{name} failed, so its evidence is lacking: {error}")
            progress.failed.add((picture.digest, name))
            return None
        if isinstance(observation, Document | Passages):
            progress.warnings += [f"{name}: {warning}" for warning in observation.warnings]
        progress.experts[name] = self._experts[name].identity
        return observation

    def _observe(self, progress: Progress, picture: Picture, route: Route) -> Observation:
        name = route.card.name
        expert = self._experts[name]
        options = self._config.experts[name].model_dump_json()
        key = (
            f"{picture.digest} {name} {expert.identity} {self._precision} {options} {route.request}"
        )
        if self._disk and (stored := self._disk.get(key)) is not None:
            progress.trace.cached.append(name)
            return stored
        with progress.timed("load"):
            try:
                self._heap.trim()
                expert.load()
            except MoceError:
                raise
            except Exception as error:
                raise MoceError(f"could not load the expert {name}: {first_line(error)}") from error
        with progress.timed(name):
            try:
                observation = expert.run(picture.image, route.request)
            except MoceError:
                # An expert may load its model as late as this, and no picture is to blame.
                raise
            except Exception as error:
                raise _Failed(f"{type(error).__name__}: {first_line(error)}") from error
        if fault := next(faults(observation, route.card, picture.image.size), None):
            raise _Failed(fault)
        if self._disk:
            self._disk.put(key, observation)
        return observation

    @cached_property
    def _precision(self) -> str:
        from moce.models.device import placement

        device, dtype = placement(self._config.runtime)
        return f"{device.type} {dtype} {self._config.runtime.precision}"

    def once(self, key: tuple[Any, ...], compute: Callable[[], T]) -> T:
        if key not in self._memory:
            self._memory[key] = compute()
            if len(self._memory) > _REMEMBERED:
                self._memory.popitem(last=False)
        self._memory.move_to_end(key)
        value: T = self._memory[key]
        return value
