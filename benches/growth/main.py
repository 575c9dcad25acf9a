"""Runs each job at its usual size and at ten times it, and prints the ratios."""

import argparse
import os
import sys
from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from pathlib import Path

sys.path[0] = str(Path(__file__).resolve().parents[1])

from growth.journal import Sample
from growth.model import next_call
from growth.project import GNU_TIME, Cost, Project, require_proven
from harness import options
from harness.machine import TARGET, BenchError
from harness.scripted import serving

Figures = dict[str, float]
Projects = Callable[[str], Project]
TIMES = 10
# A job that grows in step gives ten, give or take the noise of one run.
ALLOWED = 11
TRIES = 3


def figures(what: str, cost: Cost) -> Figures:
    """A command's cost, as rows of the table."""
    units = {"secs": "seconds", "cpu_secs": "CPU seconds", "megabytes": "peak MB"}
    return {f"{what}: {units[key]}": value for key, value in asdict(cost).items()}


def run(project: Project, tasks: int, files: int) -> Figures:
    """A whole run, and what it adds to the disk."""
    project.create(tasks, files)
    before = project.disk()
    found = figures("start", project.build(tasks))
    return found | {f"{name}: MB": size - before[name] for name, size in project.disk().items()}


def plan(checks: str, projects: Projects, tasks: int) -> Figures:
    """Many tasks in a small repo."""
    return run(projects(checks), tasks, 0)


def repo(projects: Projects, files: int) -> Figures:
    """One task in a large repo."""
    return run(projects("distinct"), 1, files)


def journal(projects: Projects, events: int) -> Figures:
    """The commands that replay a journal. Those that change nothing count at their quickest."""
    project, found = projects("shared"), Figures()
    project.create(1)
    project.build(1)
    sample = Sample(project.store)
    tasks = sample.stretch(events, finished=True)
    for command in ("status", "report"):
        tries = [project.team(command) for _ in range(TRIES)]
        found |= figures(command, min((cost for cost, _ in tries), key=lambda cost: cost.secs))
        if command == "status":
            require_proven(tries[0][1], tasks)
    tasks = sample.stretch(events, finished=False)
    cost, ended = project.team("resume", "--no-wait")
    require_proven(ended, tasks)
    return found | figures("resume", cost)


JOBS: dict[str, tuple[Callable[[Projects, int], Figures], int, str]] = {
    "plan-shared": (partial(plan, "shared"), 20, "tasks"),
    "plan-distinct": (partial(plan, "distinct"), 20, "tasks"),
    "repo": (repo, 10_000, "files"),
    "journal": (journal, 100_000, "events"),
}


def main() -> bool:
    """Say whether everything grew no faster than its job."""
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--binary", type=Path, default=TARGET / "dist/autobots", help="the build to measure")
    add("--only", action="append", metavar="SUBSTRING", help=f"of {', '.join(JOBS)}; repeatable")
    add("--keep", type=Path, metavar="DIR", help="work in DIR, and leave the repos there")
    args = parser.parse_args()
    binary, met = options.program(args.binary), True
    names = [name for name in JOBS if options.wanted(name, args.only)]
    if not names:
        raise BenchError(f"--only selects none of {', '.join(JOBS)}")
    if not Path(GNU_TIME).exists():
        raise BenchError(f"this needs GNU time at {GNU_TIME}: install the package `time`")
    print(f"{os.cpu_count()} cores, at a load of {os.getloadavg()[0]:.1f}. The model is scripted.")
    with options.workplace(args.keep) as root, serving(next_call) as url:
        for name in names:
            job, usual, unit = JOBS[name]
            small, large = (
                job(partial(Project, root / f"{name}-{size}", binary, url), size)
                for size in (usual, usual * TIMES)
            )
            print(f"\n{f'{name} ({unit})':28}{usual:>11,}{usual * TIMES:>11,}{'ratio':>8}")
            for row, before in small.items():
                after = large[row]
                ratio = f"{after / before:.1f}" if before else "-"
                missed = "  MISSED" if after > before * ALLOWED else ""
                print(f"  {row:26}{before:11.2f}{after:11.2f}{ratio:>8}{missed}", flush=True)
                met = met and not missed
    return met


if __name__ == "__main__":
    options.finish(main)
