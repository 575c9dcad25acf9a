"""The command-line options that both benchmarks take, and the folders that they name."""

import argparse
import json
import os
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import NoReturn, TypeVar

from harness.machine import TARGET, BenchError

Item = TypeVar("Item")
Result = TypeVar("Result")


def parser(name: str, description: str | None) -> argparse.ArgumentParser:
    """A parser with the shared options."""
    made = argparse.ArgumentParser(description=description)
    add = made.add_argument
    add("--binary", type=Path, default=TARGET / "dist/autobots", help="the build to measure")
    add("--only", action="append", metavar="SUBSTRING", help="run matching names; repeatable")
    add("--jobs", type=_positive, default=1, help="how many to run at once")
    add("--keep", type=Path, metavar="DIR", help="work in DIR, and leave the repos there")
    add("--save", type=Path, default=TARGET / f"bench-{name}.json", help="where results go")
    return made


def _positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be 1 or more")
    return int(text)


def wanted(name: str, only: Sequence[str] | None) -> bool:
    """Whether --only selects this name."""
    return not only or any(part in name for part in only)


def program(binary: Path) -> Path:
    """The absolute path of --binary, which must exist."""
    if not (binary.is_file() and os.access(binary, os.X_OK)):
        raise BenchError(f"{binary} is not a program: run `cargo build --profile dist` or give --binary")
    return binary.resolve()


@contextmanager
def workplace(keep: Path | None) -> Iterator[Path]:
    """A new folder for this run, which is removed afterwards unless it is under --keep."""
    if keep is None:
        with tempfile.TemporaryDirectory(prefix="bench-", ignore_cleanup_errors=True) as folder:
            yield Path(folder)
    else:
        keep.mkdir(parents=True, exist_ok=True)
        kept = Path(tempfile.mkdtemp(prefix="run-", dir=keep)).resolve()
        print(f"Keeping the repos in {kept}", file=sys.stderr)
        yield kept


def each(work: Callable[[Item], Result], items: Sequence[Item], jobs: int) -> list[Result]:
    """Do the work --jobs at a time, and return the results in order."""
    pool = ThreadPoolExecutor(jobs)
    try:
        return list(pool.map(work, items))
    finally:
        pool.shutdown(cancel_futures=True)


def write(path: Path, results: Sequence[object]) -> None:
    """Write the results as JSON."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({"version": 1, "results": results}, indent=1) + "\n")


def save(path: Path, results: Sequence[object]) -> None:
    """Write the results, and say where."""
    write(path, results)
    print(f"\nSaved to {path}")


def finish(main: Callable[[], bool]) -> NoReturn:
    """Exit with 0 if the benchmark met its bar, 1 if not, and 2 if it could not run."""
    try:
        sys.exit(0 if main() else 1)
    except BenchError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
