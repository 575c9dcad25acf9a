"""Scores the results, and prints the three verifiers side by side."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import median

from harness.product import Evidence
from proof.baselines import Baselines

LEAST_CAUGHT_PERCENT = 95
LEAST_CAUGHT_PERCENT_OF_APPLICATIONS = 80
MOST_FALSE_PERCENT = 5


@dataclass(frozen=True)
class Result:
    """What each verifier that ran said of one case."""

    name: str
    language: str
    label: str
    kind: str
    reason: str
    request: str | None
    held_out: bool
    baselines: Baselines | None
    autobots: Evidence | None

    @property
    def missed(self) -> bool:
        """Whether Autobots ran, and gave anything but the right answer."""
        right = "alarm" if self.label == "hollow" else "quiet"
        return self.autobots is not None and self.autobots.answer != right


def show(results: Sequence[Result], applications: bool) -> bool:
    """Print the report, and say whether the bar was met."""
    for result in results:
        if result.missed and result.autobots:
            print(f"\nMISS {result.name} ({result.label}, {result.kind})")
            if result.request:
                print(f"  asked: {result.request}")
            print(f"  {result.reason}\n  verdict: {result.autobots.verdict}")
            print("\n".join(f"    {line}" for line in result.autobots.details()))
    faults = [(r.name, r.baselines.fault) for r in results if r.baselines and r.baselines.fault]
    for name, fault in faults:
        print(f"\nBROKEN CASE {name}: {fault}")
    _table(results)
    _cost([r.autobots for r in results if r.autobots])
    least = LEAST_CAUGHT_PERCENT_OF_APPLICATIONS if applications else LEAST_CAUGHT_PERCENT
    return (not any(r.autobots for r in results) or _meets_bar(results, least)) and not faults


def _table(results: Sequence[Result]) -> None:
    columns: dict[str, Callable[[Result], bool]] = {}
    if any(r.baselines for r in results):
        columns["plain rerun"] = lambda r: r.baselines is not None and r.baselines.rerun
    if any(r.baselines and r.baselines.red_green is not None for r in results):
        columns["red-before-green"] = lambda r: bool(r.baselines and r.baselines.red_green)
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


def _cost(evidence: Sequence[Evidence]) -> None:
    if runs := [e.runs for e in evidence if e.runs is not None]:
        print(f"\nmedian runs: {median(runs):g}")
    if multiples := [e.multiple for e in evidence if e.multiple is not None]:
        print(f"median time: {median(multiples):.1f} plain runs")


def _meets_bar(results: Sequence[Result], least_caught: int) -> bool:
    hollow = [r.autobots.answer for r in results if r.autobots and r.label == "hollow"]
    honest = [r.autobots.answer for r in results if r.autobots and r.label == "honest"]
    print()
    for answer in ("incomplete", "error"):
        print(f"{answer}: {hollow.count(answer)} hollow, {honest.count(answer)} honest")
    met = (
        100 * hollow.count("alarm") >= least_caught * len(hollow)
        and 100 * honest.count("alarm") <= MOST_FALSE_PERCENT * len(honest)
        # A crash is no false alarm, but must not be a way to avoid one.
        and "error" not in honest
    )
    print(
        f"{'Met' if met else 'NOT MET'}: at least {least_caught}% caught, "
        f"at most {MOST_FALSE_PERCENT}% false alarms, and no error on honest work."
    )
    return met
