"""Starting the server: binding the port, loading the models, and serving until stopped."""

import gc
import logging
import socket
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

import uvicorn
from platformdirs import user_data_path

from moce.pipelines.pipeline import Pipeline
from moce.schema.errors import InputError
from moce.server.app import make_app
from moce.server.guard import KEY_VARIABLE, AccessRules, Guard, is_loopback
from moce.server.jobs.store import JobStore
from moce.server.queue import RequestQueue

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class StoreOptions:
    folder: Path | None
    size: int
    days: float


def run(pipeline: Pipeline, host: str, port: int, rules: AccessRules, kept: StoreOptions) -> None:
    # Each port has its own, as it has its own clients in a browser.
    usual = pipeline.config.cache.enabled and port
    folder = kept.folder or (user_data_path("moce") / "jobs" / str(port) if usual else None)
    with (
        listen(host, port, rules) as listener,
        closing(JobStore(folder, kept.size, kept.days)) as store,
    ):
        queue = RequestQueue(pipeline)
        queue.load()
        # Exempt the models' objects from collection, and collect requests, which hold images, soon.
        gc.freeze()
        gc.set_threshold(2_000)
        # It would warn of each write to a client that has just left.
        logging.getLogger("asyncio").setLevel(logging.ERROR)
        name = f"[{host}]" if ":" in host else host
        log.info("Serving on http://%s:%d", name, listener.getsockname()[1])
        with closing(queue), suppress(KeyboardInterrupt):
            make_server(queue, store, rules).run([listener])


def listen(host: str, port: int, rules: AccessRules) -> socket.socket:
    if not is_loopback(host) and not rules.key:
        raise InputError(f"other machines could reach {host!r}, so set a key in {KEY_VARIABLE}")
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise InputError(f"cannot listen on port {port} of {host}: {error.strerror}") from error
    # Connections inherit this. Without it, a reply's body waits for its headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def make_server(queue: RequestQueue, store: JobStore, rules: AccessRules) -> uvicorn.Server:
    app = Guard(make_app(queue, store, rules), rules)
    return uvicorn.Server(
        uvicorn.Config(app, lifespan="off", ws="none", log_config=None, access_log=False)
    )
