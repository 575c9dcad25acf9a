"""Runs one program on a fresh copy of the sample project, and checks that it did the work."""

import os
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from harness.machine import BenchError, Machine
from peers import work
from peers.programs import Program
from peers.server import Exchange, Script, serving
from peers.work import Step

PLAN = f"# Discounts\n\n- [ ] {work.PROMPT}\n"
TIMEOUT_SECS = 120


@dataclass(frozen=True)
class Run:
    """A program that has been started, and all that it has asked the model so far."""

    name: str
    process: subprocess.Popen[bytes]
    started: float
    log: list[Exchange]
    output: Path

    def fault(self, what: str) -> BenchError:
        """An error with the program's last words."""
        return BenchError(f"{self.name} {what}:\n{self.output.read_text()[-1500:]}")

    def ends(self, code: int = 0) -> None:
        """Wait for its end, with that exit code."""
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(self.started + TIMEOUT_SECS - time.perf_counter())
        if self.process.returncode != code:
            raise self.fault(f"ended with {self.process.returncode}, not {code}")

    def awaits(self, words: str) -> None:
        """Wait until it has printed the words."""
        while words not in self.output.read_text():
            if self.process.poll() is not None or time.perf_counter() > self.started + TIMEOUT_SECS:
                raise self.fault(f"never said {words!r}")
            time.sleep(0.05)

    def took(self, steps: Sequence[Step], tool: str) -> list[Exchange]:
        """The conversation that was offered `tool`, in which each step must have run."""
        turns = [seen for seen in self.log if seen.offers(tool)]
        if len(turns) != len(steps) + 1:
            raise self.fault(f"made {len(turns)} requests for {len(steps)} calls")
        for step, result in zip(steps, turns[-1].results, strict=True):
            if step.shows not in result:
                raise self.fault(f"did not run `{step.command}`, but said {result[:600]}")
        return turns


@dataclass(frozen=True)
class Stage:
    """A folder in which each program keeps one throw-away home, so that later runs are warm."""

    root: Path

    @contextmanager
    def running(self, program: Program, script: Script, plan: str = PLAN) -> Iterator[Run]:
        """Start the program, and end whatever is left of it after the block."""
        home = self.root / "".join(filter(str.isalnum, program.name))
        if not program.keeps_home and home.exists():
            shutil.rmtree(home)
        machine, repo = Machine(home), Path(tempfile.mkdtemp(prefix="shop-", dir=self.root))
        (home / "tmp").mkdir(exist_ok=True)
        (home / ".gitconfig").write_text("[user]\nname = Bench\nemail = bench@example.invalid\n")
        for name, text in (work.PROJECT | {"plan.md": plan}).items():
            (repo / name).write_text(text)
        for args in ("init -q -b feature", "add -A", "commit -q -m Begin"):
            machine.git(repo, *args.split())
        env = {
            "HOME": str(home),
            "TMPDIR": str(home / "tmp"),
            "PATH": "/usr/local/bin:/usr/bin:/bin",
            "SHELL": "/bin/bash",
            "DBUS_SYSTEM_BUS_ADDRESS": "unix:path=/nonexistent",
        }
        output = repo.with_suffix(".log")
        with serving(script) as model, output.open("w") as out:
            argv, more = program.start(model.url, home)
            os.sync()
            started = time.perf_counter()
            process = subprocess.Popen(
                argv,
                cwd=repo,
                env=env | more,
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=out,
                start_new_session=True,
            )
            try:
                yield Run(program.name, process, started, model.log, output)
            finally:
                if process.poll() is None:
                    os.killpg(process.pid, signal.SIGKILL)
                    process.wait()

    def run(self, program: Program, script: Script, code: int = 0, plan: str = PLAN) -> Run:
        """Run the program to its end."""
        with self.running(program, script, plan) as run:
            run.ends(code)
        return run
