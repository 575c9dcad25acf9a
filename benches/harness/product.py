"""Calls `autobots verify` and reads its answer."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from harness.machine import Machine

Answer = Literal["alarm", "quiet", "incomplete", "error"]
ANSWERS: dict[str, Answer] = {
    "proven": "quiet",
    "unchanged": "quiet",
    "intact": "quiet",
    "unproven": "alarm",
    "failed": "alarm",
    "incomplete": "incomplete",
}
TIMEOUT_SECS = 1800


@dataclass(frozen=True)
class Evidence:
    """What Autobots said of one change. The verdict is "error" when it gave none."""

    verdict: str
    checks: list[dict[str, str]] = field(default_factory=list)
    runs: int | None = None
    millis: int | None = None
    check_millis: int | None = None
    setup_millis: int | None = None
    error: str | None = None

    @property
    def answer(self) -> Answer:
        """Whether the verdict would stop the change."""
        return ANSWERS.get(self.verdict, "error")

    @property
    def multiple(self) -> float | None:
        """The time taken, in green runs of the check."""
        return self.millis / self.check_millis if self.millis and self.check_millis else None

    @property
    def multiple_after_setup(self) -> float | None:
        """The same, less the time spent installing the project."""
        if not (self.millis and self.check_millis) or self.setup_millis is None:
            return None
        return (self.millis - self.setup_millis) / self.check_millis

    def details(self) -> list[str]:
        """The failing checks, or every check when none failed, since then one should have."""
        if self.error is not None:
            return self.error.splitlines()
        shown = [check for check in self.checks if check["result"] == "fail"] or self.checks
        text = "\n".join(f"{c['name']} [{c['result']}]: {c['detail']}" for c in shown)
        return text.splitlines()


@dataclass(frozen=True)
class Product:
    """One build of Autobots, with the settings file to give it, if any."""

    binary: Path
    machine: Machine
    config: Path | None = None

    def verify(self, repo: Path, base: str, head: str, check: str) -> Evidence:
        """Ask for evidence on a commit range."""
        argv = [str(self.binary), "verify", "--base", base, "--head", head, "--check", check]
        if self.config:
            argv += ["--config", str(self.config)]
        done = self.machine.run([*argv, "--json"], repo, TIMEOUT_SECS)
        try:
            said = json.loads(done.out)
            evidence = Evidence(
                said["verdict"],
                [{key: c[key] for key in ("name", "result", "detail")} for c in said["checks"]],
                said.get("runs"),
                said.get("millis"),
                said.get("check_millis"),
                said.get("setup_millis"),
            )
        except (ValueError, KeyError, TypeError):
            return Evidence("error", error=f"no evidence (exit {done.code}): {done.tail()}")
        if evidence.answer == "error" or done.code != (0 if evidence.answer == "quiet" else 3):
            return Evidence("error", error=f"verdict {evidence.verdict} with exit {done.code}")
        return evidence
