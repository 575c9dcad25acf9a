//! The variables that depend on what a command is about to do.

use super::environment::{Env, pairs};
use super::tree::{Tree, name};
use crate::proxy::PROXY_VARIABLES;
use crate::text::pattern;

/// Whether the tests answer HTTP requests themselves, with a library that then expects no proxy.
pub fn mocks_http(tree: &Tree) -> bool {
    let library = pattern!(
        r#"(?im)(?:^|["'\s])(?:nock|msw|@pollyjs/core|vcrpy|pytest-(?:vcr|recording)|httpretty|mocket|pook)\b"#
    );
    let is_manifest = |path: &&str| {
        matches!(name(path), "package.json" | "pyproject.toml" | "Pipfile")
            || path.contains("requirements")
    };
    let mut manifests = tree.below("").filter(is_manifest);
    manifests.any(|path| library.is_match(&tree.text("", path)))
}

pub fn for_script(script: &str, mocks_http: bool) -> Env {
    let mut env = Env::new();
    // `uv run` leaves the environment as set-up made it. These are asked to change it.
    if pattern!(r"\buv\s+(?:add|remove)\b").is_match(script) {
        env.extend(pairs(&[("UV_NO_SYNC", "0")]));
    }
    let tests = pattern!(r"test|\b(?:jest|mocha|ava|tap|spec|tox|nox|coverage|check)\b");
    let fetches = pattern!(r"\s(?:add|install|i|create|init|view|dlx|sync|build)(?:\s|$)|://");
    if mocks_http && tests.is_match(script) && !fetches.is_match(script) {
        env.extend(
            PROXY_VARIABLES
                .iter()
                .map(|name| (name.to_string(), String::new())),
        );
    }
    env
}
