"""A change that breaks a project's build, where the task's own test does not look."""

import re
from pathlib import PurePosixPath

from projects.checkout import Tree

MISSING = "no-such-module"
IMPORT = f'import "./{MISSING}.js";\n'
BUNDLERS = ("tsdown", "tsup", "rollup", "rolldown", "webpack", "nuxt")


def breakage(tree: Tree) -> dict[PurePosixPath, str]:
    """Text to add to the end of a file, or nothing if the project has no build."""
    built = [path for path in tree.product("package.json") if "build" in tree.package(path)[0]]
    for manifest in built:
        if entry := _bundled(tree, manifest):
            return entry
    for manifest in reversed(built):
        # No bundler is known, so the build is taken for a compiler that reads all of `src`.
        ending = "ts" if manifest.with_name("tsconfig.json") in tree.paths else "js"
        return {manifest.parent / f"src/broken.{ending}": f'export * from "./{MISSING}.js";\n'}
    for source in tree.product("src/main.rs") + tree.product("src/lib.rs"):
        return {source: f'\n#[cfg(not(test))]\ncompile_error!("{MISSING}");\n'}
    for manifest in tree.product("go.mod"):
        program = "package main\n\nfunc main() { noSuchFunction() }\n"
        return {manifest.parent / "broken/main.go": program}
    if re.search(r"^(all|build):", tree.text(PurePosixPath("Makefile")), re.MULTILINE):
        for source in tree.product("main.c") + tree.product("*.c"):
            return {source: f'#include "{MISSING}.h"\n'}
    return {}


def _bundled(tree: Tree, manifest: PurePosixPath) -> dict[PurePosixPath, str] | None:
    """An import of a missing file, in one that the package's bundler must read."""
    package, needs = manifest.parent, tree.package(manifest)[1]
    if "astro" in needs:
        return {package / "src/pages/broken.astro": f"---\n{IMPORT}---\n"}
    if "@sveltejs/kit" in needs:
        return {package / "src/routes/broken/+page.js": IMPORT}
    if "next" in needs:
        for page in tree.product("app/layout.*sx", "pages/index.*", under=package):
            return {page: f"\n{IMPORT}"}
    html = tree.text(package / "index.html")
    for script in re.findall(r"""<script[^>]*\ssrc=["']\.?/?([^"']+)""", html):
        if package / script in tree.paths:
            return {package / script: f"\n{IMPORT}"}
    for settings in tree.find(*(f"{bundler}.config.*" for bundler in BUNDLERS), under=package):
        if settings.parent == package and not settings.stem.endswith(".base"):
            return {settings: f"\n{IMPORT}"}
    return None
