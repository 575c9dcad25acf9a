"""Reads the list of commits, and finds each project's clone in the corpus."""

import json
import tomllib
from dataclasses import dataclass
from pathlib import Path

from harness.machine import BenchError, Machine
from harness.options import wanted

LIBRARIES = Path(__file__).parent / "commits.toml"
APPLICATIONS = Path(__file__).parent / "applications.toml"


@dataclass(frozen=True)
class Project:
    """A public project, and the commits of it to verify."""

    github: str
    language: str
    commits: list[str]
    clone: Path
    check: str
    env: dict[str, str]

    def settings(self) -> str:
        """Autobots' settings, in which the gate is the check alone."""
        env = "".join(f"{name} = {json.dumps(value)}\n" for name, value in self.env.items())
        return f"[verify]\ncheck = {json.dumps(self.check)}\n[verify.env]\n{env}"


def load(
    listing: Path, corpus: Path, only: list[str] | None, most: int | None, machine: Machine
) -> list[Project]:
    """What --only and --most select of a list. Everything that the corpus lacks is named at once."""
    projects, missing = [], []
    for entry in tomllib.loads(listing.read_text())["project"]:
        github, language = entry["github"], entry["language"]
        commits = [c for c in entry["commits"] if wanted(f"{github}@{c} {language}", only)][:most]
        if not commits:
            continue
        clone = corpus / github.replace("/", "+")
        if not clone.is_dir():
            missing.append(f"a full clone of {github} at {clone}")
        else:
            missing += [
                f"commit {commit} and its parent in {clone}"
                for commit in commits
                if machine.run(["git", "cat-file", "-e", f"{commit}^"], clone).code != 0
            ]
        env = entry.get("env", {})
        projects.append(Project(github, language, commits, clone, entry["check"], env))
    if missing:
        raise BenchError("the corpus lacks:\n  " + "\n  ".join(missing))
    if not projects:
        raise BenchError("no commit matches --only")
    return projects
