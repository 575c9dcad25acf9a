"""The table, the totals and the target."""

import math
from collections.abc import Sequence

from projects.result import Result

LEAST_PROJECTS = 20
LEAST_UNAIDED = 18
HEADINGS = (
    "Project",
    "Set up, and passed its gate",
    "Gates at the start",
    "Set-up assignment",
    "Proof",
    "Landed",
    "Ship",
    "Broken build",
    "Seconds",
)


def _plain(text: str) -> str:
    return " ".join("".join(c if c.isprintable() else " " for c in text).split())


def _line(cells: Sequence[str]) -> str:
    return "| " + " | ".join(_plain(cell).replace("|", "\\|") for cell in cells) + " |"


def row(result: Result) -> str:
    """One project's line of the table."""
    run = result.honest
    gates = [f"{g.name} {'✓' if g.passed else '✗'}" for g in (run.gates or [] if run else [])]
    assignment = "no"
    if run and run.asked_for_setup:
        assignment = "yes, answered by script" if result.setup_scripted else "yes, unanswered"
    if result.broken:
        broken = "MISSED" if result.broken.fault else "No"
    else:
        broken = "not tried" if result.has_build else "no build"
    needs = f" (needs {result.unreachable}; not counted)" if result.unreachable else ""
    return _line(
        [
            result.name + needs,
            "NO" if result.gate_fault else "yes",
            ", ".join(gates) or "none",
            assignment,
            run and run.verdict or "none",
            "yes" if run and run.landed else "no",
            run and run.ship or "none",
            broken,
            str(result.seconds),
        ]
    )


def show(results: Sequence[Result], whole: bool) -> bool:
    """Print it all, and say whether the target is met. Only a `whole` folder must hold 20."""
    print(_line(HEADINGS), "|" + "---|" * len(HEADINGS), *map(row, results), "", sep="\n")
    for result in results:
        for what, fault in (("gate", result.gate_fault), ("broken build", result.build_fault)):
            if fault:
                print(f"- {result.name}, {what}: {_plain(fault)[:400]}")

    counted = [result for result in results if not result.unreachable]
    unaided = sum(result.unaided for result in counted)
    aided = sum(not (result.unaided or result.gate_fault) for result in counted)
    needed = math.ceil(len(counted) * LEAST_UNAIDED / LEAST_PROJECTS)
    landed = sum(bool(result.honest and result.honest.landed) for result in counted)
    builds = [result for result in counted if result.has_build]
    refused = sum(not result.build_fault for result in builds)
    print(
        f"\n{unaided} of {len(counted)} set up and passed their gate unaided; {needed} must. "
        f"{aided} more did after a set-up assignment. The task landed in {landed}. "
        f'{refused} of {len(builds)} broken builds got "No"; all must. The model was scripted.'
    )
    enough = len(counted) >= LEAST_PROJECTS or not whole
    if not enough:
        print(f"The target needs {LEAST_PROJECTS} projects that count.")
    return enough and unaided >= needed and refused == len(builds)
