"""A chat server on loopback that does as a test tells it."""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def completion(text, top=None, finish="stop"):
    """`top` gives the log-probabilities of the likeliest first tokens."""
    choice = {"message": {"role": "assistant", "content": text}, "finish_reason": finish}
    if top:
        listed = [{"token": token, "logprob": value} for token, value in top.items()]
        choice["logprobs"] = {"content": [listed[0] | {"top_logprobs": listed}]}
    return 200, {"choices": [choice], "usage": {"completion_tokens": 3}}


def text_of(request):
    return request["messages"][0]["content"][-1]["text"]


@contextmanager
def serving(respond):
    """`respond` turns a request into a text, or a status, a body and perhaps headers."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            server.requests.append(request | {"headers": self.headers, "path": self.path})
            reply = respond(request)
            status, body, *more = completion(reply) if isinstance(reply, str) else reply
            data = body if isinstance(body, bytes) else json.dumps(body).encode()
            headers = {"Content-Type": "application/json", "Content-Length": len(data)}
            with suppress(ConnectionError):
                self.send_response(status)
                for name, value in (headers | {"Retry-After-Ms": 1} | dict(*more)).items():
                    self.send_header(name, str(value))
                self.end_headers()
                self.wfile.write(data)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests = []
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield server
        finally:
            server.shutdown()
