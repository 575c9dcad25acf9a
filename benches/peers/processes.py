"""Reads what a program and all its descendants hold and use, from /proc."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

GONE = (FileNotFoundError, ProcessLookupError)
# The kernel's flag on a process that has forked and not yet started a program of its own.
FORKED_ONLY = 0x40


@dataclass(frozen=True, order=True)
class Held:
    """Megabytes, with each shared page divided among its users, and counted for each."""

    proportional: float
    resident: float


def _stat(pid: int) -> list[str]:
    return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()


def _family(pid: int, parents_pages: int = 0) -> Iterator[int]:
    with suppress(*GONE):
        stat = _stat(pid)
        pages = int(stat[21])
        # Between vfork and exec, a child shows its parent's very memory as its own.
        if int(stat[6]) & FORKED_ONLY and abs(pages - parents_pages) < parents_pages / 20:
            return
        yield pid
        for thread in Path(f"/proc/{pid}/task").iterdir():
            with suppress(*GONE):
                for child in (thread / "children").read_text().split():
                    yield from _family(int(child), pages)


def held(root: int) -> Held:
    """The memory of the whole family now."""
    kilobytes = {"Pss:": 0, "Rss:": 0}
    for pid in _family(root):
        with suppress(*GONE):
            for line in Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines():
                name, value, *_ = line.split()
                if name in kilobytes:
                    kilobytes[name] += int(value)
    return Held(kilobytes["Pss:"] * 1024 / 1e6, kilobytes["Rss:"] * 1024 / 1e6)


def processor_secs(root: int) -> float:
    """The time that the family has used, with that of its threads and children that ended."""
    ticks = sum(int(field) for pid in _family(root) for field in _stat(pid)[11:15])
    return ticks / os.sysconf("SC_CLK_TCK")
