"""Runs programs with a cleared environment, a throw-away HOME and the benchmarks' own tools."""

import contextlib
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

TARGET = Path(__file__).resolve().parents[2] / "target"
TOOLS = TARGET / "bench-tools"
PYTEST = "pytest==9.2.0"
TYPESCRIPT = "typescript@5.9.3"
CA_VARIABLES = (
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "CURL_CA_BUNDLE",
    "REQUESTS_CA_BUNDLE",
    "PIP_CERT",
    "NODE_EXTRA_CA_CERTS",
    "GIT_SSL_CAINFO",
    "CARGO_HTTP_CAINFO",
)
GRACE_SECS = 10


class BenchError(Exception):
    """The benchmark cannot go on; the message says why."""


@dataclass(frozen=True)
class Finished:
    """How a program ended. `code` is None when it ran out of time."""

    code: int | None
    out: str
    err: str

    def tail(self) -> str:
        """The end of its output, where the reason for a failure usually is."""
        late = "\n(timed out)" if self.code is None else ""
        return (self.out + self.err).strip()[-800:] + late


class Machine:
    """The environment that every program of one benchmark run sees."""

    def __init__(self, home: Path) -> None:
        home.mkdir(parents=True, exist_ok=True)
        self.env = {name: os.environ[name] for name in CA_VARIABLES if name in os.environ}
        self.env["HOME"] = str(home)
        self.env["PATH"] = os.pathsep.join([str(TOOLS / "bin"), os.environ["PATH"]])
        self.env["RUSTUP_HOME"] = os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup"))

    def run(self, argv: Sequence[str], cwd: Path, timeout: float = 300) -> Finished:
        """Run a program to its end, or end it and its children at the timeout."""
        # Files, not pipes: a child that outlives the program must not keep us waiting.
        with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
            process = subprocess.Popen(
                argv,
                cwd=cwd,
                env=self.env,
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=err,
                process_group=0,
            )
            code = None
            try:
                with contextlib.suppress(subprocess.TimeoutExpired):
                    code = process.wait(timeout)
            finally:
                if code is None:
                    _end(process)
            out.seek(0)
            err.seek(0)
            return Finished(
                code, out.read().decode(errors="replace"), err.read().decode(errors="replace")
            )

    def git(self, repo: Path, *args: str) -> str:
        """Run a git command that must succeed, and return its output."""
        identity = ["-c", "user.name=Bench", "-c", "user.email=bench@example.invalid"]
        done = self.run(["git", *identity, *args], repo)
        if done.code != 0:
            raise BenchError(f"git {' '.join(args)} failed in {repo}: {done.tail()}")
        return done.out.strip()


def _end(process: subprocess.Popen[bytes]) -> None:
    os.killpg(process.pid, signal.SIGTERM)
    try:
        process.wait(GRACE_SECS)
    except subprocess.TimeoutExpired:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def install_tools() -> None:
    """Install pytest and tsc once, so that no case needs dependencies of its own."""
    # A version manager's shim costs more to start than most cases' tests take.
    python = "/usr/bin/python3" if Path("/usr/bin/python3").exists() else sys.executable
    steps = {
        "pip": [python, "-m", "venv", str(TOOLS)],
        "pytest": [str(TOOLS / "bin/pip"), "install", "--quiet", PYTEST],
        "tsc": ["npm", "install", "--global", "--prefix", str(TOOLS), TYPESCRIPT],
    }
    for program, command in steps.items():
        if (TOOLS / "bin" / program).exists():
            continue
        if subprocess.run(command, stdout=sys.stderr, check=False).returncode != 0:
            raise BenchError(f"could not install {program} into {TOOLS}")
