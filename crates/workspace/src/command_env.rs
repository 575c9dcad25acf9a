//! The variables that depend on what a command is about to do.

use std::collections::BTreeSet;

use super::environment::Env;
use super::setup_context::SetupContext;
use super::tree::{Tree, name};
use autobots_config::VerifySettings;
use autobots_core::text::pattern;
use autobots_sandbox::Sandbox;
use autobots_sandbox::proxy::{PROXY_VARIABLES, ProxyPhase};

const USUAL_NODE_PORT: u16 = 3000;

/// The ports on this machine that the user's own settings lead commands to, such as their database's. A web
/// address is left out, because it may be that of their dev server.
pub fn named_ports(env: &Env) -> BTreeSet<u16> {
    let mut ports = BTreeSet::new();
    for (name, value) in env.iter().filter(|(_, value)| !value.starts_with("http")) {
        ports.extend(autobots_sandbox::ports_named_in(value));
        ports.extend(value.parse::<u16>().ok().filter(|_| {
            pattern!(r"^(?:PG|(?:DB|DATABASE|POSTGRES|MYSQL|REDIS|MONGO\w*)_)PORT$").is_match(name)
        }));
        let usual = [
            ("postgres", 5432),
            ("mysql", 3306),
            ("redis", 6379),
            ("mongodb", 27017),
        ];
        ports.extend(
            usual
                .iter()
                .filter(|(scheme, _)| value.starts_with(scheme))
                .map(|(_, port)| port),
        );
    }
    ports
}

/// Whether the settings lead every sandbox to one port: that of the user's own server, or of a service that ignores `$PORT`.
pub fn names_a_fixed_server(verify: &VerifySettings) -> bool {
    let mut starts = verify.services.values().flat_map(|service| &service.start);
    !named_ports(&verify.env).is_empty() || starts.any(|start| !names_the_port(start))
}

fn names_the_port(script: &str) -> bool {
    pattern!(r"\$\{?PORT\b").is_match(script)
}

/// What is known of a project that decides which variables each of its commands gets.
pub struct CommandEnv {
    mocks_http: bool,
    is_node: bool,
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
            is_node: tree.has("", "package.json"),
            bypasses_proxy: is_local && !setup_context.launcher.has_private_loopback(),
        }
    }

    /// Whether to set `PORT`. Set always, it would move an app away from the fixed port at which its tests look.
    pub fn wants_a_port(&self, script: &str, sandbox: &Sandbox) -> bool {
        names_the_port(script) || self.is_node && sandbox.is_closed(USUAL_NODE_PORT)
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
