//! The variables that depend on what a command is about to do.

use super::environment::Env;
use super::setup_context::SetupContext;
use super::tree::{Tree, name};
use autobots_core::text::pattern;
use autobots_sandbox::proxy::{PROXY_VARIABLES, ProxyPhase};

/// What is known of a project that decides which variables each of its commands gets.
pub struct CommandEnv {
    mocks_http: bool,
    /// A registry on the user's machine can be reached past the proxy, and so without its login.
    bypasses_proxy: bool,
}

/// Whether the tests answer HTTP requests themselves, with a library that then expects no proxy.
fn mocks_http(tree: &Tree) -> bool {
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

impl CommandEnv {
    pub fn new(setup_context: &SetupContext, tree: &Tree) -> Self {
        let is_local = !setup_context
            .proxy
            .access(ProxyPhase::Work)
            .local_servers()
            .is_empty();
        Self {
            mocks_http: mocks_http(tree),
            bypasses_proxy: is_local && !setup_context.launcher.has_private_loopback(),
        }
    }

    pub fn of(&self, script: &str) -> Env {
        let mut env = Env::new();
        let mut set = |names: &[&str], value: &str| {
            env.extend(
                names
                    .iter()
                    .map(|name| (name.to_string(), value.to_owned())),
            );
        };
        // `uv run` leaves the environment as set-up made it, but `uv add` and `uv remove` are meant to change it.
        if pattern!(r"\buv\s+(?:add|remove)\b").is_match(script) {
            set(&["UV_NO_SYNC"], "0");
        }
        let tests = pattern!(r"test|\b(?:jest|mocha|ava|tap|spec|tox|nox|coverage|check)\b");
        let installs = pattern!(r"\s(?:add|install|i|create|init|view|dlx|sync)(?:\s|$)");
        let fetches = pattern!(r"\sbuild(?:\s|$)|://");
        if self.bypasses_proxy && installs.is_match(script) {
            set(&["NO_PROXY", "no_proxy"], "");
        }
        if self.mocks_http
            && tests.is_match(script)
            && !installs.is_match(script)
            && !fetches.is_match(script)
        {
            set(PROXY_VARIABLES, "");
        }
        env
    }
}
