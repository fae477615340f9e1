"""Running experts: once for each picture and request, with their failures turned into warnings."""

import logging
from collections.abc import Callable, Mapping
from functools import cached_property, partial
from threading import Event
from typing import Any, TypeVar

from cachetools import LRUCache

from moce.evidence.records import Document, Observation, Passages
from moce.experts.cache import ExpertCache
from moce.experts.conformance import faults
from moce.models.heap import MemoryTrimmer
from moce.models.libraries import first_line
from moce.models.threads import waiting
from moce.schema.errors import MoceError
from moce.schema.expert import Card, Expert, Route
from moce.schema.progress import Progress
from moce.schema.query import Picture
from moce.schema.runtime import Options, Runtime

log = logging.getLogger(__name__)

T = TypeVar("T")
_REMEMBERED = 512


class _Failed(Exception):
    """An expert that had loaded could not deal with one picture."""


class ExpertRunner:
    def __init__(
        self,
        experts: Mapping[str, Expert],
        options: Mapping[str, Options],
        runtime: Runtime,
        disk: ExpertCache | None,
    ) -> None:
        self.experts, self._options, self._runtime, self._disk = experts, options, runtime, disk
        self.trimmer = MemoryTrimmer()
        self._memory: LRUCache[tuple[Any, ...], Any] = LRUCache(_REMEMBERED)
        self._pending: dict[tuple[Any, ...], Event] = {}
        """What another question is computing."""

    @cached_property
    def cards(self) -> list[Card]:
        return [e.card.model_copy(update={"name": name}) for name, e in self.experts.items()]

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
        progress.experts[name] = self.experts[name].identity
        return observation

    def _observe(self, progress: Progress, picture: Picture, route: Route) -> Observation:
        name = route.card.name
        expert = self.experts[name]
        options = self._options[name].model_dump_json()
        key = f"{picture.digest} {name} {expert.identity} {self._runtime} {options} {route.request}"
        if self._disk and (stored := self._disk.get(key)) is not None:
            progress.trace.cached.append(name)
            return stored
        with progress.timed("load"):
            try:
                self.trimmer.trim()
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

    def once(self, key: tuple[Any, ...], compute: Callable[[], T]) -> T:
        """A result that recent questions share, such as an expert's or a chart's grounding."""
        while pending := self._pending.get(key):
            with waiting():
                pending.wait()
        if key not in self._memory:
            self._pending[key] = done = Event()
            try:
                self._memory[key] = compute()
            finally:
                del self._pending[key]
                done.set()
        value: T = self._memory[key]
        return value
