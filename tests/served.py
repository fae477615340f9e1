"""moce's own server on loopback, in a thread."""

import base64
import io
import threading
import time
from contextlib import closing, contextmanager
from dataclasses import replace

import httpx
from fakes import PHOTO, Model

from moce.server.guard import AccessRules
from moce.server.jobs.store import JobStore
from moce.server.queue import RequestQueue
from moce.server.serve import listen, make_server


def png(image=PHOTO):
    image.save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def data_url(data=None):
    return "data:image/png;base64," + base64.b64encode(png() if data is None else data).decode()


@contextmanager
def served(pipeline, store=None, port=0, **changes):
    """A client of the server, with its address as `url` and its `RequestQueue` as `queue`."""
    rules = replace(AccessRules("", 64, 2_000_000), **changes)
    with (
        listen("127.0.0.1", port, rules) as listener,
        closing(store or JobStore(None, 50_000_000, 14)) as store,
        closing(RequestQueue(pipeline)) as queue,
    ):
        queue.load()
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        server = make_server(queue, store, rules)
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()

        def stop():
            server.should_exit = True
            thread.join()

        try:
            with httpx.Client(base_url=url, timeout=60, trust_env=False) as client:
                client.url, client.queue, client.stop = url, queue, stop
                yield client
        finally:
            if isinstance(pipeline.backend, Held):
                pipeline.backend.go.set()
            stop()


class Held(Model):
    """Repeats each question's first word, but not before `go` is set."""

    def __init__(self):
        super().__init__(self._reply)
        self.go, self.heard = threading.Event(), []

    def _reply(self, prompt):
        self.heard.append(word := prompt.text.split()[0])
        assert self.go.wait(60)
        return word


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)
