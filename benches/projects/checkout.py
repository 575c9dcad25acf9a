"""A project's checkout, and the notes that may lie beside it."""

import json
import tomllib
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from harness.machine import BenchError, Machine

NOT_PRODUCT = {"docs", "example", "examples", "fixtures", "node_modules", "test", "tests", "vendor"}


@dataclass(frozen=True)
class Checkout:
    """`unreachable` is a host that it needs in vain; `setup` answers the set-up assignment."""

    folder: Path
    unreachable: str | None
    setup: dict[str, Any] | None


def checkouts(corpus: Path) -> list[Checkout]:
    """Every git checkout directly in the folder."""
    folders = sorted(git.parent for git in corpus.resolve().glob("*/.git"))
    if not folders:
        raise BenchError(f"{corpus} holds no git checkout: give the folder that has one for each")
    return [_with_notes(folder) for folder in folders]


def _with_notes(folder: Path) -> Checkout:
    path = folder.with_name(f"{folder.name}.toml")
    try:
        notes = tomllib.loads(path.read_text("utf-8-sig")) if path.exists() else {}
    except ValueError as error:
        raise BenchError(f"{path} is not TOML: {error}") from error
    if unknown := notes.keys() - {"unreachable", "setup"}:
        raise BenchError(f"{path} has `{min(unknown)}`: it takes only `unreachable` and `[setup]`")
    return Checkout(folder, notes.get("unreachable"), notes.get("setup"))


class Tree:
    """The tracked files of a repo, the shallowest first."""

    def __init__(self, repo: Path, machine: Machine) -> None:
        self.repo = repo
        names = filter(None, machine.git(repo, "ls-files", "-z").split("\0"))
        self.paths = sorted(map(PurePosixPath, names), key=lambda path: (len(path.parts), path))

    def find(self, *patterns: str, under: PurePosixPath | None = None) -> list[PurePosixPath]:
        """The files whose paths end as any pattern does."""
        inside = (path for path in self.paths if under is None or path.is_relative_to(under))
        return [path for path in inside if any(map(path.match, patterns))]

    def product(self, *patterns: str, under: PurePosixPath | None = None) -> list[PurePosixPath]:
        """The same, less what is in hidden folders and those of tests, examples and the like."""
        return [
            path
            for path in self.find(*patterns, under=under)
            if not any(part in NOT_PRODUCT or part[0] == "." for part in path.parent.parts)
        ]

    def text(self, path: PurePosixPath) -> str:
        """A file's text, or nothing if there is no such file."""
        file = self.repo / path
        return file.read_text("utf-8-sig", "replace") if file.is_file() else ""

    def package(self, manifest: PurePosixPath) -> tuple[dict[str, str], set[str]]:
        """The scripts of a `package.json`, and the names of its dependencies."""
        try:
            read = json.loads(self.text(manifest))
        except ValueError as error:
            raise BenchError(f"{manifest} is not JSON: {error}") from error
        needs = {*read.get("dependencies", {}), *read.get("devDependencies", {})}
        return read.get("scripts", {}), needs
