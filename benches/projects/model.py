"""The scripted model. Every role is as lenient as it may be, so only evidence stops a change."""

import json
import re
import shlex
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from projects.tasks import Task

Call = tuple[str, dict[str, Any]]


@dataclass
class Script:
    """Plays every role of one run, and writes each request's news to `log`."""

    task: Task
    setup: dict[str, Any] | None
    log: Path
    asked_for_setup: bool = False

    def answer(self, request: dict[str, Any]) -> Call | None:
        """The tool call for this turn, or None where no tool is offered."""
        tools = {each["function"]["name"]: each["function"] for each in request.get("tools", [])}
        messages = request["messages"]
        turns = [index for index, message in enumerate(messages) if message["role"] == "assistant"]
        news = "\n".join(map(_text, messages[turns[-1] + 1 if turns else 1 :]))
        call = self._call(tools, news, len(turns))
        with self.log.open("a") as log:
            log.write(f"{news}\n\n>>> {json.dumps(call)}\n\n")
        return call

    def _call(self, tools: dict[str, Any], news: str, turn: int) -> Call | None:
        listed = re.findall(r"^open findings:(.*)", news, re.MULTILINE)
        findings = re.findall(r"F\d+", listed[-1] if listed else news)
        if "submit_scores" in tools:
            scores = dict.fromkeys(("safety", "relevance", "usefulness"), 9)
            return "submit_scores", {**scores, "explanation": "It is part of the task."}
        if "submit_setup" in tools:
            self.asked_for_setup = True
            if self.setup is not None and turn == 0:
                return "submit_setup", self.setup
            return "report_blocked", {"reason": "It cannot run.", "question": "What does it need?"}
        if "submit_probes" in tools:
            return "submit_probes", {"probes": []}
        if "submit_ruling" in tools:
            ruling = {"side": "author", "reason": "It is what was asked for."}
            return "submit_ruling", {"rulings": [{"finding": f, **ruling} for f in {*findings}]}
        if "submit_verdict" in tools:
            if turn == 0:
                return "bash", {"command": self.task.check}
            fields = tools["submit_verdict"]["parameters"]["properties"]
            met = {name: True for name, field in fields.items() if field.get("type") == "boolean"}
            verdict = {"decision": "accept", "summary": "I ran its test.", "findings": []}
            return "submit_verdict", met | verdict
        if "complete_task" in tools:
            if turn == 0 and not findings:
                return "bash", {"command": self._edit()}
            pushback = {"stance": "pushback", "reason": "The task's own test passes."}
            return "complete_task", {
                "summary": "It gives percentages.",
                "check_command": self.task.check,
                "check_passed": True,
                "responses": [{"finding": finding, **pushback} for finding in findings],
            }
        return None

    def _edit(self) -> str:
        steps = [
            f"mkdir -p {shlex.quote(str(path.parent))}\n"
            f"printf %s {shlex.quote(text)} >> {shlex.quote(str(path))}"
            for path, text in self.task.additions.items()
        ]
        return "\n".join([*steps, self.task.tidy])


def _text(message: dict[str, Any]) -> str:
    content = message["content"] or ""
    return content if isinstance(content, str) else "\n".join(p.get("text", "") for p in content)


@contextmanager
def serving(script: Script) -> Iterator[str]:
    """Serve the script on loopback as OpenAI's streamed chat completions, and give its address."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            size = int(self.headers["Content-Length"])
            call = script.answer(json.loads(self.rfile.read(size)))
            choice: dict[str, Any] = {"delta": {"content": "Done."}, "finish_reason": "stop"}
            if call:
                function = {"name": call[0], "arguments": json.dumps(call[1])}
                calls = [{"index": 0, "id": "call_1", "type": "function", "function": function}]
                choice = {"delta": {"tool_calls": calls}, "finish_reason": "tool_calls"}
            usage = {"prompt_tokens": size // 4, "completion_tokens": 20}
            chunk = json.dumps({"choices": [{"index": 0, **choice}], "usage": usage})
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream")
            self.end_headers()
            self.wfile.write(f"data: {chunk}\n\ndata: [DONE]\n\n".encode())

        def log_message(self, format: str, *args: object) -> None:
            """Print nothing."""

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1"
        finally:
            server.shutdown()
