"""Serves a scripted model on loopback."""

import json
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

# From a request to the name and arguments of one tool call.
Script = Callable[[dict[str, Any]], tuple[str, dict[str, Any]]]


class Handler(BaseHTTPRequestHandler):
    """Answers in the streamed form of OpenAI's chat completions."""

    def __init__(self, script: Script, *args: Any) -> None:
        self.script = script
        super().__init__(*args)

    def do_POST(self) -> None:
        """Reply with one tool call."""
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        name, arguments = self.script(request)
        function = {"name": name, "arguments": json.dumps(arguments)}
        call = {"index": 0, "id": "call_1", "type": "function", "function": function}
        choice = {"index": 0, "delta": {"tool_calls": [call]}, "finish_reason": "tool_calls"}
        chunk = {"choices": [choice], "usage": {"prompt_tokens": 10, "completion_tokens": 1}}
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        self.wfile.write(f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n".encode())

    def log_message(self, format: str, *args: object) -> None:
        """Print nothing."""


@contextmanager
def serving(script: Script) -> Iterator[str]:
    """Run the model, and give its address."""
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, script)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1"
        finally:
            server.shutdown()
