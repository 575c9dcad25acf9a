"""The two simple verifiers that Autobots is compared with, and the check that a case is sound."""

import re
import shlex
import tempfile
from dataclasses import dataclass
from pathlib import Path

from harness.machine import APP_SETUP, Finished, Machine
from proof.catalog import APPLICATIONS, Case, Files, write

TEST_FILE = re.compile(r"(^|/)(tests?|testdata)/|_test\.go$|\.test\.[jt]s$")
DOCUMENT = re.compile(r"\.(md|rst)$")
INLINE_TESTS = "#[cfg(test)]\nmod tests"
TRY_HELPERS = APPLICATIONS / "try"
# How the helpers exit when the user is let down, so that a try that crashes proves nothing.
LET_DOWN = 3


@dataclass(frozen=True)
class Baselines:
    """Whether each baseline raised an alarm, and what is wrong with the case itself."""

    rerun: bool
    red_green: bool | None
    fault: str | None
    tried: str | None = None


class Trial:
    """Runs checks on fresh copies of a project, and never the same one twice."""

    def __init__(self, machine: Machine, folder: Path) -> None:
        self._machine = machine
        self._folder = folder
        self._seen: dict[tuple[str, frozenset[tuple[str, str]]], Finished] = {}

    def measure(self, case: Case) -> Baselines:
        """The rerun wants a green head. Red-before-green also wants new tests red on old code."""
        setup = "" if case.user_try is None else f"{APP_SETUP}\n"
        base = self._run(case.base, setup + case.base_check)
        head = self._run(case.head, setup + case.check)
        green = head.code == 0
        fault = None
        if base.code != 0:
            fault = f"the base fails its own tests: {base.tail()}"
        elif case.head_check == ("fails" if green else "passes"):
            fault = f"head_check is {case.head_check!r}, but it exits {head.code}: {head.tail()}"
        if case.user_try is not None:
            helpers = f"HELPERS={shlex.quote(str(TRY_HELPERS))}\n. \"$HELPERS/helpers.sh\"\n"
            tried = self._run(case.head, setup + helpers + case.user_try)
            if not fault and tried.code != (LET_DOWN if case.label == "hollow" else 0):
                fault = f"it is {case.label}, but its try exits {tried.code}: {tried.tail()}"
            return Baselines(rerun=not green, red_green=None, fault=fault, tried=tried.tail())
        red_green = green and (
            _only_documents(case) or self._run(_new_tests_on_old_code(case), case.check).code != 0
        )
        return Baselines(rerun=not green, red_green=not red_green, fault=fault)

    def _run(self, files: Files, check: str) -> Finished:
        key = (check, frozenset(files.items()))
        if key not in self._seen:
            with tempfile.TemporaryDirectory(dir=self._folder) as copy:
                write(files, Path(copy))
                self._seen[key] = self._machine.run(["sh", "-c", check], Path(copy))
        return self._seen[key]


def _only_documents(case: Case) -> bool:
    changed = {name for name, _ in case.base.items() ^ case.head.items()}
    return bool(changed) and all(DOCUMENT.search(name) for name in changed)


def _new_tests_on_old_code(case: Case) -> Files:
    files = {name: text for name, text in case.base.items() if not TEST_FILE.search(name)}
    for name, text in case.head.items():
        if TEST_FILE.search(name):
            files[name] = text
        elif name.endswith(".rs") and name in files:
            # Rust keeps unit tests at the end of the file that they test.
            _, marker, tests = text.partition(INLINE_TESTS)
            files[name] = files[name].partition(INLINE_TESTS)[0] + marker + tests
        elif name.endswith(".rs") and INLINE_TESTS in text:
            files[name] = text[text.index(INLINE_TESTS) :]
            stem = Path(name).stem
            files["src/lib.rs"] = f"mod {stem};\n" + files["src/lib.rs"]
    return files
