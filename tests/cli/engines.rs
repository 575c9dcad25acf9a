//! One suite on the built-in loop and on the real Claude Code and Codex, with only the model scripted.

mod gateways;
mod programs;
mod scenarios;
mod timing;

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::world::{ONE_TASK, Ran, World, put, require};

/// The dummy token with which each program is logged in.
const LOGIN: &str = "dummy-login-7c1e55d0";
const ISOLATED: &str = "AUTOBOTS_TEST_ISOLATED";

/// Runs this test again in a network namespace that has only loopback, and there calls `test`.
fn isolated(test: impl FnOnce()) {
    if std::env::var_os(ISOLATED).is_some() {
        return test();
    }
    require("bwrap");
    let mut again = Command::new("bwrap");
    again
        .args(["--dev-bind", "/", "/", "--unshare-net", "--die-with-parent"])
        .arg(std::env::current_exe().unwrap())
        .args([
            "--include-ignored",
            "--exact",
            std::thread::current().name().unwrap(),
        ])
        .env(ISOLATED, "1");
    Ran::from(again.stderr(Stdio::inherit()).output().unwrap())
        .exits(0)
        .says("1 passed");
}

fn installed() -> PathBuf {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("target/tools/engines/bin");
    for program in ["claude", "codex"] {
        require(folder.join(program).to_str().unwrap());
    }
    folder
}

/// A user who is logged in to both programs, which talk to the scripted model.
fn world(kind: &'static str) -> World {
    let mut world = World::with_plan(ONE_TASK);
    world.kind = kind;
    let path = format!(
        "{}:/usr/bin:/bin:{}",
        installed().display(),
        std::env::var("PATH").unwrap()
    );
    world.env = [
        ("PATH", path),
        ("ANTHROPIC_BASE_URL", world.url()),
        ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1".into()),
    ]
    .map(|(name, value)| (name.into(), value))
    .into();
    let login = serde_json::json!({"claudeAiOauth": {
        "accessToken": LOGIN, "refreshToken": LOGIN, "expiresAt": 4_000_000_000_000_u64, "scopes": ["user:inference"], "subscriptionType": "max",
    }});
    put(
        &world.home.join(".claude/.credentials.json"),
        &login.to_string(),
    );
    put(
        &world.home.join(".codex/auth.json"),
        &format!(r#"{{"OPENAI_API_KEY": "{LOGIN}"}}"#),
    );
    put(
        &world.home.join(".codex/config.toml"),
        &format!(
            "model_provider = 'test'\n[model_providers.test]\nname = 'test'\nbase_url = '{}/v1'\nrequires_openai_auth = true\nrequest_max_retries = 0\nstream_max_retries = 0\n",
            world.url()
        ),
    );
    world
}

/// As `world`, with the oldest Claude Code that Autobots takes.
fn world_of_oldest_claude() -> World {
    let mut world = world("claude-code");
    let folder = installed().with_file_name("oldest/bin");
    require(folder.join("claude").to_str().unwrap());
    world.env[0]
        .1
        .insert_str(0, &format!("{}:", folder.display()));
    world
}

/// The ids of this world's processes that are, or were started by, either program.
fn running(world: &World) -> Vec<i32> {
    let home = format!("HOME={}\0", world.home.display());
    let is_ours = |id: &i32| {
        let read = |file| {
            String::from_utf8_lossy(
                &std::fs::read(format!("/proc/{id}/{file}")).unwrap_or_default(),
            )
            .into_owned()
        };
        // An older Claude Code writes its name over its command line.
        let line = read("cmdline");
        read("environ").contains(&home)
            && (line.contains("tools/engines") || line.starts_with("claude"))
    };
    let ids = std::fs::read_dir("/proc")
        .unwrap()
        .filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
    ids.filter(is_ours).collect()
}
