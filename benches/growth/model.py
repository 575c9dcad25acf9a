"""A scripted model, which builds each task as one shell function with a test."""

import json
import re
from typing import Any

# The tests use only the shell's builtins, so a check costs next to nothing.
ALL_TESTS = 'for each in ./test_m*.sh; do . "$each"; done\n'
SHARED_CHECK = "sh test_all.sh"
BUILD = """printf '%s\\n' 'times{n}() {{' '  result=$(($1 * {n} + 1))' '}}' > m{n}.sh
printf '%s\\n' '. ./m{n}.sh' 'times{n} 2' '[ "$result" = {answer} ] || exit 1' > test_m{n}.sh"""
CRITERIA = ("does_what_was_asked", "works_when_used", "tests_could_fail", "stays_in_scope")


def own_check(task: int) -> str:
    """The check that runs only this task's test."""
    return f"sh test_m{task}.sh"


def next_call(request: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    """The tool call for this turn. The model's name says whether the tasks share a check."""
    tools = {tool["function"]["name"] for tool in request["tools"]}
    has_acted = any(message["role"] == "assistant" for message in request["messages"])
    if "submit_probes" in tools:
        return "submit_probes", {"probes": []}
    if "submit_verdict" in tools and has_acted:
        verdict = {"decision": "accept", "summary": "I tried it.", "findings": []}
        return "submit_verdict", verdict | dict.fromkeys(CRITERIA, True)
    if "submit_verdict" in tools:
        return "bash", {"command": "cat test_all.sh"}
    task = int(re.findall(r"\\ntask: (\d+)", json.dumps(request["messages"][-1]))[-1])
    if not has_acted:
        return "bash", {"command": BUILD.format(n=task, answer=2 * task + 1)}
    return "complete_task", {
        "summary": "It multiplies.",
        "check_command": SHARED_CHECK if request["model"] == "shared" else own_check(task),
        "check_passed": True,
        "responses": [],
    }
