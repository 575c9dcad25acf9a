#!/usr/bin/env python3
"""Measures Autobots beside Claude Code, Codex and mini-swe-agent, with a scripted model."""

import argparse
import os
import shutil
import socket
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from harness import options
from harness.machine import TARGET, BenchError
from peers import footprint, programs, speed, tokens
from peers.stage import Stage
from peers.table import show

MEASURES = {
    "speed": speed.measure,
    "memory": footprint.memory,
    "requests": tokens.requests,
    "late-task": tokens.late_task,
    "waiting": footprint.waiting,
    "price": tokens.price_of_proof,
    "look": tokens.price_of_a_look,
}


def _isolate() -> None:
    """Start again in a network namespace that has only loopback, so no peer can call home."""
    if sys.platform != "linux" or not shutil.which("bwrap"):
        raise BenchError("this benchmark needs Linux and bubblewrap")
    wrapper = ["bwrap", "--dev-bind", "/", "/", "--unshare-net", "--die-with-parent"]
    os.execvp("bwrap", [*wrapper, sys.executable, *sys.argv, "--isolated"])


def main() -> bool:
    """Print each measure's table, then the targets, and say whether all are met."""
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--binary", type=Path, default=TARGET / "dist/autobots", help="the build to measure")
    add("--only", action="append", choices=MEASURES, help="run this measure; repeatable")
    add("--rounds", type=int, default=5, choices=range(2, 100), metavar="N", help="of timing")
    add("--keep", type=Path, metavar="DIR", help="work in DIR, and leave the repos there")
    add("--isolated", action="store_true", help=argparse.SUPPRESS)
    args = parser.parse_args()
    binary = options.program(args.binary)
    if not args.isolated:
        programs.install()
        _isolate()
    if socket.if_nameindex()[0][1] != "lo" or Path("/proc/net/route").read_text().count("\n") > 1:
        raise BenchError("the network namespace has a route out")

    targets = []
    with options.workplace(args.keep) as root:
        for name in args.only or MEASURES:
            targets += MEASURES[name](Stage(root), binary, args.rounds)
    rows = [
        [
            target.name,
            f"{target.value:.3f}",
            f"at {'least' if target.is_floor else 'most'} {target.limit:.3g}",
            "met" if target.is_met else "MISSED",
        ]
        for target in targets
    ]
    show(["Measure", "Figure", "Target", "Result"], rows)
    return all(target.is_met for target in targets)


if __name__ == "__main__":
    options.finish(main)
