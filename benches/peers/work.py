"""The sample project, and the shell calls that the scripted model makes in it."""

from dataclasses import dataclass

PROMPT = "Add a discount function to the shop, with a test"
CHECK = "python3 -m unittest test_discount"
MODULES = 12
CALLS = 30


@dataclass(frozen=True)
class Step:
    """A command, and a text that its result holds only if it really ran."""

    command: str
    shows: str


def _module(number: int) -> str:
    return "\n\n".join(
        f"def rule_{number}_{rule}(cents, count):\n"
        f'    """The price of an order under rule {rule} of region {number}."""\n'
        f"    if count > {rule + 2}:\n"
        f"        return cents * count - {number * 10 + rule}\n"
        "    return cents * count\n"
        for rule in range(20)
    )


PROJECT = {f"region_{number}.py": _module(number) for number in range(MODULES)} | {
    "README.md": "# Shop\n\nPrices are whole cents.\n",
    ".gitignore": "__pycache__/\n",
}


def _write(path: str, text: str) -> Step:
    return Step(
        f"cat > {path} <<'END'\n{text}END\nwc -l {path}", f"{len(text.splitlines())} {path}"
    )


_TEST = """import unittest
from discount import discount

class T(unittest.TestCase):
    def test_takes_the_percentage_off(self):
        self.assertEqual(discount(1000, 15), 850)
"""


def _read(number: int) -> Step:
    return Step(f"cat region_{number}.py", f"rule_{number}_19")


def _search(rule: int) -> Step:
    return Step(f"grep -n 'under rule {rule} ' *.py", f"rule {rule} of region 11")


def _try(cents: int) -> Step:
    code = f"from discount import discount; print('gives', discount({cents}, 10))"
    return Step(f'python3 -c "{code}"', f"gives {cents * 9 // 10}")


# Looks around, reads 4 KB at a time, writes a failing test and then the code, and tries it.
TASK = [
    Step("ls", "region_0.py"),
    Step("cat README.md", "whole cents"),
    *map(_read, range(MODULES)),
    *map(_search, range(6)),
    _write("test_discount.py", _TEST),
    Step(f"{CHECK} 2>&1 | tail -n 20", "FAILED"),
    _write("discount.py", "def discount(cents, percent):\n    return cents - percent\n"),
    Step(f"{CHECK} -v 2>&1 | tail -n 20", "985 != 850"),
    _write(
        "discount.py",
        "def discount(cents, percent):\n    return cents * (100 - percent) // 100\n",
    ),
    *map(_try, (100, 2000, 30)),
    Step(CHECK, "Ran 1 test"),
    Step("git status --short", "discount.py"),
]
assert len(TASK) == CALLS

# Looks around, reads two files, and writes a stylesheet.
RESTYLE = [*TASK[:4], _write("site.css", ".banner { background: green; }\n")]

# Commands that take no time of their own. All that is left is the harness.
READS = [Step(f"echo read {number}", f"read {number}") for number in range(15)]
WRITES = [
    Step(f"echo {number} >> log.txt && echo wrote $(({number} + 100))", f"wrote {number + 100}")
    for number in range(15)
]

# What a reviewer does, before it has seen the work and after.
LOOK = TASK[:5]
REVIEW = [
    Step("cat discount.py test_discount.py", "percent"),
    Step(CHECK, "Ran 1 test"),
    *map(_try, (0, 10, 990)),
]
LONG_REVIEW = TASK[:20] + REVIEW + [_try(cents) for cents in range(1000, 1500, 100)]
PROBE = 'python3 -c "from discount import discount; assert discount(200, 50) == 100"'
