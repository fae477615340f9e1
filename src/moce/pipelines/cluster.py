"""A batch answered on Ray Data. Files and the output stay with the process that asks."""

import json
import logging
import math
import os
import pickle
import socket
import sys
import warnings
from collections.abc import Callable, Collection, Generator, Iterator, Mapping, Sequence
from contextlib import ExitStack, chdir, closing, contextmanager, nullcontext, redirect_stdout
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

from moce.documents.open import ImageFile, read_image_file
from moce.models.libraries import first_line, import_extra
from moce.pipelines.batch import Answered, Work
from moce.pipelines.config import Config
from moce.pipelines.jobs import Job
from moce.pipelines.pipeline import Pipeline
from moce.schema.errors import InputError, MoceError

log = logging.getLogger(__name__)

_CORES = 8
_IMAGES = 8
"""In a task, at most. Its rows are written when it ends, and done again if its worker dies."""
_RETRIES = 3


class Workers(NamedTuple):
    number: int
    cores: int
    gpus: int


@dataclass(frozen=True)
class Cluster:
    """An engine for a batch or an extraction. `address` is `local`, `auto` or `HOST:PORT`."""

    address: str = "local"
    cores: int | None = None
    """For each worker."""
    build: Callable[[], Pipeline] | None = None
    """Makes a worker's pipeline, if the settings alone do not."""

    def __call__(
        self, pipeline: Pipeline, questions: Collection[list[Job]], work: Work
    ) -> Answered:
        if pipeline.replaced and not self.build:
            raise InputError(
                "the pipeline has parts of your own, so give Cluster a way to build it"
            )
        if not questions:
            return
        twins = {group[0].id: group for group in questions}
        jobs = (group[0] for group in questions)
        by_image = [list(group) for _, group in groupby(jobs, lambda job: job.images)]
        with _connected(self.address) as ray:
            nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
            workers = plan_workers(nodes, pipeline.config, self.cores)
            workers = workers._replace(number=min(workers.number, len(by_image)))
            log.info("Ray workers: %d (cores each: %d, GPUs each: %d)", *workers)
            # Enough to keep an engine busy, yet so few that the workers finish together.
            most = max(_IMAGES, 4 * pipeline.concurrency)
            size = min(most, math.ceil(len(by_image) / (4 * workers.number)))
            tasks = [
                [job for group in by_image[start : start + size] for job in group]
                for start in range(0, len(by_image), size)
            ]
            build = self.build or partial(Pipeline, overrides=_portable(pipeline.config))
            arguments = build, pipeline.settings(), work
            with closing(_replies(ray, tasks, workers, arguments)) as replies:
                for reply in replies:
                    yield from ((twins[row_id], row) for row_id, row in reply["rows"])
                    if "fatal" in reply:
                        raise MoceError(f"on a Ray worker: {reply['fatal']}")


