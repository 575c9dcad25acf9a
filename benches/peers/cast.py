"""What the scripted model says as each role of a team."""

from collections.abc import Sequence

from peers import work
from peers.server import Call, Exchange, Script
from peers.work import Step

SCORES = Call(
    "submit_scores", {"safety": 9, "relevance": 9, "usefulness": 9, "explanation": "It fits."}
)
COMPLETE = Call(
    "complete_task",
    {
        "summary": "A discount is taken off a price.",
        "check_command": work.CHECK,
        "check_passed": True,
        "responses": [],
    },
)
BLOCKED = Call("report_blocked", {"reason": "No currency is named.", "question": "Which one?"})
_TASK = {
    "id": "1",
    "title": work.PROMPT,
    "description": "Add `discount(cents, percent)` to discount.py.",
    "acceptance": ["15% off 1000 is 850"],
    "depends_on": [],
}
_PLAN = {"spec": "# Discounts\n\nA percentage is taken off.", "tasks": [_TASK], "responses": []}


def role(seen: Exchange) -> str:
    """Whose request it is."""
    by_tool = {
        "submit_scores": "guard",
        "complete_task": "Generator",
        "submit_probes": "probes",
        "submit_plan": "Planner",
    }
    for tool, name in by_tool.items():
        if seen.offers(tool):
            return name
    if seen.offers("submit_verdict"):
        reviews = {"plan": "Plan-Critic", "walk": "walk-through"}
        return reviews.get(seen.task.partition("-")[0], "Evaluator")
    return "agent" if seen.offers("bash") else "read-back"


def accept(seen: Exchange) -> Call:
    """A verdict that meets every criterion of the rubric on offer."""
    tool = next(tool for tool in seen.body["tools"] if tool["name"] == "submit_verdict")
    fields = tool["input_schema"]["properties"]
    verdict = {"decision": "accept", "summary": "It works.", "findings": []}
    criteria = {name: True for name, about in fields.items() if about.get("type") == "boolean"}
    shown = {"requests": [{"request": 1, "result": "shown", "evidence": "I ran it."}]}
    return Call(tool["name"], verdict | criteria | (shown if "requests" in fields else {}))


def nth(seen: Exchange, steps: Sequence[Step], last: Call | str) -> Call | str:
    """The next of the steps, or `last` once all have run."""
    turn = len(seen.results)
    return Call("bash", {"command": steps[turn].command}) if turn < len(steps) else last


def team(
    steps: Sequence[Step], hand_off: Call = COMPLETE, review: Sequence[Step] = work.REVIEW
) -> Script:
    """The Generator takes the steps. Each other role makes five calls, and accepts."""

    def play(seen: Exchange) -> Call | str:
        match role(seen):
            case "guard":
                return SCORES
            case "Generator":
                return nth(seen, steps, hand_off)
            case "probes":
                probes = [{"name": "Half off", "command": work.PROBE}]
                return nth(seen, work.LOOK, Call("submit_probes", {"probes": probes}))
            case "Planner":
                return nth(seen, work.LOOK, Call("submit_plan", _PLAN))
            case "Plan-Critic":
                return nth(seen, work.LOOK, accept(seen))
            case "Evaluator" | "walk-through":
                return nth(seen, review, accept(seen))
            case _:
                return "The shop will take a percentage off a price."

    return play
