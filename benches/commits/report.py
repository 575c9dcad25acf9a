"""Prints each commit's verdict and cost, the alarms, and the totals."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

from harness.product import Evidence

# Below this, fixed costs outweigh the runs of the check.
SLOW_CHECK_SECS = 2
NAME_WIDTH = 41


@dataclass(frozen=True)
class Result:
    """What Autobots said of one commit."""

    github: str
    commit: str
    subject: str
    autobots: Evidence

    def line(self) -> str:
        """One row of the table."""
        evidence = self.autobots
        runs = "-" if evidence.runs is None else evidence.runs
        multiple = "-" if evidence.multiple is None else f"{evidence.multiple:.1f}x"
        name = f"{self.github}@{self.commit[:8]}"
        subject = self.subject[:60]
        return f"{name:<{NAME_WIDTH}}{evidence.verdict:<11}{runs:>4}{multiple:>8}  {subject}"


def show(results: Sequence[Result]) -> bool:
    """Print the report, and say whether every commit got a verdict."""
    print(f"{'commit':<{NAME_WIDTH}}{'verdict':<11}{'runs':>4}{'time':>8}")
    print("\n".join(result.line() for result in results))
    for result in results:
        if result.autobots.answer != "quiet":
            print(f"\n{result.line()}")
            print("\n".join(f"    {line}" for line in result.autobots.details()))
    answers = [result.autobots.answer for result in results]
    alarms, judged = answers.count("alarm"), len(answers) - answers.count("error")
    print()
    if judged:
        print(f"alarms: {alarms} of {judged} verdicts ({alarms / judged:.1%})")
    print(f"incomplete: {answers.count('incomplete')}, errors: {answers.count('error')}")
    if runs := [r.autobots.runs for r in results if r.autobots.runs is not None]:
        print(f"median runs: {median(runs):g}")
    if times := [r.autobots.multiple for r in results if r.autobots.multiple is not None]:
        print(f"median time: {median(times):.1f}x one test run (worst {max(times):.1f}x)")
    if rest := [m for r in results if (m := r.autobots.multiple_after_setup) is not None]:
        print(f"median time less set-up: {median(rest):.1f}x (worst {max(rest):.1f}x)")
    slow = [r.autobots for r in results if (r.autobots.check_millis or 0) >= SLOW_CHECK_SECS * 1000]
    if rest := [m for evidence in slow if (m := evidence.multiple_after_setup) is not None]:
        print(
            f"median time less set-up, where the check takes {SLOW_CHECK_SECS} s or more: "
            f"{median(rest):.1f}x (worst {max(rest):.1f}x, {len(rest)} of {len(results)} commits)"
        )
    return "error" not in answers
