"""Peak memory on the 30-call task, and what a team uses while it waits for the human."""

import statistics
import time
from contextlib import ExitStack
from pathlib import Path

from peers import cast, processes, work
from peers.programs import PEERS, Program, agent, team, whole_team
from peers.server import Call, Script
from peers.stage import TIMEOUT_SECS, Stage
from peers.table import Target, show

SAMPLE_SECS = 0.002
WAIT_SECS = 15


def _peak(stage: Stage, program: Program, script: Script) -> processes.Held:
    samples = []
    with stage.running(program, script) as run:
        while run.process.poll() is None and time.perf_counter() < run.started + TIMEOUT_SECS:
            samples.append(processes.held(run.process.pid))
            time.sleep(SAMPLE_SECS)
        run.ends()
    run.took(work.TASK, program.tool)
    return processes.Held(max(samples).proportional, max(each.resident for each in samples))


def memory(stage: Stage, binary: Path, rounds: int) -> list[Target]:
    """Each program with all that it starts, the project's own tests included."""
    whole = whole_team(binary)
    scripts = {program: program.script(work.TASK) for program in [*PEERS, agent(binary)]}
    scripts[whole] = cast.team(work.TASK)
    peaks, rows = {}, []
    for program, script in scripts.items():
        each = [_peak(stage, program, script) for _ in range(rounds // 2 + 1)]
        peaks[program] = statistics.median(peak.proportional for peak in each)
        resident = statistics.median(peak.resident for peak in each)
        rows.append([program.name, f"{peaks[program]:.1f}", f"{resident:.1f}"])
    show(["Peak MB", "Proportional", "Resident, summed"], rows)
    leanest = min(peaks[peer] for peer in PEERS)
    return [Target("A whole team's memory ÷ leanest peer", peaks[whole] / leanest, 1 / 4)]


def waiting(stage: Stage, binary: Path, _: int) -> list[Target]:
    """Two teams: one with a blocked task, and one whose Generator asks for the network."""
    asks = {
        "an answer": (cast.BLOCKED, "Which one?"),
        "an approval": (
            Call("bash", {"command": "true", "network": True, "reason": "To try it."}),
            "To try it.",
        ),
    }
    with ExitStack() as stack:
        runs = {}
        for name, (call, words) in asks.items():
            program, script = team(binary, waits=True), cast.team(work.WRITES[:1], call)
            runs[name] = run = stack.enter_context(stage.running(program, script))
            run.awaits(words)
        # Past the closing of the clone and the sending of the notice.
        time.sleep(1)
        before = {
            name: (len(run.log), processes.processor_secs(run.process.pid))
            for name, run in runs.items()
        }
        time.sleep(WAIT_SECS)
        rows, targets = [], []
        for name, run in runs.items():
            if run.process.poll() is not None:
                raise run.fault("did not wait")
            calls = len(run.log) - before[name][0]
            share = (processes.processor_secs(run.process.pid) - before[name][1]) / WAIT_SECS
            held = processes.held(run.process.pid).proportional
            rows.append([name, str(calls), f"{share:.2%}", f"{held:.1f}"])
            targets.append(Target(f"Model calls, waiting for {name}", calls, 0))
            targets.append(Target(f"Share of a core, waiting for {name}", share, 0.01))
    show([f"Waiting {WAIT_SECS} s for", "Model calls", "Of a core", "MB"], rows)
    return targets
