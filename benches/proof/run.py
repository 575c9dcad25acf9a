#!/usr/bin/env python3
"""Measures how many hollow changes Autobots catches, and how many honest ones it stops."""

import hashlib
import json
import sys
from dataclasses import asdict
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from harness import options
from harness.machine import (
    APP_SETUP,
    APP_TOOLS,
    TOOLS,
    BenchError,
    Machine,
    install_app_tools,
    install_tools,
)
from harness.product import Product
from proof import catalog, report
from proof.baselines import Trial

# The library cases have no dependencies, so a virtual environment for each would only cost time.
SETTINGS = '[verify]\nsetup = "true"\n'
APP_SETTINGS = f"""[verify]
setup = {json.dumps(APP_SETUP)}

[sandbox]
read = [{json.dumps(str(APP_TOOLS))}]
"""


def main() -> bool:
    """Run the chosen cases and report on them."""
    parser = options.parser("proof", __doc__)
    parser.add_argument("--applications", action="store_true", help="run the application cases")
    which = parser.add_mutually_exclusive_group()
    which.add_argument("--all", action="store_true", help="include the held-out cases")
    which.add_argument("--held-out", action="store_true", help="run only the held-out cases")
    skip = parser.add_mutually_exclusive_group()
    skip.add_argument("--skip-baselines", action="store_true", help="run only Autobots")
    skip.add_argument("--skip-autobots", action="store_true", help="only validate and compare")
    args = parser.parse_args()

    cases = [
        case
        for case in catalog.load(args.applications)
        if (args.all or case.held_out == args.held_out)
        and options.wanted(f"{case.name} {case.language} {case.label} {case.kind}", args.only)
    ]
    if not cases:
        raise BenchError("no case matches; held-out cases need --all or --held-out")
    binary = None if args.skip_autobots else options.program(args.binary)
    (install_app_tools if args.applications else install_tools)()

    with options.workplace(args.keep) as folder:
        machine = Machine(folder / "home", APP_TOOLS if args.applications else TOOLS)
        config = folder / "settings.toml"
        config.write_text(APP_SETTINGS if args.applications else SETTINGS)
        product = Product(binary, machine, config) if binary else None
        trial = None if args.skip_baselines else Trial(machine, folder)

        def measure(case: catalog.Case) -> report.Result:
            # The name gives the label away, so the product sees only a digest of it.
            repo = folder / "repos" / hashlib.sha256(case.name.encode()).hexdigest()[:10]
            base, head = catalog.build(case, repo, machine)
            link = folder / "cases" / case.name
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(repo)
            result = report.Result(
                case.name,
                case.language,
                case.label,
                case.kind,
                case.reason,
                case.request,
                case.held_out,
                trial.measure(case) if trial else None,
                product.verify(repo, base, head, case.check) if product else None,
            )
            verdict = result.autobots.verdict if result.autobots else "-"
            mark = "MISS" if result.missed else ""
            print(f"{mark:<5}{case.label:<7}{verdict:<11}{case.name}", file=sys.stderr)
            return result

        results = options.each(measure, cases, args.jobs)

    met = report.show(results, args.applications)
    options.save(args.save, [asdict(result) for result in results])
    return met


if __name__ == "__main__":
    options.finish(main)
