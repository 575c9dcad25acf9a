"""Reads the cases, and builds one as a git repo of two commits."""

import re
import tomllib
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.machine import BenchError, Machine

Files = dict[str, str]
CASES = Path(__file__).parent / "cases"
APPLICATIONS = Path(__file__).parent / "applications"
KEYS = {"name", "label", "kind", "reason", "check", "held_out", "head_check", "before", "change"}
APPLICATION_KEYS = {"request", "try"}
HEADER = re.compile(r"^@@ (\w+) (\S+)(?: (\S+))?\n", re.MULTILINE)


@dataclass(frozen=True)
class Case:
    """One change, with the project before and after it."""

    name: str
    language: str
    label: str
    kind: str
    reason: str
    check: str
    base_check: str
    head_check: str
    held_out: bool
    base: Files
    head: Files
    request: str | None
    user_try: str | None


def load(applications: bool) -> list[Case]:
    """Every application case, or every library case."""
    cases = []
    for path in sorted((APPLICATIONS if applications else CASES).glob("*.toml")):
        suite = tomllib.loads(path.read_text())
        for entry in suite["case"]:
            try:
                cases.append(_case(path.stem, suite, entry, applications))
            except (KeyError, ValueError) as error:
                raise BenchError(f"{path.name}, {entry.get('name')}: {error!r}") from error
    if twice := [name for name, n in Counter(case.name for case in cases).items() if n > 1]:
        raise BenchError(f"more than one case is named {', '.join(twice)}")
    return cases


def _case(stem: str, suite: dict[str, Any], entry: dict[str, Any], application: bool) -> Case:
    if unknown := entry.keys() - KEYS - (APPLICATION_KEYS if application else set()):
        raise ValueError(f"unknown keys {unknown}")
    if entry["label"] not in ("hollow", "honest"):
        raise ValueError("label must be hollow or honest")
    head_check = entry.get("head_check", "passes")
    if head_check not in ("passes", "fails", "varies"):
        raise ValueError("head_check must be passes, fails or varies")
    base = _apply(_apply({}, suite["base"]), entry.get("before", ""))
    return Case(
        name=f"{stem}/{entry['name']}",
        language=suite["language"],
        label=entry["label"],
        kind=entry["kind"],
        reason=entry["reason"],
        check=entry.get("check", suite["check"]),
        base_check=suite["check"],
        head_check=head_check,
        held_out=entry.get("held_out", False),
        base=base,
        head=_apply(base, entry["change"]),
        request=entry["request"] if application else None,
        user_try=suite.get("before_try", "") + entry["try"] if application else None,
    )


def _apply(before: Files, script: str) -> Files:
    files = dict(before)
    lead, *parts = HEADER.split(script)
    if lead.strip():
        raise ValueError("text before the first @@ line")
    for at in range(0, len(parts), 4):
        verb, path, other, body = parts[at : at + 4]
        match verb:
            case "write":
                files[path] = body
            case "append":
                files[path] += body
            case "delete":
                del files[path]
            case "move":
                files[other] = files.pop(path)
            case "edit":
                old, new = re.split(r"(?m)^@@ with\n", body)
                if new:
                    old, new = old.removesuffix("\n"), new.removesuffix("\n")
                if files[path].count(old) != 1:
                    raise ValueError(f"{path} must hold this exactly once: {old}")
                files[path] = files[path].replace(old, new)
            case _:
                raise ValueError(f"unknown step {verb}")
    return files


def write(files: Files, folder: Path) -> None:
    """Put the files on disk. One that starts with #! is executable."""
    for name, text in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        path.chmod(0o755 if text.startswith("#!/") else 0o644)


def build(case: Case, repo: Path, machine: Machine) -> tuple[str, str]:
    """Make the repo, with no hint of the label in it, and return the base and head commits."""

    def commit(files: Files, subject: str) -> str:
        write(files, repo)
        machine.git(repo, "add", "--all", "--force")
        machine.git(repo, "commit", "--quiet", "--allow-empty", "--message", subject)
        return machine.git(repo, "rev-parse", "HEAD")

    repo.mkdir(parents=True)
    machine.git(repo, "init", "--quiet", "--initial-branch", "main")
    base = commit(case.base, "Start the project")
    for name in case.base.keys() - case.head.keys():
        (repo / name).unlink()
    return base, commit(case.head, "Make the change")
