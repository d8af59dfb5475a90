"""As much of a Confluent schema registry as a reader needs."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from components.process import LOOPBACK


@contextmanager
def serving(kind: str, schemas: dict[int, str]) -> Iterator[str]:
    """Serves schemas of one kind by their ids, and gives its URL."""
    answers = {f"/schemas/ids/{number}": {"schemaType": kind, "schema": text} for number, text in schemas.items()}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            answer = answers.get(self.path)
            self.send_response(200 if answer else 404)
            self.end_headers()
            self.wfile.write(json.dumps(answer or {"error_code": 40403, "message": "Schema not found"}).encode())

        def log_message(self, *_: object) -> None:
            """Keeps the report clean."""

    with ThreadingHTTPServer((LOOPBACK, 0), Handler) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            yield f"http://{LOOPBACK}:{server.server_port}"
        finally:
            server.shutdown()
