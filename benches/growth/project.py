"""A throw-away repo with a plan, and the cost of running Autobots in it."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from growth.model import ALL_TESTS
from harness.machine import BenchError, Machine

GNU_TIME = "/usr/bin/time"
SETTINGS = """[providers.script]
kind = "openai"
base_url = "{url}"
context_window = 200000
[models]
default = "script/{checks}"
[guard]
judge = false
[watch]
keep_awake = false
"""
FILES_IN_A_FOLDER = 100


@dataclass(frozen=True)
class Cost:
    """Of one command. Processor time includes its children; memory is its largest process's."""

    secs: float
    cpu_secs: float
    megabytes: float


class Project:
    """`checks` is "shared" or "distinct"."""

    def __init__(self, root: Path, binary: Path, url: str, checks: str) -> None:
        self.root, self.binary, self.repo = root, binary, root / "repo"
        self.machine = Machine(root / "home")
        self.repo.mkdir()
        (root / "settings.toml").write_text(SETTINGS.format(url=url, checks=checks))
        (root / "home/.gitconfig").write_text("[user]\nname = B\nemail = b@example.invalid\n")

    def create(self, tasks: int, files: int = 0) -> None:
        """Commit the plan and that many other files, packed as in a clone."""
        plan = "".join(f"- [ ] Multiply by {task}\n" for task in range(1, tasks + 1))
        texts = {"plan.md": f"# Numbers\n\n{plan}", "test_all.sh": ALL_TESTS}
        for file in range(files):
            folder = file // FILES_IN_A_FOLDER
            texts[f"lib/p{folder // 10}/q{folder}/f{file}.sh"] = f"value={file}\n"
        stream = "commit refs/heads/work\ncommitter B <b@example.invalid> 0 +0000\ndata 5\nBegin\n"
        for path, text in texts.items():
            stream += f"M 644 inline {path}\ndata {len(text)}\n{text}\n"
        (self.root / "import").write_text(stream)
        self.machine.git(self.repo, "init", "-q", "-b", "work")
        self.machine.run(["sh", "-c", "git fast-import --quiet < ../import"], self.repo)
        self.machine.git(self.repo, "read-tree", "--reset", "-u", "HEAD")

    def team(self, *args: str) -> tuple[Cost, Any]:
        """Run a `team` command that must succeed, and give its last line of JSON too."""
        figures = self.root / "figures"
        timed = [GNU_TIME, "-o", str(figures), "-f", "%e %U %S %M", str(self.binary), "team"]
        flags = ["--json", "--config", str(self.root / "settings.toml")]
        done = self.machine.run([*timed, *args, *flags], self.repo, 1800)
        if done.code != 0:
            raise BenchError(f"`team {' '.join(args)}` failed in {self.repo}:\n{done.tail()}")
        secs, user, system, kilobytes = map(float, figures.read_text().split())
        last = done.out.splitlines()[-1] if args[0] in ("start", "resume") else done.out
        return Cost(secs, user + system, kilobytes * 1024 / 1e6), json.loads(last)

    def build(self, tasks: int) -> Cost:
        """Run the plan."""
        cost, ended = self.team("start", "--plan", "plan.md", "--no-wait")
        require_proven(ended, tasks)
        return cost

    @property
    def store(self) -> Path:
        """Where the journal and the conversations are."""
        return self.repo / ".git/autobots"

    def disk(self) -> dict[str, float]:
        """Megabytes of content in each place that a run writes to."""
        places = {
            "run's folder": self.store,
            "trails": self.repo / ".agent-docs",
            "git objects": self.repo / ".git/objects",
            "cache": self.root / "home/.cache",
        }
        return {
            name: sum(file.stat().st_size for file in folder.rglob("*") if file.is_file()) / 1e6
            for name, folder in places.items()
        }


def require_proven(status: Any, tasks: int) -> None:
    """A figure counts only if the work was done: `incomplete` would mean that some was left out."""
    proven = [row for row in status["tasks"] if row["label"] == "accepted"]
    proven = [row for row in proven if row["verdict"] == "proven"]
    if status["state"] != "done" or len(proven) != tasks:
        raise BenchError(f"{len(proven)} of {tasks} tasks are proven: {str(status)[:600]}")
