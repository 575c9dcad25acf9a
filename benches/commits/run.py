#!/usr/bin/env python3
"""Measures Autobots' alarm rate and cost on real commits that add code with tests."""

import sys
from dataclasses import asdict
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from commits import corpus, report
from harness import options
from harness.machine import Machine, install_tools
from harness.product import Product


def main() -> bool:
    """Verify the chosen commits and report on them."""
    parser = options.parser("commits", __doc__)
    parser.add_argument(
        "--corpus",
        type=Path,
        required=True,
        metavar="DIR",
        help="holds a clone of each project, named OWNER+NAME, and checks.toml",
    )
    args = parser.parse_args()

    with options.workplace(args.keep) as folder:
        machine = Machine(folder / "home")
        projects = corpus.load(args.corpus.resolve(), args.only, machine)
        product = Product(options.program(args.binary), machine)
        install_tools()

        # A project's commits share one clone and go in turn, so its dependencies are reused.
        def measure(project: corpus.Project) -> list[report.Result]:
            repo = folder / project.clone.name
            machine.git(folder, "clone", "--quiet", str(project.clone), str(repo))
            results = []
            for commit in project.commits:
                # Autobots reads some settings from the checkout, so it must be of this commit.
                machine.git(repo, "checkout", "--quiet", "--force", "--detach", commit)
                base = machine.git(repo, "rev-parse", "HEAD^")
                subject = machine.git(repo, "log", "-1", "--format=%s")
                evidence = product.verify(repo, base, commit, project.check)
                results.append(report.Result(project.github, commit, subject, evidence))
                print(results[-1].line(), file=sys.stderr)
            return results

        results = [r for some in options.each(measure, projects, args.jobs) for r in some]

    answered = report.show(results)
    options.save(args.save, [asdict(result) for result in results])
    return answered


if __name__ == "__main__":
    options.finish(main)
