"""The size of requests: the first, the share that repeats, task 200's, and a team's total."""

import json
import os
from collections import Counter
from dataclasses import asdict
from pathlib import Path

from harness.machine import BenchError
from peers import cast, work
from peers.programs import CLAUDE, PEERS, agent, small_change, team, whole_team
from peers.server import Call, Exchange
from peers.stage import Stage
from peers.table import Target, show

BYTES_A_TOKEN = 4
# Anthropic's usual prices, as multiples of that of an input token.
CACHE_READ, CACHE_WRITE, OUTPUT = 0.1, 1.25, 5
TASKS = 200
# Besides the first two, these are built one by one. Task 2 covers all between.
LAST_BUILT = range(TASKS - 5, TASKS + 1)


def _bare(value: object) -> object:
    """Without the cache's marks, which move, and with text in one spelling."""
    if isinstance(value, list):
        return [_bare(each) for each in value]
    if not isinstance(value, dict):
        return value
    if "role" in value and isinstance(value.get("content"), str):
        value = value | {"content": [{"type": "text", "text": value["content"]}]}
    return {key: _bare(each) for key, each in value.items() if key != "cache_control"}


def _prompt(seen: Exchange) -> str:
    """In the order in which a provider's cache reads it."""
    parts = [seen.body.get(key) for key in ("tools", "system", "instructions", "messages", "input")]
    return json.dumps(_bare([part for part in parts if part]), separators=(",", ":"))


def _repeats(log: list[Exchange]) -> list[tuple[int, int]]:
    """For each request, how much repeats the same role's last one, and its length."""
    last: dict[str, str] = {}
    found = []
    for seen in log:
        prompt, role = _prompt(seen), cast.role(seen)
        found.append((len(os.path.commonprefix([last.get(role, ""), prompt])), len(prompt)))
        last[role] = prompt
    return found


def _share(log: list[Exchange]) -> float:
    repeats = _repeats(log)
    return sum(same for same, _ in repeats) / sum(length for _, length in repeats)


def requests(stage: Stage, binary: Path, _: int) -> list[Target]:
    """Every program on the 30-call task. A program's guard or side requests count against it."""
    generator = team(binary)
    scripts = {program: program.script(work.TASK) for program in [*PEERS, agent(binary)]}
    scripts[generator] = cast.team(work.TASK)
    first, share, rows = {}, {}, []
    for program, script in scripts.items():
        run = stage.run(program, script)
        turns = run.took(work.TASK, program.tool)
        log = [seen for seen in run.log if seen.arrived <= turns[-1].arrived]
        first[program], share[program] = turns[0].size, _share(log)
        sent = sum(seen.size for seen in log)
        rows.append([program.name, f"{first[program]:,}", f"{sent:,}", f"{share[program]:.1%}"])
    show(["The 30-call task", "First request, bytes", "All requests", "Repeated prefix"], rows)
    return [
        Target(
            "A Generator's first request ÷ Claude Code's", first[generator] / first[CLAUDE], 1 / 4
        ),
        Target("A Generator's repeated prefix", share[generator], 0.9, is_floor=True),
    ]


def _long_plan(seen: Exchange) -> Call | str:
    """Every role leaves two notes on each task, and all texts are as long as a briefing shows."""
    role, turn, task = cast.role(seen), len(seen.results), seen.task
    if role == "guard":
        return cast.SCORES
    if turn < 2:
        return Call("note", {"text": f"Fact {turn} of task {task}. " + "It matters. " * 40})
    if role == "probes":
        return Call("submit_probes", {"probes": []})
    if role == "Evaluator":
        return Call("bash", {"command": "ls"}) if turn == 2 else cast.accept(seen)
    if turn == 2:
        return Call("write_file", {"path": f"page{task}.md", "content": f"Page {task}\n"})
    done = {"summary": "The page is written. " * 10, "check_command": f"test -s page{task}.md"}
    covers = [str(number) for number in range(3, LAST_BUILT[0])] if task == "2" else []
    return Call(cast.COMPLETE.name, cast.COMPLETE.arguments | done | {"covers": covers})


