"""Running the experts that the router picks, once for each picture, into an evidence store."""

import logging
from collections import OrderedDict
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property, partial
from typing import Any, TypeVar

from moce.evidence.charts.ground import ground
from moce.evidence.records import Observation, Table
from moce.pipelines.cache import ExpertCache
from moce.pipelines.config import Config
from moce.pipelines.inquiry import Inquiry
from moce.reasoning.router import Route, Router, genre, glance
from moce.schema.backend import Backend
from moce.schema.expert import Expert
from moce.schema.query import Picture

log = logging.getLogger(__name__)

T = TypeVar("T")
_REMEMBERED = 512


class Perception:
    def __init__(self, config: Config, experts: Mapping[str, Expert], backend: Backend) -> None:
        self._config = config
        self._experts = experts
        self._backend = backend
        self._router = Router([expert.card for expert in experts.values()], config.router.budget)
        self._disk = (
            ExpertCache(config.cache.folder, config.cache.megabytes)
            if config.cache.enabled
            else None
        )
        self._memory: OrderedDict[tuple[Any, ...], Any] = OrderedDict()

    def first_round(self, inquiry: Inquiry) -> None:
        edge = self._config.answerer.edge or None
        for scene, picture in zip(inquiry.store.scenes, inquiry.query.pictures, strict=True):
            with inquiry.timed("glance"):
                look = self._once((picture.digest,), partial(glance, picture, self._backend, edge))
            self._follow(
                inquiry, scene.index, self._router.first_round(inquiry.question, look, scene)
            )
            inquiry.genres.append(genre(look, scene, inquiry.question))

    def second_round(self, inquiry: Inquiry, *, unsure: bool) -> None:
        for scene in inquiry.store.scenes if self._config.router.rounds > 1 else ():
            self._follow(
                inquiry,
                scene.index,
                self._router.second_round(inquiry.question, scene, unsure=unsure),
            )

    def _follow(self, inquiry: Inquiry, image: int, routes: Iterable[Route]) -> None:
        picture, scene = inquiry.query.pictures[image], inquiry.store.scenes[image]
        for route in routes:
            name = route.card.name
            log.debug("Calling %s: %s", name, route.reason)
            inquiry.trace.routing.append(f"{name}: {route.reason}")
            key = (picture.digest, name, route.request)
            observation = self._once(key, partial(self._observe, inquiry, picture, route))
            if isinstance(observation, Table) and scene.lines is not None:
                with inquiry.timed("grounding"):
                    observation = self._once(
                        (*key, "grounded"), partial(ground, observation, scene.lines, picture.image)
                    )
            inquiry.store.add(image, name, observation)
            inquiry.experts[name] = self._experts[name].identity

    def _observe(self, inquiry: Inquiry, picture: Picture, route: Route) -> Observation:
        name = route.card.name
        expert = self._experts[name]
        options = getattr(self._config.experts, name).model_dump_json()
        key = (
            f"{picture.digest} {name} {expert.identity} {self._precision} {options} {route.request}"
        )
        if self._disk and (stored := self._disk.get(key)) is not None:
            inquiry.trace.cached.append(name)
            return stored
        with inquiry.timed("load"):
            expert.load()
        with inquiry.timed(name):
            observation = expert.run(picture.image, route.request)
        if self._disk:
            self._disk.put(key, observation)
        return observation

    @cached_property
    def _precision(self) -> str:
        from moce.models.device import placement

        device, dtype = placement(self._config.runtime)
        return f"{device.type} {dtype}"

    def _once(self, key: tuple[Any, ...], compute: Callable[[], T]) -> T:
        if key not in self._memory:
            self._memory[key] = compute()
            if len(self._memory) > _REMEMBERED:
                self._memory.popitem(last=False)
        self._memory.move_to_end(key)
        value: T = self._memory[key]
        return value
