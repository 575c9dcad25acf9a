"""A scripted model on loopback that notes when each request came and when it was answered."""

import json
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

Json = dict[str, Any]


@dataclass(frozen=True)
class Call:
    """A reply that calls one tool. Any other reply is a string of prose."""

    name: str
    arguments: Json


@dataclass
class Exchange:
    """One request, in Anthropic's format or OpenAI's Responses, and the reply to it."""

    body: Json
    size: int
    arrived: float
    answered: float = 0.0
    reply: Call | str = ""

    def offers(self, tool: str) -> bool:
        """Whether the model may call this tool."""
        return any(offered.get("name") == tool for offered in self.body.get("tools", []))

    @property
    def results(self) -> list[str]:
        """Every tool result so far, as JSON text."""
        blocks = list(self.body.get("input", []))
        for message in self.body.get("messages", []):
            blocks += message["content"] if isinstance(message["content"], list) else []
        kinds = ("tool_result", "function_call_output")
        return [json.dumps(block) for block in blocks if block.get("type") in kinds]

    @property
    def task(self) -> str:
        """The id in the last standing state, which only Autobots sends."""
        state = json.dumps(self.body["messages"][-1]).rpartition("<standing-state>")[2]
        return state.partition("\\ntask: ")[2].partition(" ")[0]


Script = Callable[[Exchange], Call | str]


@dataclass
class Model:
    """A running server."""

    script: Script
    url: str = ""
    log: list[Exchange] = field(default_factory=list)


def _events(events: list[Json]) -> str:
    return "".join(f"event: {each['type']}\ndata: {json.dumps(each)}\n\n" for each in events)


def _anthropic(seen: Exchange, number: int) -> str:
    reply = seen.reply
    if isinstance(reply, Call):
        empty: Json = {"type": "tool_use", "id": f"toolu_{number}", "name": reply.name, "input": {}}
        whole, stop = empty | {"input": reply.arguments}, "tool_use"
        delta = {"type": "input_json_delta", "partial_json": json.dumps(reply.arguments)}
    else:
        empty = {"type": "text", "text": ""}
        whole, stop = empty | {"text": reply}, "end_turn"
        delta = {"type": "text_delta", "text": reply}
    usage = {"input_tokens": seen.size // 4, "output_tokens": 20}
    message = {"id": f"msg_{number}", "type": "message", "role": "assistant", "usage": usage}
    message["model"] = seen.body["model"]
    if not seen.body.get("stream"):
        return json.dumps(message | {"content": [whole], "stop_reason": stop})
    return _events(
        [
            {"type": "message_start", "message": message | {"content": [], "stop_reason": None}},
            {"type": "content_block_start", "index": 0, "content_block": empty},
            {"type": "content_block_delta", "index": 0, "delta": delta},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage},
            {"type": "message_stop"},
        ]
    )


def _responses(seen: Exchange, number: int) -> str:
    reply = seen.reply
    if isinstance(reply, Call):
        item: Json = {"type": "function_call", "call_id": f"call_{number}", "name": reply.name}
        item["arguments"] = json.dumps(reply.arguments)
    else:
        item = {"type": "message", "role": "assistant"}
        item["content"] = [{"type": "output_text", "text": reply}]
    read = seen.size // 4
    usage = {"input_tokens": read, "output_tokens": 20, "total_tokens": read + 20}
    return _events(
        [
            {"type": "response.created", "response": {"id": f"resp_{number}"}},
            {"type": "response.output_item.done", "output_index": 0, "item": item},
            {"type": "response.completed", "response": {"id": f"resp_{number}", "usage": usage}},
        ]
    )


@contextmanager
def serving(script: Script) -> Iterator[Model]:
    """Answer with the script until the block ends."""
    model = Model(script)

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_POST(self) -> None:
            raw = self.rfile.read(int(self.headers["content-length"]))
            arrived = time.perf_counter()
            formats = {"/v1/messages": _anthropic, "/v1/responses": _responses}
            render = formats.get(self.path.partition("?")[0])
            if render is None:
                return self.send_error(404)
            seen = Exchange(json.loads(raw), len(raw), arrived)
            seen.reply = script(seen)
            model.log.append(seen)
            text = render(seen, len(model.log)).encode()
            kind = "text/event-stream" if seen.body.get("stream") else "application/json"
            head = f"HTTP/1.1 200 OK\r\ncontent-type: {kind}\r\ncontent-length: {len(text)}\r\n\r\n"
            seen.answered = time.perf_counter()
            self.wfile.write(head.encode() + text)

        def log_message(self, format: str, *args: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        model.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield model
        finally:
            server.shutdown()
