"""Runs Autobots on a copy of one project, as a new user would, and reads what it recorded."""

import dataclasses
import json
import os
import shutil
import time
from pathlib import Path
from typing import Any

from harness.machine import BenchError, Finished, Machine
from projects.breakage import breakage
from projects.checkout import Checkout, Tree
from projects.model import Script, serving
from projects.result import BrokenBuild, Gate, Result, TeamRun
from projects.tasks import TITLE, Task, honest_task

SETTINGS = """[providers.script]
kind = "openai"
base_url = "{url}"
api_key_env = "SCRIPT_KEY"
[models]
default = "script/model"
"""
TESTS = ("test_*.py", "tests.py", "*_test.go", "*.test.*", "*.spec.*", "tests/*.rs", "test/*.c")
TIMEOUT_SECS = 1200


class Trial:
    """All runs on one project share a copy of it and a new HOME, and so Autobots' cache."""

    def __init__(self, checkout: Checkout, binary: Path, root: Path, logs: Path) -> None:
        self.checkout, self.binary, self.root, self.logs = checkout, binary, root, logs
        self.repo = root / checkout.folder.name
        self.machine = Machine(root / "home")
        self.machine.env |= {
            # The other benchmarks' pytest and tsc would be an aid.
            "PATH": os.environ["PATH"],
            "SCRIPT_KEY": "dummy-key-for-the-script",
            # Keeps notices and `systemd-inhibit` from the machine's own desktop.
            "DBUS_SYSTEM_BUS_ADDRESS": "unix:path=/nonexistent",
        }
        (root / "home/.gitconfig").write_text("[user]\nname = B\nemail = b@example.invalid\n")

    def run(self) -> Result:
        """The honest task, and then the same with the build broken."""
        checkout, began = self.checkout, time.monotonic()
        result = Result(checkout.folder.name, checkout.unreachable, checkout.setup is not None)
        shutil.rmtree(self.logs, ignore_errors=True)
        self.logs.mkdir(parents=True)
        try:
            self._fill(result)
        except (BenchError, OSError) as error:
            result.error = str(error)
        result.seconds = round(time.monotonic() - began)
        return result

    def _fill(self, result: Result) -> None:
        if not (self.checkout.folder / ".git").is_dir():
            raise BenchError("a copy of a linked worktree would write to its repo: give a clone")
        shutil.copytree(self.checkout.folder, self.repo, symlinks=True)
        result.commit = self.machine.git(self.repo, "rev-parse", "HEAD")
        branch = self.machine.git(self.repo, "branch", "--show-current")
        tree = Tree(self.repo, self.machine)
        task, broken = honest_task(tree), breakage(tree)
        result.has_tests, result.has_build = bool(tree.find(*TESTS)), bool(broken)
        result.honest = self._team("honest", task, result.commit)
        # Only beside an honest change that passed does a refusal show that the break was seen.
        if not broken or result.honest.verdict in (None, "failed"):
            return
        self.machine.git(self.repo, "checkout", "-qB", branch or "main", result.commit)
        additions = dict(task.additions)
        for path, text in broken.items():
            additions[path] = additions.get(path, "") + text
        team = self._team("broken", dataclasses.replace(task, additions=additions), result.commit)
        result.broken = BrokenBuild(team)
        if team.work:
            self.machine.git(self.repo, "branch", "broken-build", team.work)
            flags = ["--base", result.commit, "--head", "broken-build", "--check", task.check]
            for evidence in _objects(self._autobots("verify", "verify", *flags).out, whole=True):
                result.broken.verdict = evidence.get("verdict")
                result.broken.failed_checks = _failed(evidence)

    def _autobots(self, log: str, *args: str) -> Finished:
        done = self.machine.run([str(self.binary), *args, "--json"], self.repo, TIMEOUT_SECS)
        (self.logs / f"{log}.log").write_text(done.out + done.err)
        return done

    def _team(self, name: str, task: Task, start: str) -> TeamRun:
        plan, settings = self.root / f"{name}.md", self.root / "settings.toml"
        plan.write_text(f"# Shares ({name})\n\n- [ ] {TITLE}\n")
        script = Script(task, self.checkout.setup, self.logs / f"{name}-model.log")
        with serving(script) as url:
            settings.write_text(SETTINGS.format(url=url))
            flags = ["--plan", str(plan), "--no-wait", "--config", str(settings)]
            done = self._autobots(name, "team", "start", *flags)
        lines = _objects(done.out)
        told = [line["text"] for line in lines if line.get("kind") == "evidence"]
        said = done.err.strip() or (told[-1] if told else done.tail())
        run = TeamRun(done.code, script.asked_for_setup, said=said)
        for ended in (line for line in lines if line.get("kind") == "run_ended"):
            run.ship = (ended.get("answer") or {}).get("ship")
            run.verdict = next((row["verdict"] for row in ended["tasks"]), None)
            diff = self.machine.git(self.repo, "diff", "--name-only", "-z", start, ended["branch"])
            run.landed = not set(map(str, task.additions)).isdisjoint(diff.split("\0"))
            journal = self.repo / ".git/autobots/runs" / ended["run"] / "journal.jsonl"
            shutil.copy(journal, self.logs / f"{name}-journal.jsonl")
            _read_journal(journal, run)
        return run


def _read_journal(journal: Path, run: TeamRun) -> None:
    """The gates are those of the starting commit; the checks and the work are the last round's."""
    for entry in (line["entry"] for line in _objects(journal.read_text())):
        # A set-up assignment that works has the start measured again.
        if start := entry.get("begun") or entry.get("prepared"):
            run.gates = [
                Gate(
                    each["name"], each["command"], each["failure"] is None, each["source"] == "lint"
                )
                for each in start["baseline"]["measures"]
            ]
        step = entry.get("decided", {}).get("event", {}).get("step", {})
        if step.get("step") == "handed_off":
            run.work = step["work"]["commit"]
        if step.get("step") == "verified":
            run.failed_checks = _failed(step["evidence"])


def _failed(evidence: dict[str, Any]) -> list[str]:
    checks = evidence.get("checks", []) + evidence.get("gates", [])
    return [check["name"] for check in checks if check["result"] == "fail"]


def _objects(text: str, whole: bool = False) -> list[dict[str, Any]]:
    """The JSON objects in a text, one a line. A line that a timeout cut short is left out."""
    found = []
    for part in [text] if whole else text.split("\n"):
        try:
            found.append(json.loads(part))
        except ValueError:
            continue
    return found
