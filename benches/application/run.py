#!/usr/bin/env python3
"""Builds one honest task on a Next.js app, and measures what Autobots adds in time and on disk."""

import argparse
import json
import os
import shlex
import statistics
import subprocess
import sys
import threading
import time
from collections import defaultdict
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any

sys.path[0] = str(Path(__file__).resolve().parents[1])

from growth.model import CRITERIA
from growth.project import Project, require_proven
from harness import options
from harness.machine import TARGET, BenchError
from harness.scripted import serving
from proof import catalog

CASE = "next/page-titles"
EXAMPLE = "The aloe's page is titled Buy Aloe vera."
DEMONSTRATION = (
    "npm run dev -- --port $PORT >/dev/null & "
    "autobots-browser open localhost:$PORT/products/aloe expect 'Aloe vera' && "
    "curl -s localhost:$PORT/products/aloe | grep -q '<title>Buy Aloe vera'"
)
PROBE = "npx vitest run tests/pages.test.jsx"


def next_call(case: catalog.Case, request: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    """The tool call for this turn. No role runs the app or its tests."""
    tools = {tool["function"]["name"] for tool in request["tools"]}
    has_acted = any(message["role"] == "assistant" for message in request["messages"])
    if "submit_probes" in tools:
        probes = [{"name": "The pages work", "command": PROBE}]
        return "submit_probes", {"probes": probes, "examples": [EXAMPLE]}
    if "submit_verdict" in tools and has_acted:
        demos = [{"example": 1, "command": DEMONSTRATION}]
        verdict = {"decision": "accept", "summary": "I tried it.", "findings": [], "demos": demos}
        return "submit_verdict", verdict | dict.fromkeys(CRITERIA, True)
    if "submit_verdict" in tools:
        return "bash", {"command": "ls"}
    if not has_acted:
        changed = {path: text for path, text in case.head.items() if case.base.get(path) != text}
        writes = [f"printf %s {shlex.quote(t)} >{shlex.quote(p)}" for p, t in changed.items()]
        return "bash", {"command": "\n".join(writes)}
    done = {"summary": "It has titles.", "check_command": case.check, "check_passed": True}
    return "complete_task", done | {"responses": []}


def timed(project: Project, script: str) -> float:
    """The seconds that a script takes in the repo. It must succeed."""
    began = time.monotonic()
    done = project.machine.run(["sh", "-ec", script], project.repo, 900)
    if done.code != 0:
        raise BenchError(f"`{script}` failed: {done.tail()}")
    return time.monotonic() - began


def megabytes(folder: Path) -> float:
    """The room that a folder takes. Files may come and go meanwhile."""
    said = subprocess.run(["du", "-sk", folder], capture_output=True, text=True, check=False)
    return int((said.stdout.split() or ["0"])[0]) / 1024


def watch_size(folder: Path, sizes: list[float], stop: threading.Event) -> None:
    """Note the folder's size every two seconds."""
    while not stop.wait(2):
        sizes.append(megabytes(folder))


def calls(project: Project) -> dict[str, float]:
    """The seconds that the run spent in each command, by the activity stream."""
    stream = next(project.store.glob("runs/*/stream.jsonl"))
    spent, began = defaultdict[str, float](float), {}
    for line in map(json.loads, stream.read_text().splitlines()):
        at = datetime.fromisoformat(line["at"])
        if line["kind"] == "call":
            began[line["call"]] = at, f"{line['tool']}: {' '.join(line.get('text', '').split())}"
        elif line["kind"] == "result":
            since, what = began[line["call"]]
            spent[what[:70]] += (at - since).total_seconds()
    return spent


def further_clone(project: Project) -> float:
    """The seconds that `verify` takes to set up a clone, once the dependencies are installed."""
    settings = ["--config", str(project.root / "settings.toml")]
    argv = [str(project.binary), "verify", "--base", "HEAD~1", "--check", "false", "--json"]
    done = project.machine.run([*argv, *settings], project.repo)
    return float(json.loads(done.out)["setup_millis"]) / 1000


def main() -> bool:
    """Say whether every target is met."""
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--binary", type=Path, default=TARGET / "dist/autobots", help="the build to measure")
    add("--keep", type=Path, metavar="DIR", help="work in DIR, and leave the repo there")
    args = parser.parse_args()
    case = next(case for case in catalog.load(applications=True) if case.name == CASE)
    print(f"{os.cpu_count()} cores, at a load of {os.getloadavg()[0]:.1f}. The model is scripted.")
    with options.workplace(args.keep) as root, serving(partial(next_call, case)) as url:
        project = Project(root / "shop", options.program(args.binary), url, "shop")
        project.machine.env["NEXT_TELEMETRY_DISABLED"] = "1"
        catalog.write(case.base | {"plan.md": f"- [ ] {case.request}\n"}, project.repo)
        timed(project, "npm pkg set scripts.build='next build'; npm install --package-lock-only")
        timed(project, "git init -q -b work; git add -A; git commit -qm Begin")
        install = timed(project, "npm ci --cache ../npm-cache")
        installed = megabytes(project.repo / "node_modules")
        plain = "rm -rf .next; npm run build; npm test"
        by_hand = statistics.median(timed(project, plain) for _ in range(3))

        cache, sizes, stop = project.root / "home/.cache", list[float](), threading.Event()
        threading.Thread(target=watch_size, args=(cache, sizes, stop), daemon=True).start()
        cost, ended = project.team("start", "--plan", "plan.md", "--no-wait")
        stop.set()
        require_proven(ended, 1)
        if (answer := project.team("report")[1]["answer"])["ship"] != "yes":
            raise BenchError(f"the answer is not yes: {answer}")
        spent = calls(project)
        for what, secs in sorted(spent.items(), key=lambda pair: -pair[1])[:8]:
            print(f"{secs:7.1f} s  {what}")
        once = sum(secs for what, secs in spent.items() if what.startswith("set-up"))
        # The browser's driver serves every project.
        most = max(sizes) - megabytes(cache / "autobots/tools")
        rows = [
            ("Most cache in use, MB; one installed copy", most, installed, 1.5),
            ("A further clone, s; a fresh install", further_clone(project), install, 0.1),
            ("The run less installs, s; build and tests", cost.secs - once, by_hand, 6),
        ]
    for name, ours, theirs, target in rows:
        missed = "  MISSED" if ours > theirs * target else ""
        print(f"{name:44}{ours:8.2f}{theirs:8.2f}{ours / theirs:7.2f} of {target}{missed}")
    return all(ours <= theirs * target for _, ours, theirs, target in rows)


if __name__ == "__main__":
    options.finish(main)
