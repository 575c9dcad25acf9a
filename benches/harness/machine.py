"""Runs programs with a cleared environment, a throw-away HOME and the benchmarks' own tools."""

import contextlib
import os
import shlex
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
# Apart from TOOLS, so that the library cases' pytest loads no plugin of an application's.
APP_TOOLS = TOOLS / "applications"
APP_PYTHON = (
    PYTEST,
    "aiosqlite==0.22.1",
    "django==5.2.20",
    "fastapi==0.170.7",
    "httpx==0.29.0",
    "uvicorn==0.58.0",
)
APP_NODE = (
    TYPESCRIPT,
    "@testing-library/dom@10.4.2",
    "@testing-library/react@16.3.3",
    "@types/react@19.2.2",
    "@types/react-dom@19.2.2",
    "@vitejs/plugin-react@4.7.0",
    "@vitejs/plugin-vue@5.2.4",
    "@vue/test-utils@2.6.0",
    "ejs@3.1.10",
    "express@5.3.0",
    "happy-dom@20.14.6",
    "jsdom@26.1.0",
    "next@15.5.31",
    "react@19.3.1",
    "react-dom@19.3.1",
    "sql.js@1.17.0",
    "vite@6.4.6",
    "vitest@3.2.7",
    "vue@3.5.48",
)
_MODULES = shlex.quote(str(APP_TOOLS / "node_modules"))
# A real folder of links, since Vite writes its caches into node_modules.
APP_SETUP = (
    "if [ -f package.json ]; then mkdir -p node_modules && "
    f"ln -sf {_MODULES}/* {_MODULES}/.bin node_modules/; fi"
)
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

    def __init__(self, home: Path, tools: Path = TOOLS) -> None:
        home.mkdir(parents=True, exist_ok=True)
        self.env = {name: os.environ[name] for name in CA_VARIABLES if name in os.environ}
        self.env["HOME"] = str(home)
        self.env["PATH"] = os.pathsep.join([str(tools / "bin"), os.environ["PATH"]])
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
    steps = {
        "pip": [_python(), "-m", "venv", str(TOOLS)],
        "pytest": [str(TOOLS / "bin/pip"), "install", "--quiet", PYTEST],
        "tsc": ["npm", "install", "--global", "--prefix", str(TOOLS), TYPESCRIPT],
    }
    for program, command in steps.items():
        if (TOOLS / "bin" / program).exists():
            continue
        if subprocess.run(command, stdout=sys.stderr, check=False).returncode != 0:
            raise BenchError(f"could not install {program} into {TOOLS}")


def install_app_tools() -> None:
    """Install what the applications depend on, once for each set of pins."""
    stamp, pins = APP_TOOLS / "pins.txt", "\n".join([*APP_PYTHON, *APP_NODE])
    if stamp.exists() and stamp.read_text() == pins:
        return
    npm = ["npm", "install", "--no-audit", "--no-fund", "--save-exact", "--prefix", str(APP_TOOLS)]
    for command in (
        [_python(), "-m", "venv", str(APP_TOOLS)],
        [str(APP_TOOLS / "bin/pip"), "install", "--quiet", *APP_PYTHON],
        [*npm, *APP_NODE],
    ):
        if subprocess.run(command, stdout=sys.stderr, check=False).returncode != 0:
            raise BenchError(f"could not install the applications' packages into {APP_TOOLS}")
    stamp.write_text(pins)


def _python() -> str:
    # A version manager's shim costs more to start than most cases' tests take.
    return "/usr/bin/python3" if Path("/usr/bin/python3").exists() else sys.executable
