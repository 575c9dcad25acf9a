#!/usr/bin/env python3
"""Measures what it costs to send a job to a worker, against running it on this machine."""

import argparse
import json
import os
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from harness.machine import TARGET, BenchError, Machine

TEST = """import unittest
from m import double

class T(unittest.TestCase):
    def test_doubles(self):
        self.assertEqual(double(21), 42)
"""
IDLE_SECS = 10


@contextmanager
def running(machine: Machine, argv: list[str], log: Path, ready: str) -> Iterator[int]:
    """Keep a program running, from when it prints `ready`, and give its process id."""
    with log.open("w") as out:
        process = subprocess.Popen(argv, cwd=log.parent, env=machine.env, stdout=out, stderr=out)
    try:
        deadline = time.monotonic() + 60
        while ready not in log.read_text():
            if process.poll() is not None or time.monotonic() > deadline:
                raise BenchError(f"{argv[0]} did not start:\n{log.read_text()}")
            time.sleep(0.1)
        yield process.pid
    finally:
        process.kill()
        process.wait()


def cpu_millis(pid: int) -> float:
    """All the processor time that a process has used."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) * 1000 / os.sysconf("SC_CLK_TCK")


def megabytes(pid: int) -> float:
    """The memory that a process holds."""
    pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGE_SIZE") / 1e6


def sample(machine: Machine, repo: Path, remote: Path) -> None:
    """Make a repo whose last commit adds a tested function, and a remote that has its base."""
    repo.mkdir()
    machine.git(repo, "init", "-q", "-b", "main")
    machine.git(repo, "init", "-q", "--bare", str(remote))
    machine.git(repo, "commit", "-q", "--allow-empty", "-m", "Begin")
    machine.git(repo, "push", "-q", str(remote), "main")
    (repo / "m.py").write_text("def double(n):\n    return n * 2\n")
    (repo / "test_m.py").write_text(TEST)
    machine.git(repo, "add", ".")
    machine.git(repo, "commit", "-q", "-m", "Double")


def measure(binary: str, temporal: str, rounds: int, root: Path) -> None:
    """Run the smallest job here and on a worker, by turns, and print the figures."""
    user, other = Machine(root / "user"), Machine(root / "worker")
    repo, remote, settings = root / "repo", root / "remote.git", root / "workers.toml"
    sample(user, repo, remote)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    settings.write_text(f"[workers]\nserver = 'http://127.0.0.1:{port}'\nremote = '{remote}'\n")
    config = ["--config", str(settings)]

    def verify(flags: list[str], check: str = "false", verdict: str = "failed") -> int:
        argv = [binary, "verify", "--json", "--base", "HEAD~1", "--check", check, *flags]
        done = user.run(argv, repo)
        evidence = json.loads(done.out) if done.code in (0, 3) else {}
        if evidence.get("verdict") != verdict or bool(evidence["worker"]) != bool(flags):
            raise BenchError(f"the verdict is not {verdict}, or not from there:\n{done.tail()}")
        return int(evidence["millis"])

    serve = [temporal, "server", "start-dev", "--headless", "--port", str(port)]
    serve += ["--db-filename", str(root / "temporal.db")]
    with (
        running(user, serve, root / "server.log", "Server:") as server,
        running(other, [binary, "worker", *config], root / "worker.log", "is listening") as worker,
    ):
        # A whole proof warms each side, and gives the size of a history.
        for flags in ([], config):
            verify(flags, "/usr/bin/python3 -m unittest", "proven")
        before = cpu_millis(server)
        time.sleep(IDLE_SECS)
        idle, before, began = cpu_millis(server) - before, cpu_millis(server), time.monotonic()
        pairs = [(verify([]), verify(config)) for _ in range(rounds)]
        busy = cpu_millis(server) - before - idle * (time.monotonic() - began) / IDLE_SECS
        listing = [temporal, "workflow", "list", "--address", f"127.0.0.1:{port}", "-o", "jsonl"]
        job = json.loads(user.run(listing, root).out.splitlines()[-1])
        memory = megabytes(worker)

    here, there = (statistics.median(times) for times in zip(*pairs, strict=True))
    added = sorted(far - near for near, far in pairs)
    print(f"{rounds} pairs, at a load of {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")
    print(f"median here: {here:.0f} ms; on a worker: {there:.0f} ms; ratio {there / here:.2f}")
    print(f"round trip: median {statistics.median(added):.0f} ms, {added[0]} to {added[-1]}")
    print(f"server: {busy / rounds:.0f} ms of CPU a job, above {idle / IDLE_SECS:.0f} ms/s idle")
    print(f"history: {job['historyLength']} events, {job['historySizeBytes']} bytes for a whole proof")
    print(f"worker between jobs: {memory:.0f} MB")


def main() -> None:
    """Find the programs, and measure in a throw-away folder."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, default=TARGET / "dist/autobots")
    parser.add_argument("--rounds", type=int, choices=range(1, 1001), default=30, metavar="N")
    args = parser.parse_args()
    temporal = shutil.which("temporal", path=f"{TARGET}/tools/bin:{os.environ['PATH']}")
    if temporal is None or not args.binary.is_file():
        sys.exit("This needs `temporal`, and `cargo build --profile dist --features workers`.")
    with tempfile.TemporaryDirectory() as root:
        try:
            measure(str(args.binary.resolve()), temporal, args.rounds, Path(root))
        except BenchError as error:
            sys.exit(str(error))


if __name__ == "__main__":
    main()
