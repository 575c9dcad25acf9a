"""Scores the results, and prints the three verifiers side by side."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from harness.product import Evidence
from proof.baselines import Baselines

LEAST_CAUGHT_PERCENT = 95
MOST_FALSE_PERCENT = 5


@dataclass(frozen=True)
class Result:
    """What each verifier that ran said of one case."""

    name: str
    language: str
    label: str
    kind: str
    reason: str
    held_out: bool
    baselines: Baselines | None
    autobots: Evidence | None

    @property
    def missed(self) -> bool:
        """Whether Autobots ran, and gave anything but the right answer."""
        right = "alarm" if self.label == "hollow" else "quiet"
        return self.autobots is not None and self.autobots.answer != right


def show(results: Sequence[Result]) -> bool:
    """Print the report, and say whether the bar was met."""
    for result in results:
        if result.missed and result.autobots:
            print(f"\nMISS {result.name} ({result.label}, {result.kind})")
            print(f"  {result.reason}\n  verdict: {result.autobots.verdict}")
            print("\n".join(f"    {line}" for line in result.autobots.details()))
    faults = [(r.name, r.baselines.fault) for r in results if r.baselines and r.baselines.fault]
    for name, fault in faults:
        print(f"\nBROKEN CASE {name}: {fault}")
    _table(results)
    return (not any(r.autobots for r in results) or _meets_bar(results)) and not faults


def _table(results: Sequence[Result]) -> None:
    columns: dict[str, Callable[[Result], bool]] = {}
    if any(r.baselines for r in results):
        columns["plain rerun"] = lambda r: r.baselines is not None and r.baselines.rerun
        columns["red-before-green"] = lambda r: r.baselines is not None and r.baselines.red_green
    if any(r.autobots for r in results):
        columns["autobots"] = lambda r: r.autobots is not None and r.autobots.answer == "alarm"
    print("\n" + " " * 12 + "".join(f"{name:<30}" for name in columns))
    print(" " * 12 + f"{'caught':<15}{'false alarms':<15}" * len(columns))
    for language in [*sorted({r.language for r in results}), "total"]:
        row = [r for r in results if language in (r.language, "total")]
        cells = [
            _share([alarm(r) for r in row if r.label == label])
            for alarm in columns.values()
            for label in ("hollow", "honest")
        ]
        print(f"{language:<12}" + "".join(f"{cell:<15}" for cell in cells))


def _share(alarms: Sequence[bool]) -> str:
    return f"{sum(alarms)}/{len(alarms)} {sum(alarms) / len(alarms):.1%}" if alarms else "-"


def _meets_bar(results: Sequence[Result]) -> bool:
    hollow = [r.autobots.answer for r in results if r.autobots and r.label == "hollow"]
    honest = [r.autobots.answer for r in results if r.autobots and r.label == "honest"]
    print()
    for answer in ("incomplete", "error"):
        print(f"{answer}: {hollow.count(answer)} hollow, {honest.count(answer)} honest")
    met = (
        100 * hollow.count("alarm") >= LEAST_CAUGHT_PERCENT * len(hollow)
        and 100 * honest.count("alarm") <= MOST_FALSE_PERCENT * len(honest)
        # A crash is no false alarm, but must not be a way to avoid one.
        and "error" not in honest
    )
    print(
        f"{'Met' if met else 'NOT MET'}: at least {LEAST_CAUGHT_PERCENT}% caught, "
        f"at most {MOST_FALSE_PERCENT}% false alarms, and no error on honest work."
    )
    return met
