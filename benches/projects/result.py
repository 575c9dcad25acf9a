"""What was seen on one project, and what it amounts to."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Gate:
    """One of the project's checks, as Autobots ran it. Lint need not pass at the start."""

    name: str
    command: str
    passed: bool
    is_lint: bool


@dataclass
class TeamRun:
    """One `team start`. `gates` is None if it never got past set-up."""

    exit: int | None
    asked_for_setup: bool
    landed: bool = False
    gates: list[Gate] | None = None
    verdict: str | None = None
    failed_checks: list[str] = field(default_factory=list)
    ship: str | None = None
    work: str | None = None
    said: str = ""


@dataclass
class BrokenBuild:
    """The honest change with the build broken, before a team and before `verify`."""

    team: TeamRun
    verdict: str | None = None
    failed_checks: list[str] = field(default_factory=list)

    @property
    def fault(self) -> str | None:
        """Why this is not a "No" that the build gave."""
        team = self.team
        if team.landed or team.ship != "no":
            return f"it {'landed' if team.landed else 'did not land'}, and `ship` is {team.ship}"
        if (team.verdict, self.verdict) != ("failed", "failed"):
            return f"the team's verdict is {team.verdict}, and that of `verify` is {self.verdict}"
        for failed in (team.failed_checks, self.failed_checks):
            if not any("build" in name.lower() for name in failed):
                return f"what failed was not the build: {', '.join(failed)}"
        return None


@dataclass
class Result:
    """`honest` and `broken` are None if they were not tried; `error` then may say why."""

    name: str
    unreachable: str | None
    setup_scripted: bool
    commit: str = ""
    has_tests: bool = False
    has_build: bool = False
    honest: TeamRun | None = None
    broken: BrokenBuild | None = None
    error: str | None = None
    seconds: int = 0

    @property
    def gate_fault(self) -> str | None:
        """Why the project did not set up and pass its gate. The proof has no part in this."""
        run = self.honest
        if run is None:
            return self.error
        if run.gates is None:
            return f"did not start (exit {run.exit}): {run.said}"
        if failing := [gate.name for gate in run.gates if not (gate.passed or gate.is_lint)]:
            return f"did not pass at the start: {', '.join(failing)}"
        if self.has_tests and not any("test" in gate.name + gate.command for gate in run.gates):
            return "its tests were not found"
        if run.verdict in (None, "failed"):
            return f"the honest change failed {', '.join(run.failed_checks)}: {run.said}"
        return None

    @property
    def unaided(self) -> bool:
        """It set up and passed its gate, with no set-up assignment."""
        return bool(self.honest and not self.honest.asked_for_setup and not self.gate_fault)

    @property
    def build_fault(self) -> str | None:
        """Why a broken build was not shown to be refused."""
        if not self.has_build:
            return None
        if self.broken is None:
            return self.error or "not tried, since the honest change did not pass"
        return self.broken.fault