def plan_workers(
    nodes: Sequence[Mapping[str, float]], config: Config, cores: int | None
) -> Workers:
    """One for each GPU, or for as many as an engine spans. Without GPUs, one for each `cores`."""
    if ":" in (device := config.runtime.device):
        raise InputError(
            f"Ray gives each worker its GPU, so set runtime.device to cuda, not {device}"
        )
    sizes = [(int(node.get("CPU", 0)), int(node.get("GPU", 0))) for node in nodes]
    wanted = device == "cuda" or (device == "auto" and any(gpus for _, gpus in sizes))
    if gpus := wanted * max(getattr(m, "gpus", 1) for m in (config.answerer, config.writer)):
        room = [(cpus, has // gpus) for cpus, has in sizes if cpus and has >= gpus]
        cores = cores or max(min((cpus // fit for cpus, fit in room), default=1), 1)
    else:
        room = [(cpus, cpus) for cpus, _ in sizes]
        cores = cores or max(min(_CORES, max(cpus for cpus, _ in sizes)), 1)
    if not (number := sum(min(cpus // cores, fit) for cpus, fit in room)):
        raise InputError(f"no node of the Ray cluster has {cores} cores and {gpus} GPUs")
    return Workers(number, cores, gpus)


@contextmanager
def starting_locally() -> Iterator[None]:
    """A cluster that is started in here listens on loopback only, and contacts nobody.

    Ray has no setting that does all of this, which is why its version is pinned. It reads its
    switch for loopback once, on import. Its API server probes three clouds' metadata services,
    even with the dashboard and the statistics turned off.
    """
    ray = _import_ray()
    constants, node = ray._private.ray_constants, ray._private.node.Node
    switch = constants.ENABLE_RAY_CLUSTERS_ENV_VAR
    with ExitStack() as undo:
        for owner, name, value in (
            (constants, "ENABLE_RAY_CLUSTER", False),
            (node, "start_api_server", lambda *_, **__: None),
        ):
            undo.callback(setattr, owner, name, getattr(owner, name))
            setattr(owner, name, value)
        if switch in os.environ:
            undo.callback(os.environ.update, {switch: os.environ[switch]})
        undo.callback(os.environ.pop, switch)
        os.environ[switch] = "0"
        yield


def _import_ray() -> Any:
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    import_extra("ray.data", "ray")
    return import_extra("ray", "ray")


@contextmanager
def _connected(address: str) -> Iterator[Any]:
    ray = _import_ray()
    if ray.is_initialized():
        raise InputError("this process is already connected to Ray; call ray.shutdown() first")
    try:
        if ":" in address:
            # Ray itself would try for minutes.
            host, _, port = address.rpartition(":")
            socket.create_connection((host.strip("[]"), int(port)), timeout=10).close()
        with starting_locally() if address == "local" else nullcontext():
            ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except (OSError, ray.exceptions.AuthenticationError) as error:
        raise MoceError(f"could not join Ray at {address}: {first_line(error)}") from error
    # Ray announces a worker's death on standard output, where results go, until it is shut down.
    with redirect_stdout(sys.stderr):
        try:
            yield ray
        except ray.exceptions.RayError as error:
            raise MoceError(
                f"Ray gave up: {first_line(error)} (if workers ran out of memory, raise "
                "--ray-cores; the same command resumes)"
            ) from error
        finally:
            ray.shutdown()


def _replies(
    ray: Any, tasks: Sequence[list[Job]], workers: Workers, arguments: tuple[Any, ...]
) -> Generator[dict[str, Any], None, None]:
    context = ray.data.DataContext.get_current()
    context.enable_progress_bars = False
    logging.getLogger("ray.data").setLevel(logging.CRITICAL)
    # The only way to limit retries. Without a limit, a row that kills its worker never ends.
    warnings.filterwarnings("ignore", "`ray_remote_args` is deprecated")
    here = {"ray.io/node-id": ray.get_runtime_context().get_node_id()}
    blocks = [{"jobs": pickle.dumps(jobs)} for jobs in tasks]
    replies = (
        ray.data.from_items(blocks, override_num_blocks=len(blocks))
        .map(
            partial(_with_files, Path.cwd()),
            compute=ray.data.TaskPoolStrategy(size=math.ceil(workers.number / 16)),
            num_cpus=0,
            label_selector=here,
        )
        .map(
            _Worker,
            fn_constructor_args=arguments,
            compute=ray.data.ActorPoolStrategy(
                size=workers.number, max_tasks_in_flight_per_actor=2
            ),
            num_cpus=workers.cores,
            num_gpus=workers.gpus,
            max_task_retries=_RETRIES,
        )
    )
    for batch in replies.iter_batches(batch_size=None, prefetch_batches=0):
        yield from map(json.loads, batch["reply"])


def _portable(config: Config) -> dict[str, Any]:
    """Each machine has its own cache folder, unless one was named."""
    named = "folder" in config.cache.model_fields_set
    return config.model_dump(exclude=None if named else {"cache": {"folder"}})


def _with_files(folder: Path, task: Mapping[str, bytes]) -> dict[str, bytes]:
    """Runs on the machine that asks, so that the others need not share its files."""

    @cache
    def read(path: Path) -> Any:
        try:
            return ImageFile(str(path), read_image_file(path))
        except InputError as error:
            return ImageFile(str(path), error=str(error))

    with chdir(folder):
        jobs = [
            replace(
                job,
                images=tuple(map(read, job.images)),
                option_images=tuple(map(read, job.option_images)),
            )
            for job in pickle.loads(task["jobs"])
        ]
    return {"jobs": pickle.dumps(jobs)}


class _Worker:
    def __init__(self, build: Callable[[], Pipeline], settings: dict[str, Any], work: Work) -> None:
        # Built at the first task, whose reply can say what went wrong.
        self._pipeline = cache(build)
        self._settings, self._work = settings, work

    def __call__(self, task: Mapping[str, bytes]) -> dict[str, str]:
        reply: dict[str, Any] = {"rows": []}
        try:
            if (pipeline := self._pipeline()).settings() != self._settings:
                raise MoceError("its release of moce, or its settings, differ from this machine's")
            questions = [[job] for job in pickle.loads(task["jobs"])]
            for (job,), row in self._work(pipeline, questions):
                reply["rows"].append((job.id, row))
        except (InputError, MoceError) as error:
            reply["fatal"] = str(error)
        return {"reply": json.dumps(reply)}
