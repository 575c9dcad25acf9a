"""The time to the first request, and from a shell call to the request with its result."""

import statistics
import subprocess
import time
from collections import defaultdict
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

from peers import cast, work
from peers.programs import PEERS, agent, team
from peers.stage import Stage
from peers.table import Target, show

BARE = ["bwrap", "--unshare-all", "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"]
KINDS = ("start", "read", "write")


def _bare_launch() -> float:
    since = time.perf_counter()
    subprocess.run([*BARE, "bash", "-c", "echo"], env={}, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - since


def _millis(times: list[float]) -> str:
    low, middle, high = (1000 * each for each in statistics.quantiles(times, method="inclusive"))
    return f"{middle:.1f} ({low:.1f} to {high:.1f})"


def measure(stage: Stage, binary: Path, rounds: int) -> list[Target]:
    """The programs take turns, after one round that warms caches and homes."""
    newcomer = replace(agent(binary), name="autobots agent, first start", keeps_home=False)
    agents = [agent(binary), agent(binary, guard=False), newcomer]
    teams = [team(binary), team(binary, guard=False)]
    times: dict[tuple[str, str], list[float]] = defaultdict(list)
    bare = []
    for is_counted in [False] + [True] * rounds:
        steps = work.READS + work.WRITES if is_counted else work.WRITES[:1]
        for program in [*PEERS, *agents, *teams]:
            if program in teams:
                run = stage.run(program, cast.team(steps, cast.BLOCKED), code=3)
            else:
                run = stage.run(program, program.script(steps))
            turns = run.took(steps, program.tool)
            if is_counted:
                gaps = [after.arrived - before.answered for before, after in pairwise(turns)]
                times[program.name, "start"].append(turns[0].arrived - run.started)
                times[program.name, "read"] += gaps[: len(work.READS)]
                times[program.name, "write"] += gaps[len(work.READS) :]
                bare += [_bare_launch() for _ in range(3)]

    rows = [
        [program.name, *(_millis(times[program.name, kind]) for kind in KINDS)]
        for program in [*PEERS, *agents, *teams]
    ]
    head = ["Median ms (quartiles)", "To the first request", "A call that reads", "One that writes"]
    show(head, [*rows, ["A bare sandbox launch", "", _millis(bare), ""]])

    median = {key: statistics.median(each) for key, each in times.items()}
    best = {kind: min(median[peer.name, kind] for peer in PEERS) for kind in KINDS}
    targets = [Target("Start ÷ best peer", median[agents[0].name, "start"] / best["start"], 1 / 5)]
    for program in (agents[0], teams[0]):
        for kind in ("read", "write"):
            name, ours = f"{program.name}, a call that {kind}s", median[program.name, kind]
            most = 1 / 2 if program in teams and kind == "write" else 1 / 3
            targets.append(Target(f"{name} ÷ best peer", ours / best[kind], most))
            targets.append(Target(f"{name} ÷ bare launch", ours / statistics.median(bare), 2))
    return targets
