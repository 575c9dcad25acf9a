#!/usr/bin/env python3
"""Runs one honest task on each real project in a folder, and then breaks its build."""

import dataclasses
import shutil
import sys
import threading
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from harness import options
from harness.machine import BenchError
from projects import report
from projects.checkout import Checkout, checkouts
from projects.result import Result
from projects.trial import Trial


def main() -> bool:
    """Whether the target is met."""
    parser = options.parser("projects", __doc__)
    parser.add_argument("--corpus", type=Path, required=True, help="a folder of git checkouts")
    args = parser.parse_args()
    binary = options.program(args.binary)
    chosen = [
        each for each in checkouts(args.corpus) if options.wanted(each.folder.name, args.only)
    ]
    if not chosen:
        raise BenchError(f"--only matches no checkout in {args.corpus}")
    logs = args.save.resolve().with_name(f"{args.save.stem}-logs")
    ended: list[Result] = []
    saving = threading.Lock()

    with options.workplace(args.keep) as workplace:

        def measure(checkout: Checkout) -> Result:
            root = workplace / checkout.folder.name
            result = Trial(checkout, binary, root, logs / checkout.folder.name).run()
            if args.keep is None:
                shutil.rmtree(root, ignore_errors=True)
            with saving:
                ended.append(result)
                print(report.row(result), file=sys.stderr)
                options.write(args.save, [dataclasses.asdict(each) for each in ended])
            return result

        results = options.each(measure, chosen, args.jobs)
    met = report.show(results, whole=not args.only)
    print(f"\nSaved to {args.save}, with each project's logs in {logs}")
    return met


if __name__ == "__main__":
    options.finish(main)
