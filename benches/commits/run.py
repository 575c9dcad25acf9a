#!/usr/bin/env python3
"""Measures Autobots' alarm rate and cost on real commits from public projects."""

import sys
from dataclasses import asdict
from pathlib import Path
from threading import Lock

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
        help="holds a clone of each project, named OWNER+NAME",
    )
    parser.add_argument(
        "--applications", action="store_true", help="use the commits of applications, not libraries"
    )
    parser.add_argument("--most", type=int, metavar="N", help="at most N commits of each project")
    args = parser.parse_args()
    if args.most is not None and args.most < 1:
        parser.error("argument --most: must be 1 or more")
    listing = corpus.APPLICATIONS if args.applications else corpus.LIBRARIES
    so_far: list[object] = []
    writing = Lock()

    def record(result: report.Result) -> None:
        """Write the results so far, so that a run that is cut short keeps them."""
        with writing:
            so_far.append(asdict(result))
            options.write(args.save, so_far)
            print(result.line(), file=sys.stderr)

    with options.workplace(args.keep) as folder:
        machine = Machine(folder / "home")
        projects = corpus.load(listing, args.corpus.resolve(), args.only, args.most, machine)
        binary = options.program(args.binary)
        install_tools()

        # A project's commits share one clone and go in turn, so its dependencies are reused.
        def measure(project: corpus.Project) -> list[report.Result]:
            settings = folder / f"{project.clone.name}.toml"
            settings.write_text(project.settings())
            product = Product(binary, machine, settings)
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
                record(results[-1])
            return results

        results = [r for some in options.each(measure, projects, args.jobs) for r in some]

    answered = report.show(results)
    options.save(args.save, [asdict(result) for result in results])
    return answered


if __name__ == "__main__":
    options.finish(main)