def late_task(stage: Stage, binary: Path, _: int) -> list[Target]:
    """Each role's opening request on task 1 and on task 200 of one run."""
    plan = "# Manual\n\n" + "".join(
        f"- [ ] Write page {number} of the shop's manual, on the prices of its region\n"
        for number in range(1, TASKS + 1)
    )
    run = stage.run(team(binary), _long_plan, plan=plan)
    openings = {(cast.role(seen), seen.task): seen for seen in run.log if not seen.results}
    if max(run.log, key=lambda seen: seen.arrived).task != str(TASKS):
        raise BenchError(f"task {TASKS} was not the last to be built")
    rows, targets = [], []
    for role in ("Generator", "probes", "Evaluator"):
        early, late = openings[role, "1"].size, openings[role, str(TASKS)].size
        rows.append([role, f"{early:,}", f"{late:,}"])
        targets.append(Target(f"Task {TASKS}'s opening ÷ task 1's, {role}", late / early, 1.25))
    show(["Opening request, bytes", "Task 1", f"Task {TASKS}"], rows)
    return targets


def _bill(log: list[Exchange]) -> tuple[Counter[str], float]:
    """Tokens by role, and their price with a cache that never expires."""
    tokens: Counter[str] = Counter()
    price = 0.0
    for seen, (same, length) in zip(log, _repeats(log), strict=True):
        reply = seen.reply
        written = len(json.dumps(asdict(reply)) if isinstance(reply, Call) else reply)
        tokens[cast.role(seen)] += (length + written) // BYTES_A_TOKEN
        price += same * CACHE_READ + (length - same) * CACHE_WRITE + written * OUTPUT
    return tokens, price


def price_of_proof(stage: Stage, binary: Path, _: int) -> list[Target]:
    """The same 30 calls by one agent and by a Generator, whose work is accepted at once."""
    alone = agent(binary)
    runs = {
        "One agent": (alone, alone.script(work.TASK)),
        "A team, with a review of 5 calls": (team(binary), cast.team(work.TASK)),
        "A team, with a review of 30 calls": (
            team(binary),
            cast.team(work.TASK, review=work.LONG_REVIEW),
        ),
        "A team from a goal, with reviews of 5 calls": (whole_team(binary), cast.team(work.TASK)),
    }
    bills, rows = [], []
    for name, (program, script) in runs.items():
        run = stage.run(program, script)
        run.took(work.TASK, program.tool)
        tokens, price = _bill(run.log)
        bills.append((tokens.total(), price))
        ratios = [f"{ours / first:.2f}" for ours, first in zip(bills[-1], bills[0], strict=True)]
        roles = ", ".join(f"{role} {count / 1000:.0f}k" for role, count in tokens.items())
        rows.append([name, str(len(run.log)), f"{tokens.total():,}", *ratios, roles])
    show(["", "Requests", "Tokens", "÷ one agent", "In price, with caching", "By role"], rows)
    return []


def price_of_a_look(stage: Stage, binary: Path, _: int) -> list[Target]:
    """The same few calls by one agent and by `team add`, which no other role may follow."""
    alone = agent(binary)
    done = Call(cast.COMPLETE.name, cast.COMPLETE.arguments | {"check_command": "true"})
    runs = {
        alone: alone.script(work.RESTYLE),
        small_change(binary): cast.team(work.RESTYLE, hand_off=done),
    }
    totals, rows = [], []
    for program, script in runs.items():
        run = stage.run(program, script)
        run.took(work.RESTYLE, program.tool)
        tokens, _price = _bill(run.log)
        totals.append(tokens.total())
        rows.append([program.name, str(len(run.log)), f"{tokens.total():,}", ", ".join(tokens)])
    show(["A change of look", "Requests", "Tokens", "Roles"], rows)
    return [Target("A look by `team add` ÷ one agent, in tokens", totals[1] / totals[0], 1.3)]
