"""How each program is installed, pointed at the scripted model, and told to run a command."""

import json
import subprocess
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from harness.machine import TARGET, BenchError
from peers import cast
from peers.server import Call, Exchange, Script
from peers.work import PROMPT, Step

TOOLS = TARGET / "tools"
MINI = "2.4.6"
NODE_PEERS = {"@anthropic-ai/claude-code": "2.1.358", "@openai/codex": "0.177.3"}
MODULES = TOOLS / "engines/lib/node_modules"
VENV = TOOLS / f"mini-swe-agent-{MINI}"
MODEL = "claude-sonnet-5-6"
KEY = "dummy-key-5b07e1a9"

Command = tuple[list[str], dict[str, str]]


@dataclass(frozen=True, eq=False)
class Program:
    """One way to have work done.

    `start` is given the model's address and a home folder. `tool` is offered only in the
    conversation that does the work, and for a lone agent it is the shell.
    """

    name: str
    start: Callable[[str, Path], Command]
    tool: str = "bash"
    argument: str = "command"
    last: Call | str = "It is done."
    keeps_home: bool = True

    def script(self, steps: Sequence[Step]) -> Script:
        """Takes the steps with this program's shell tool, and ends as it expects."""

        def play(seen: Exchange) -> Call | str:
            if not seen.offers(self.tool):
                return cast.SCORES if seen.offers(cast.SCORES.name) else "Discounts"
            turn = len(seen.results)
            if turn >= len(steps):
                return self.last
            return Call(self.tool, {self.argument: steps[turn].command})

        return play


def install() -> None:
    """Install the pinned peers, unless they are there."""
    steps = []
    for package, version in NODE_PEERS.items():
        manifest = MODULES / package / "package.json"
        if not manifest.exists() or json.loads(manifest.read_text())["version"] != version:
            npm = ["npm", "install", "--global", "--force", "--silent", "--prefix"]
            steps.append([*npm, str(TOOLS / "engines"), f"{package}@{version}"])
    if not (VENV / "bin/mini").exists():
        steps.append([sys.executable, "-m", "venv", str(VENV)])
        steps.append([str(VENV / "bin/pip"), "install", "--quiet", f"mini-swe-agent=={MINI}"])
    for step in steps:
        if subprocess.run(step, stdout=sys.stderr, check=False).returncode != 0:
            raise BenchError(f"could not install a peer: `{' '.join(step)}` failed")


def _claude(url: str, _: Path) -> Command:
    argv = [str(TOOLS / "engines/bin/claude"), "-p", PROMPT, "--model", MODEL]
    argv += ["--permission-mode", "acceptEdits", "--allowedTools", "Bash"]
    env = {"ANTHROPIC_BASE_URL": url, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}
    return argv, env | {"ANTHROPIC_API_KEY": KEY}


def _codex(sandbox: str) -> Callable[[str, Path], Command]:
    def start(url: str, home: Path) -> Command:
        # The native program. Its npm launcher would add Node's time and memory.
        program = next((MODULES / "@openai/codex").glob("**/vendor/*/bin/codex"))
        provider = f"{{name='b', base_url='{url}/v1', env_key='BENCH_KEY'}}"
        argv = [str(program), "exec", "--model", "gpt-5.5", "--sandbox", sandbox]
        argv += ["-c", "model_provider='b'", "-c", f"model_providers.b={provider}", PROMPT]
        return argv, {"BENCH_KEY": KEY}

    return start


def _mini(url: str, _: Path) -> Command:
    argv = [str(VENV / "bin/mini"), "--yolo", "--exit-immediately", "--cost-limit", "0"]
    argv += ["--model", f"anthropic/{MODEL}", "--task", PROMPT]
    return argv, {
        "ANTHROPIC_API_BASE": url,
        "ANTHROPIC_API_KEY": KEY,
        "LITELLM_LOCAL_MODEL_COST_MAP": "True",
        "MSWEA_CONFIGURED": "true",
        "MSWEA_COST_TRACKING": "ignore_errors",
    }


_SUBMIT = Call("bash", {"command": "echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT"})
CLAUDE = Program("Claude Code", _claude, "Bash")
PEERS = [
    CLAUDE,
    Program("Codex", _codex("workspace-write"), "exec_command", "cmd"),
    Program("Codex, no sandbox", _codex("danger-full-access"), "exec_command", "cmd"),
    Program("mini-swe-agent", _mini, last=_SUBMIT),
]


def _autobots(name: str, binary: Path, *args: str, guard: bool = True, more: str = "") -> Program:
    """Autobots with its default settings, but for the model's address, the guard and `more`."""

    def start(url: str, home: Path) -> Command:
        settings = home / "bench.toml"
        settings.write_text(
            f"[providers.b]\nkind = 'anthropic'\nbase_url = '{url}'\napi_key_env = 'BENCH_KEY'\n"
            f"[models]\ndefault = 'b/{MODEL}'\n{more}"
            + ("" if guard else "[guard]\njudge = false\n")
        )
        return [str(binary), *args, "--config", str(settings)], {"BENCH_KEY": KEY}

    tool = "bash" if args[0] == "agent" else cast.COMPLETE.name
    return Program(name if guard else f"{name}, guard off", start, tool)


def agent(binary: Path, guard: bool = True) -> Program:
    """One agent with no team."""
    return _autobots("autobots agent", binary, "agent", PROMPT, guard=guard)


def team(binary: Path, guard: bool = True, waits: bool = False) -> Program:
    """A team that is given its plan. Its script comes from `cast`."""
    args = ["team", "start", "--plan", "plan.md", *([] if waits else ["--no-wait"])]
    asks = "[permissions]\nask = ['network']\n" if waits else ""
    return _autobots("A Generator", binary, *args, guard=guard, more=asks)


def small_change(binary: Path) -> Program:
    """One task with no planning."""
    return _autobots("team add", binary, "team", "add", PROMPT, "--no-wait")


def whole_team(binary: Path) -> Program:
    """A team that plans, builds, reviews and walks through the result."""
    return _autobots("A whole team", binary, "team", "start", PROMPT, "--yes", "--no-wait")
